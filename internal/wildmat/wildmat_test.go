package wildmat_test

import (
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"unseenet-box/internal/vectors"
	"unseenet-box/internal/wildmat"
)

type sample struct {
	Pattern wildmat.Pattern
	Text    string
	Matches bool
}

func TestMatch(t *testing.T) {
	for _, s := range append(vectors.Load[[]sample](t, "wildmats.json"),
		sample{"", "a", false}, sample{"[!a-c]", "d", true}, sample{"[!a-c]", "b", false}, sample{"[]a]", "]", true},
		sample{"[a", "[a", true}, sample{"[a-]", "-", true}, sample{"?", "æ", true},
		// This would never end if stars were tried in every combination.
		sample{wildmat.Pattern(strings.Repeat("*a", 200) + "b"), strings.Repeat("a", 400), false},
	) {
		if s.Pattern.Match(s.Text) != s.Matches {
			t.Errorf("%.20q on %.20q should be %v", s.Pattern, s.Text, s.Matches)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("a*b?", "aabbc")
	f.Add("[!]-,!*", "x")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		got := wildmat.Pattern(pattern).Match(text)
		// With stars and marks alone, on ASCII, the standard library means the same.
		if strings.ContainsAny(pattern+text, `[]\/,!`) || strings.ContainsFunc(pattern+text, func(r rune) bool { return r >= utf8.RuneSelf }) {
			return
		}
		if want, err := path.Match(pattern, text); err != nil || got != want {
			t.Fatalf("%q on %q is %v", pattern, text, got)
		}
	})
}
