package reconcile

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"unseenet-box/node/internal/store"
)

func TestCostFollowsTheDifferences(t *testing.T) {
	for _, size := range []int{2000, 100_000} {
		theirs := newSet(numbered(0, size, 1))
		for _, differences := range []int{0, 1, 100} {
			changed := numbered(0, differences, 2)
			found, c := walk(t, newSet(slices.Concat(changed, numbered(differences, size, 1))), theirs)
			t.Logf("%d items, %d differ: %d rounds, %d lines", size, differences, c.rounds, c.lines)
			sameIDs(t, "theirs", found.Theirs, numbered(0, differences, 1))
			sameIDs(t, "ours", found.Ours, changed)
			// Each difference costs at most three splits and one list.
			if limit := 2 + differences*(3*(1+fanOut)+2+fewItems); c.lines > limit || c.rounds > 4 {
				t.Errorf("that is more than %d lines in 4 rounds", limit)
			}
		}
	}
}

func TestAnEmptySideCostsALineAnItemInBoundedMemory(t *testing.T) {
	items := numbered(0, 300_000, 1)
	full, empty := newSet(items), newSet(nil)
	fetched, fetching := walk(t, empty, full)
	sameIDs(t, "fetching", fetched.Theirs, items)
	offered, offering := walk(t, full, empty)
	sameIDs(t, "offering", offered.Ours, items)
	t.Logf("fetching %+v, offering %+v", fetching, offering)
	if fetching.lines > len(items)*11/10 || offering.lines > 100 {
		t.Error("too many lines")
	}
	if max(fetching.mostOpen, offering.mostOpen) > maxRanges || max(fetching.mostFound, offering.mostFound) > roundItems+wholeList {
		t.Error("too much at once")
	}
}

func TestWalkFindsExactlyTheDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		var counts [4]int // in both, ours alone, theirs alone, in two versions
		for i := range counts {
			counts[i] = random.IntN(1 << random.IntN(14))
		}
		a, b, c, d := counts[0], counts[0]+counts[1], counts[0]+counts[1]+counts[2], counts[0]+counts[1]+counts[2]+counts[3]
		ours, theirs := slices.Concat(numbered(a, b, 1), numbered(c, d, 2)), numbered(b, d, 1)
		found, _ := walk(t, newSet(slices.Concat(numbered(0, a, 1), ours)), newSet(slices.Concat(numbered(0, a, 1), theirs)))
		sameIDs(t, "ours", found.Ours, ours)
		sameIDs(t, "theirs", found.Theirs, theirs)
	}
}

func TestAPeerThatSplitsForEverIsGivenUp(t *testing.T) {
	w := walkAll(newSet(nil))
	for rounds := 0; rounds <= maxDepth; rounds++ {
		_, err := w.Round(func(request []byte, use func(string) error) (err error) {
			for line := range strings.Lines(string(request)) {
				asked, _ := parseSpan(strings.Fields(line))
				for _, part := range split(asked.KeyRange) {
					err = errors.Join(err, use(span{part, summed, summary{count: 1 << 40}}.String()))
				}
			}
			return err
		})
		if errors.Is(err, errEndless) {
			return
		}
	}
	t.Fatal("the walk went on")
}

func TestAnAnswerOutsideTheQuestionIsRefused(t *testing.T) {
	w := walkAll(newSet(nil))
	w.open = []part{{KeyRange: store.KeyRange{Lower: [32]byte{31: 4}, Upper: [32]byte{31: 8}}}}
	for _, line := range []string{bound(3) + " " + bound(8), bound(4) + " " + bound(9), bound(4) + " end", bound(8) + " " + bound(9)} {
		if _, err := w.Round(func(_ []byte, use func(string) error) error { return use(line + " L 0") }); err == nil || w.Done() {
			t.Errorf("%s was taken", line)
		}
	}
}

// FuzzAnswer wants the walk's next request to be well-formed, whatever it was told.
func FuzzAnswer(f *testing.F) {
	exchange := readVectors(f).Exchange
	for _, round := range exchange.Rounds {
		f.Add(strings.Join(round.Answer[:2], "\n"))
	}
	f.Add(bound(0) + " end L 1\n" + exchange.Rounds[1].Answer[1])
	set := setOf(exchange.Client)
	f.Fuzz(func(t *testing.T, answer string) {
		w := walkAll(set)
		_, _ = w.Round(func(_ []byte, use func(string) error) error {
			for line := range strings.SplitSeq(answer, "\n") {
				if err := use(line); err != nil {
					return err
				}
			}
			return nil
		})
		request, asked, _ := w.request()
		if _, err := respond(set, strings.Split(string(request), "\r\n")[:asked]); err != nil {
			t.Fatal(err)
		}
	})
}
