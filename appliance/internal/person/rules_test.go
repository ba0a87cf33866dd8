package person

import (
	"strings"
	"testing"
)

func TestRulesOfSection4AreUnderstood(t *testing.T) {
	rules := `+10 if author in following
-30 IF seen # why
+2  per time I reacted to author  max 20
+5  per contacts who reacted  max 25  if group is dk.*
+1 per day old if not read max 3
show if score>=0
fold if score < -20
mark read if (tagged all linux debian or lang da en) and not from a bot
hide if subject matches "a # b" or older than 1 week or new replies != 2
sort by score ascending, then date, replies`
	if n, remarks := CheckRules("# mine\nversion 1\n\n[dk.*]\n" + rules + "\n[foryou]\nquiet if for you is mention"); n != 11 || remarks != nil {
		t.Errorf("%d rules, and %q", n, remarks)
	}
}

func TestLinesOfSection6AreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\n+1 if autor in following":         "Line 2: “autor” is not understood",
		"+10":                                "Line 1: the rule is not finished",
		"hide if (seen":                      "not finished",
		`hide if text matches "open`:         "“\"” is not understood",
		"+10001 if seen":                     "“+10001”",
		"sort by date,":                      "not finished",
		"[feed]\ndim if seen":                "Line 2: “dim” cannot be used",
		"[foryou]\nfold if seen":             "“fold” cannot be used",
		"quiet if seen":                      "“quiet” cannot be used",
		"version 2":                          "newer version",
		"+1 if seen\nversion 1":              "Line 2: “version”",
		strings.Repeat("+1 if seen\n", 64+1): "Line 65: only the first 64",
	} {
		if _, remarks := CheckRules(text); len(remarks) != 1 || !strings.Contains(remarks[0], want) {
			t.Errorf("%q gives %q, want %q", text, remarks, want)
		}
	}
}

func FuzzCheckRules(f *testing.F) {
	f.Add("version 1\n[feed]\n+2 per reply max 9 if not (seen or text matches \"x\") # y\nsort by date")
	f.Fuzz(func(t *testing.T, text string) {
		if n, remarks := CheckRules(text); max(n, len(remarks)) > strings.Count(text, "\n")+1 {
			t.Errorf("%d rules and %d remarks", n, len(remarks))
		}
	})
}
