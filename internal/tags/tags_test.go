package tags_test

import (
	"strings"
	"testing"

	"unseenet-box/internal/tags"
)

func TestRFC0052Section3_Tags(t *testing.T) {
	for list, want := range map[string]bool{
		"politics, linux,spoiler": true, "økonomi": true, "3d": true, "a-": true, "日本語": true, "m²": true, "": true, "ß": true,
		"a,b,c,d,e,f,g,h": true, "a,b,c,d,e,f,g,h,i": false, strings.Repeat("å", 32): true, strings.Repeat("a", 33): false,
		"Linux": false, "Øl": false, "ǅ": false, "c++": false, "two words": false, "-a": false, "a_b": false, "#a": false, "👍": false,
		"a, a": false, "a,": false, ",": false, "a\u030a": false, "\u1100\u1161": false, "\xff": false,
	} {
		if tags.ValidTags(list) != want {
			t.Errorf("%q should be valid: %v", list, want)
		}
	}
}

func TestRFC0052Section5a_Languages(t *testing.T) {
	for list, want := range map[string]bool{
		"da": true, "en, da,de , fil": true, "": true,
		"en,da,de,sv,no": false, "d": false, "dansk": false, "DA": false, "da-DK": false, "da,da": false, "da en": false, "æ": false,
	} {
		if tags.ValidLanguages(list) != want {
			t.Errorf("%q should be valid: %v", list, want)
		}
	}
}

func FuzzLists(f *testing.F) {
	f.Add("politics, økonomi,da")
	f.Fuzz(func(t *testing.T, list string) {
		if tags.ValidLanguages(list) && !tags.ValidTags(list) {
			t.Fatalf("%q: a language is a tag too", list)
		}
		if tags.ValidTags(list) && (strings.ToLower(list) != list || strings.Count(list, ",") > 7) {
			t.Fatalf("%q is taken", list)
		}
	})
}
