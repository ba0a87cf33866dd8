//go:build slow

package bench

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
)

// table gathers figures, and prints them in Markdown beside their goals.
type table struct {
	// what says how large the run was.
	what    string
	columns []string
	// judged are the columns that the goals are for. The worst of them counts.
	judged []string
	rows   []row
	// A figure is the median of its samples.
	figures map[cell]float64
	samples map[cell][]float64
}

type cell struct{ column, figure string }

type row struct {
	label, figure string
	goal          goal
}

// goal bounds a figure, or its ratio to that in another column. The zero goal is none.
type goal struct {
	bound   float64
	ceiling bool
	against string
}

func atLeast(bound float64) goal { return goal{bound: bound} }
func atMost(bound float64) goal  { return goal{bound: bound, ceiling: true} }

func (g goal) times(column string) goal {
	g.against = column
	return g
}

// column takes one column's figures.
type column struct {
	*table
	name string
}

// note also shows the figure in the step's line, for whoever watches the run.
func (c column) note(t testing.TB, figure string, value float64) {
	if c.figures == nil {
		c.figures, c.samples = map[cell]float64{}, map[cell][]float64{}
	}
	at := cell{c.name, figure}
	c.samples[at] = append(c.samples[at], value)
	c.figures[at] = percentile(c.samples[at], 50)
	if b, ok := t.(*testing.B); ok {
		b.ReportMetric(value, figure)
	}
}

func (t *table) print(w io.Writer) {
	fmt.Fprintf(w, "\n%s, on %s.\n\n", t.what, hardware())
	line := func(cells []string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }
	line(slices.Concat([]string{"What"}, t.columns, []string{"Ratio", "Goal", "Met"}))
	fmt.Fprintf(w, "|---|%s---|---|\n", strings.Repeat("--:|", len(t.columns)+1))
	for _, r := range t.rows {
		cells := make([]string, len(t.columns))
		for i, name := range t.columns {
			if value, ok := t.figures[cell{name, r.figure}]; ok {
				cells[i] = rounded(value)
			}
		}
		if strings.Join(cells, "") != "" {
			line(slices.Concat([]string{r.label}, cells, t.verdict(r)))
		}
	}
	fmt.Fprintln(w)
}

// verdict gives a row's ratio, its goal, and whether that is met.
func (t *table) verdict(r row) []string {
	g := r.goal
	if g == (goal{}) {
		return []string{"", "", ""}
	}
	words, worst := fmt.Sprint("at least ", g.bound), slices.Min[[]float64]
	if g.ceiling {
		words, worst = fmt.Sprint("at most ", g.bound), slices.Max[[]float64]
	}
	base, known := 1.0, true
	if g.against != "" {
		words += " × " + g.against
		base, known = t.figures[cell{g.against, r.figure}]
	}
	var values []float64
	for _, name := range t.judged {
		if value, ok := t.figures[cell{name, r.figure}]; ok && known && name != g.against {
			values = append(values, value/base)
		}
	}
	if len(values) == 0 {
		return []string{"", words, "not measured"}
	}
	value, ratio, met := worst(values), "", "**no**"
	if g.against != "" {
		ratio = rounded(value)
	}
	if g.ceiling && value <= g.bound || !g.ceiling && value >= g.bound {
		met = "yes"
	}
	return []string{ratio, words, met}
}

// rounded keeps three digits, which is more than two runs agree on.
func rounded(value float64) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	if math.Abs(value) < 1000 {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return grouped(int(value))
}

func grouped(n int) string { return humanize.Comma(int64(n)) }

func hardware() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	field := func(name string) string {
		_, value, _ := strings.Cut(string(info), name+"\t: ")
		value, _, _ = strings.Cut(value, "\n")
		return value
	}
	model := cmp.Or(field("model name"), "an unnamed CPU")
	if family := field("cpu family"); family != "" { // a virtual machine may give one name to all generations
		model += ", family " + family
	}
	return fmt.Sprintf("%d cores of %s (%s, %s)", runtime.NumCPU(), model, runtime.GOARCH, runtime.Version())
}
