package settings

import (
	"strings"
	"testing"
)

func TestSizesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]int64{
		`"8 GB"`: 8e9, `"500MB"`: 5e8, `"2GiB"`: 2 << 30, `" 1.5 gb "`: 15e8, `"8G"`: 8e9, "\"8\u00a0GB\"": 8e9, `"0.125 TB"`: 125e9,
		`8_000_000_000`: 8e9, `8e9`: 8e9, `"auto"`: 0, `"Auto"`: 0,
	} {
		if s, warnings, err := Parse([]byte("[card]\nsize = " + text)); err != nil || len(warnings) > 0 || s.Card.Size != want {
			t.Errorf("%s: got %d, %v, %v", text, s.Card.Size, warnings, err)
		}
	}
}

func TestCardMistakesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		`size = 8`: "give the unit", `size = "8 kB"`: "4.0 MB is the least", `size = 0`: "the least", `size = "1,5 GB"`: "two ways",
		`size = "16.000 MB"`: "two ways", `size = "half"`: "a number and a unit", `size = "-8 GB"`: "a number and a unit",
		`size = "80%"`: "a number and a unit", `size = "9 EB"`: "a number and a unit", `size = 8 GB`: "quotes",
		`endurance = "much"`: `"20 TB"`, `min_days = 0`: "1 or more",
	} {
		if _, _, err := Parse([]byte("[card]\n" + line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestArchivePeerOfNoArchiveIsWarnedOf(t *testing.T) {
	const peer = "[[peer]]\nname = \"friend\"\naddress = \"127.0.0.1:1120\"\narchive = true\nkey = \"ed25519:cp2nxk5kzwlao4dw5sc63gluknisyyz3d4vxoeyl22g2xyzcmb7a\"\n"
	for node, want := range map[string]int{"": 1, "[node]\narchive = true\n": 0} {
		if _, warnings, err := Parse([]byte(node + peer)); err != nil || len(warnings) != want {
			t.Errorf("%q: %v, %v", node, warnings, err)
		}
	}
}
