package ripen

import (
	"math"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/canon"
)

func sample() Chain {
	return Chain{{10, Form{1}, Form{2}}, {20, Form{3}, Form{4}}, {30, Form{5}, Form{6}}}
}

func TestExtends(t *testing.T) {
	c := sample()
	otherProof := sample()
	otherProof[1].Pi[99]++
	for name, want := range map[string]struct {
		longer, old Chain
		extends     bool
	}{
		"itself":        {c, c, true},
		"its beginning": {c, c[:2], true},
		"nothing":       {c, nil, true},
		"a longer one":  {c[:2], c, false},
		"its end":       {c, c[1:], false},
		"another proof": {c, otherProof[:2], false},
	} {
		if got := want.longer.Extends(want.old); got != want.extends {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestHas(t *testing.T) {
	for p, want := range map[Point]bool{
		{10, Form{1}}: true, {30, Form{3}}: true, {60, Form{5}}: true,
		{20, Form{3}}: false, {60, Form{3}}: false, {30, Form{4}}: false, Chain(nil).End(): false,
	} {
		if got := sample().Has(p); got != want {
			t.Errorf("Has(%v) = %t", p, got)
		}
	}
}

func TestUpTo(t *testing.T) {
	c := sample()
	for limit, want := range map[uint64]int{0: 0, 9: 0, 10: 1, 29: 1, 30: 2, 60: 3, math.MaxUint64: 3} {
		if got := c.UpTo(limit); !slices.Equal(got, c[:want]) {
			t.Errorf("UpTo(%d) has %d segments, want %d", limit, len(got), want)
		}
	}
	if branch := append(c.UpTo(10), Segment{T: 1}); len(branch) != 2 || !slices.Equal(c, sample()) {
		t.Error("appending to a beginning changed the chain")
	}
}

func TestTotalDoesNotWrap(t *testing.T) {
	c := Chain{{T: math.MaxUint64}, {T: 5}}
	if got := c.End().T; got != math.MaxUint64 || len(c.UpTo(4)) != 0 {
		t.Errorf("the chain ends at %d", got)
	}
}

func TestVaultSegments(t *testing.T) {
	for _, want := range []Chain{nil, sample()} {
		if got, err := ParseSegments(want.Value().Get("segments")); err != nil || !slices.Equal(got, want) {
			t.Errorf("%d segments came back as %d, %v", len(want), len(got), err)
		}
	}
	if _, err := ParseSegments(canon.Nil()); err == nil {
		t.Error("null was read as segments")
	}
}

func TestLevels(t *testing.T) {
	for text, surcharge := range map[string]int{"-": 6, "0": 6, "1": 4, "2": 2, "3": 0, "4": -2} {
		if l, err := ParseLevel(text); err != nil || l.String() != text || l.Surcharge() != surcharge {
			t.Errorf("%s: level %v, surcharge %d, %v", text, l, l.Surcharge(), err)
		}
	}
	for _, text := range []string{"", "-1", "5", "none"} {
		if _, err := ParseLevel(text); err == nil || !strings.Contains(err.Error(), "0 to 4") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
