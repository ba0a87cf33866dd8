package settings_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"unseenet-box/node/internal/settings"
)

func carriesOf(line string) (settings.Carries, string, error) {
	s, warnings, err := settings.Parse([]byte("[node]\n" + line))
	return s.Carries, strings.Join(warnings, "\n"), err
}

func TestCarriesAsPeopleTypeIt(t *testing.T) {
	for want, values := range map[string][]string{
		"alt.*,dk.*,!dk.politik.*": {
			`["alt.*", "dk.*", "!dk.politik.*"]`, `"alt.*,dk.*,!dk.politik.*"`, `"ALT.*  Dk.*; ! dk.politik.*,"`,
			`["alt.*, dk.*", " !dk.politik.* ", ""]`, "\"\"\"\r\nalt.*\r\ndk.*\r\n!dk.politik.*\r\n\"\"\"", `["dk.*", "alt.*", "dk.*", "!dk.politik.*"]`,
		},
		"alt,alt.*":              {`"alt"`, `["Alt."]`, `["alt", "alt.*"]`},
		"*,!dk.snak,!dk.snak.*":  {`["*", "!dk.snak."]`, `["all", "!dk.snak."]`},
		"dk.snak,[a-c]?t.*,a.b*": {`["dk.snak", "[a-c]?t.*", "a.b*"]`},
		"*":                      {`"*"`, `"All"`, `["*"]`},
		"!*":                     {`"none"`, `["!*"]`},
	} {
		for _, value := range values {
			if c, warned, err := carriesOf("carries = " + value); string(c.Groups) != want || warned != "" || err != nil {
				t.Errorf("%s gives %q, want %q; %s %v", value, c.Groups, want, warned, err)
			}
		}
	}
}

func TestPatternsThatDecideNothingAreWarnedOf(t *testing.T) {
	for value, words := range map[string]string{
		`["dk.blåbær.*"]`:           "no group's name can match",
		`[".alt.*"]`:                "no group's name can match",
		`["alt..*"]`:                "no group's name can match",
		`["alt/*"]`:                 "no group's name can match",
		`["!alt.*"]`:                `put "*" first`,
		`["!dk.politik.*", "dk.*"]`: "change their order",
		`["dk.snak.*", "!dk.*"]`:    "change their order",
		`["*", "!inbox"]`:           "key_bound",
		`[]`:                        "only the network's own",
	} {
		if _, warned, err := carriesOf("carries = " + value); !strings.Contains(warned, words) || err != nil {
			t.Errorf("%s: %q lacks %q (%v)", value, warned, words, err)
		}
	}
}

func TestRFC0055Section3_1AtMost64Patterns(t *testing.T) {
	line := func(n int, form string) string {
		var words []string
		for i := range n {
			words = append(words, fmt.Sprintf(form, i))
		}
		return fmt.Sprintf("carries = %q", strings.Join(words, " "))
	}
	for text, fits := range map[string]bool{line(64, "h%d.*"): true, line(65, "h%d.*"): false, line(32, "h%d"): true, line(33, "h%d"): false} {
		if _, _, err := carriesOf(text); (err == nil) != fits || !fits && !strings.Contains(err.Error(), "64") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestKeyBoundAsPeopleTypeIt(t *testing.T) {
	for value, want := range map[string][]string{
		`"all"`: nil, `"*"`: nil, `"0 1 2 3 4 5 6 7 8 9 a b c d e f"`: nil, `"None"`: {}, `[]`: {},
		`["a7", "0"]`: {"0", "a7"}, `"0xA7, 0*, 0f, a7"`: {"0", "a7"},
	} {
		if c, warned, err := carriesOf("key_bound = " + value); c.Partial != (want != nil) || !slices.Equal(c.Prefixes, want) || warned != "" || err != nil {
			t.Errorf("%s gives %+v; %s %v", value, c, warned, err)
		}
	}
}

func TestABlankKeyBoundIsWarnedOf(t *testing.T) {
	if c, warned, err := carriesOf(`key_bound = ""`); !c.Partial || !strings.Contains(warned, "only on request") || err != nil {
		t.Errorf("%+v; %q %v", c, warned, err)
	}
}

func TestMistakesInWhatIsCarriedNameTheRemedy(t *testing.T) {
	for line, words := range map[string]string{
		`carries = ["alt.test@ph5fc5hop5232qsz"]`: "excludes",
		`carries = true`:                     `like ["alt.*"`,
		`carries = ["alt.*", "!"]`:           "patterns of names",
		`key_bound = [0, 10]`:                "in quotes",
		`key_bound = "part"`:                 "hex digits",
		`key_bound = ["0-3"]`:                "hex digits",
		`key_bound = ["all", "0"]`:           "hex digits",
		`root_list = "unseenet.hierarchies"`: "Group ID",
	} {
		if _, _, err := carriesOf(line); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %v lacks %q", line, err, words)
		}
	}
}

// FuzzCarries wants whatever is taken to be a list that other nodes take too.
func FuzzCarries(f *testing.F) {
	f.Add("alt, !alt.test.* ;dk.", "0xA7 0*")
	f.Fuzz(func(t *testing.T, patterns, prefixes string) {
		c, _, err := carriesOf(fmt.Sprintf("carries = %+q\nkey_bound = %+q", patterns, prefixes))
		if err != nil {
			return
		}
		list := strings.Split(string(c.Groups), ",")
		if len(list) > 64 || slices.ContainsFunc(list, func(p string) bool { return strings.TrimLeft(p, "!") == "" || strings.ContainsAny(p, " \t@") }) {
			t.Fatalf("the patterns are %q", list)
		}
		if !slices.IsSorted(c.Prefixes) || slices.ContainsFunc(c.Prefixes, func(p string) bool { return p == "" || strings.Trim(p, "0123456789abcdef") != "" }) {
			t.Fatalf("the prefixes are %q", c.Prefixes)
		}
	})
}
