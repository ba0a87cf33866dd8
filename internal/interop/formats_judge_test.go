package interop

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

const refused = "refused"

// A judge is one Python process that puts inputs to the reference's own functions.
type judge struct {
	questions io.Writer
	verdicts  *bufio.Reader
}

func startJudge(t *testing.T) judge {
	cmd := rig.Reference(t, "python", "testdata/judge.py")
	cmd.Stderr = t.Output()
	questions, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	verdicts, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		questions.Close()
		if err := cmd.Wait(); err != nil {
			t.Error(err)
		}
	})
	return judge{questions, bufio.NewReader(verdicts)}
}

func (j judge) ask(t *testing.T, format string, inputs []string) []string {
	go func() {
		buffered := bufio.NewWriter(j.questions)
		for _, input := range inputs {
			fmt.Fprintf(buffered, "%s %x\n", format, input)
		}
		buffered.Flush() // if the judge is gone, reading fails too
	}()
	verdicts := make([]string, len(inputs))
	for i := range verdicts {
		line, err := j.verdicts.ReadString('\n')
		if err != nil {
			t.Fatalf("the judge is gone: %v", err)
		}
		verdicts[i] = strings.TrimSuffix(line, "\n")
	}
	return verdicts
}

// newerEmoji are those of Unicode 16 and 17 that the inputs hold.
const newerEmoji = "\U0001f6d8 \U0001fa89 \U0001fa8a \U0001fa8e \U0001fa8f \U0001fabe \U0001fac6 \U0001fac8 " +
	"\U0001facd \U0001fadc \U0001fadf \U0001fae9 \U0001faea \U0001faef \U0001f1e8\U0001f1f6"

var (
	iso8601        = regexp.MustCompile(`^\d{4}(-\d\d-\d\d|\d{4}|-W\d\d(-\d)?|W\d\d\d?)\D([01]\d|2[0-3])((:\d\d){0,2}|(\d\d){0,2})([.,]\d+)?Z$`)
	oddlyParted    = regexp.MustCompile(`^\d{4}-W\d\d-\d\d|[.,]Z$`)
	afterPadding   = regexp.MustCompile(`=[^=]`)
	bangAfterRange = regexp.MustCompile(`\[.-.!`)
)

// excused marks the inputs that docs/differences.md names under "Formats".
func excused(format, input, ours string) bool {
	switch format {
	case "expires":
		return ours == refused && !iso8601.MatchString(input) || oddlyParted.MatchString(input)
	case "base64", "signature":
		return afterPadding.MatchString(input)
	case "emoji":
		return ours == "True" && slices.Contains(strings.Fields(newerEmoji), input)
	case "wildmat":
		return bangAfterRange.MatchString(input)
	}
	return false
}

// compare fails on the shortest inputs that the two read differently, and if the inputs are so
// lopsided that agreeing on them shows little.
func (j judge) compare(t *testing.T, format string, inputs []string, ours func(string) string) {
	slices.SortFunc(inputs, func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	})
	inputs = slices.Compact(inputs)
	wrong, no := 0, 0
	for i, verdict := range j.ask(t, format, inputs) {
		if verdict == refused || verdict == "False" {
			no++
		}
		if got := ours(inputs[i]); got != verdict && !excused(format, inputs[i], got) {
			if wrong++; wrong <= 10 {
				t.Errorf("%+q: the reference gives %.80s, the box %.80s", inputs[i], verdict, got)
			}
		}
	}
	t.Logf("%d inputs, %d refused, %d read differently", len(inputs), no, wrong)
	if min(no, len(inputs)-no) < len(inputs)/50 {
		t.Error("the inputs are lopsided")
	}
}

// mutations gives the samples, and n of them with up to three characters or runs dropped,
// doubled, or replaced by pieces.
func mutations(n int, samples, pieces []string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	all := slices.Clone(samples)
	for range n {
		text := []rune(samples[random.IntN(len(samples))])
		for range 1 + random.IntN(3) {
			from := random.IntN(len(text) + 1)
			to := min(len(text), from+[]int{0, 0, 1, 1, 1, 2, 5}[random.IntN(7)])
			var by []rune
			switch random.IntN(6) {
			case 0:
			case 1:
				by = slices.Repeat(text[from:to], 2)
			default:
				by = []rune(pieces[random.IntN(len(pieces))])
			}
			text = slices.Concat(text[:from], by, text[to:])
		}
		all = append(all, string(text))
	}
	return all
}
