//go:build slow

package bench

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// The benchmarks at their smallest: the work is checked, and the figures are only looked for.
func TestEveryRowGetsItsFigures(t *testing.T) {
	borrowed := []string{"postage", "prover"} // they cannot be made small
	rows := slices.DeleteFunc(rowNames(), func(name string) bool { return slices.Contains(borrowed, name) })
	for name, c := range map[string]struct {
		run    func(testing.TB) *table
		judged string
		absent []string
	}{
		"box":    {comparison{servers: []string{box}, rows: rows, articles: 100, rounds: 1}.run, box, []string{"sha/cpu-s", "plain/cpu-s", "prover/cpu-s"}},
		"growth": {growth{sizes: []size{{200, 100}}, load: 100, rounds: 1, rows: growthRows()}.run, "200 + 100", nil},
		"soak":   {soak{duration: 2 * time.Second, room: 100, stock: 100}.run, "to 2s", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			results := c.run(t)
			for _, r := range results.rows {
				value, ok := results.figures[cell{c.judged, r.figure}]
				if ok == slices.Contains(c.absent, r.figure) || math.IsNaN(value) || math.IsInf(value, 0) {
					t.Errorf("%s: %v, measured: %v", r.label, value, ok)
				}
			}
		})
	}
}

func TestThePeersTakeTheLoad(t *testing.T) {
	t.Parallel()
	results := comparison{servers: []string{reference, inn}, rows: []string{"feed"}, articles: 100, rounds: 1}.run(t)
	for _, name := range results.columns {
		if rate := results.figures[cell{name, "feed/cpu-s"}]; rate <= 0 {
			t.Errorf("%s took %v articles a CPU second", name, rate)
		}
	}
}

func TestAFigureIsTheMedianOfItsRounds(t *testing.T) {
	c := column{&table{}, "a"}
	for _, value := range []float64{5, 900, 7, 1, 6} {
		c.note(t, "x", value)
	}
	if got := c.figures[cell{"a", "x"}]; got != 6 {
		t.Error(got)
	}
}

func TestTheTableJudgesByTheWorstColumn(t *testing.T) {
	results := &table{
		columns: []string{"a", "b", "c"}, judged: []string{"b", "c"},
		rows: []row{
			{"Rate", "x", atLeast(20).times("a")}, {"Cost", "x", atMost(30).times("a")}, {"Bound", "x", atMost(12345)},
			{"Alone", "y", atLeast(2).times("a")}, {"Aside", "y", goal{}}, {"Left out", "z", atMost(1)},
			{"By itself", "y", atMost(2).times("b")},
		},
		figures: map[cell]float64{{"a", "x"}: 400, {"b", "x"}: 8000, {"c", "x"}: 12345, {"b", "y"}: 0.012345},
	}
	var printed strings.Builder
	results.print(&printed)
	const want = `| What | a | b | c | Ratio | Goal | Met |
|---|--:|--:|--:|--:|---|---|
| Rate | 400 | 8,000 | 12,300 | 20 | at least 20 × a | yes |
| Cost | 400 | 8,000 | 12,300 | 30.9 | at most 30 × a | **no** |
| Bound | 400 | 8,000 | 12,300 |  | at most 12345 | yes |
| Alone |  | 0.0123 |  |  | at least 2 × a | not measured |
| Aside |  | 0.0123 |  |  |  |  |
| By itself |  | 0.0123 |  |  | at most 2 × b | not measured |

`
	if !strings.HasSuffix(printed.String(), want) {
		t.Error(printed.String())
	}
}
