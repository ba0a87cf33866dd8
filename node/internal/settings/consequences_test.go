package settings

import (
	"math/rand/v2"
	"strings"
	"testing"

	"unseenet-box/internal/wildmat"
)

func TestWhatCannotBeUndoneIsNamed(t *testing.T) {
	const reporter = "[[follow_reports]]\nissuer = '" + someKey + "'\nposts = "
	for _, c := range []struct{ milder, harsher, want string }{
		{"", "node.retention_days = 30", "Posts older than 30 days"},
		{"", "node.retention_days = 0.5", "Posts older than 0.5 days"},
		{"", "node.retention_days = 45.5", "Posts older than 45.5 days"},
		{"node.retention_days = 365", "node.retention_days = 182.5", "Posts older than 182.5 days"},
		{"", "blobs.retention_days = 1", "files older than 1 day "},
		{"node.archive = true", "node.archive = false", "archive's history"},
		{"", "card.size = '8 GB'", "more than 8.0 GB"},
		{"card.size = '9 GB'", "card.size = '8 GB'", "more than 8.0 GB"},
		{"card.min_days = 7", "", "older than 1 day may"},
		{"", "node.carries = 'alt'", "no longer carried"},
		{"node.carries = 'alt, dk'", "node.carries = 'dk'", "no longer carried"},
		{"node.carries = 'alt'", "node.carries = 'none'", "no longer carried"},
		{"node.carries = 'alt'", "node.carries = 'alt, !alt.x'", "no longer carried"},
		{"", "node.excludes = 'alt.*'", "no longer carried"},
		{"node.key_bound = ['a']", "node.key_bound = ['a7']", "Inboxes and profiles"},
		{"", "node.key_bound = 'none'", "Inboxes and profiles"},
		{"", "blobs.refusal_keys = '" + someKey + "'", "any attached file"},
		{reporter + "'ignore'", reporter + "'delete'", "any post"},
		{"", "node.announce = true", "Everybody is told"},
		{"tor.bridges = '192.0.2.1:443'", "", "internet provider"},
		{"", "tor.direct_peers = true", "IP address"},
		{"tor.socks = 9050", "tor.socks = '192.0.2.1:9050'", "SOCKS"},
		{"tor.program = 'wrapper'", "", "cannot put it back"},
	} {
		milder, _, err := Parse([]byte(c.milder))
		harsher, _, harsherErr := Parse([]byte(c.harsher))
		if err != nil || harsherErr != nil {
			t.Fatal(err, harsherErr)
		}
		if got := Consequences(milder, harsher); len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%q to %q: %q", c.milder, c.harsher, got)
		}
		if got := append(Consequences(harsher, milder), Consequences(harsher, harsher)...); len(got) > 0 {
			t.Errorf("%q to %q: %q", c.harsher, c.milder, got)
		}
	}
}

func TestPatternsAreNeverCalledWiderWhenANameIsLost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pattern := func() wildmat.Pattern {
		var parts []string
		for range random.IntN(4) {
			parts = append(parts, []string{"", "!"}[random.IntN(2)]+[]string{"*", "a*", "ab", "b"}[random.IntN(4)])
		}
		return wildmat.Pattern(strings.Join(parts, ","))
	}
	for range 20_000 {
		wide, narrow := pattern(), pattern()
		for _, name := range []string{"a", "ab", "b", "c"} {
			if narrow.Match(name) && !wide.Match(name) && covers(wide, narrow) {
				t.Fatalf("%q is said to cover %q, but lacks %s", wide, narrow, name)
			}
		}
	}
}
