package hierarchy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/manifest"
)

func governed(name, maintainer, listOwner string) string {
	return fmt.Sprintf(`{"name":%q,"policy":"governed","maintainer":"%s","list":%q}`,
		name, articletest.Key(maintainer).Public(), manifest.GroupID("list", articletest.Key(listOwner).Public()))
}

func blocked(who, rest string) string {
	return fmt.Sprintf(`{"key":"%s",%s}`, articletest.Key(who).Public(), rest)
}

func maintainersList() string {
	return `{"v":1,"hierarchy":"dk","groups":[],"sub":[` + strings.Join([]string{
		governed("dk.a", "m", "m"), `{"name":"dk.a.free","policy":"free"}`, governed("dk.forged", "m", "other"), governed("se.a", "m", "m"),
	}, ",") + `],"blocked":[` + strings.Join([]string{
		blocked("lasting", `"reason":"two\r\nlines"`), blocked("timed", `"reason":"x","until":"2027-01-01T00:00:00Z"`),
		blocked("twice", `"reason":"x"`), blocked("twice", `"reason":"y"`), blocked("unexplained", `"reason":" "`), `7`,
	}, ",") + `]}`
}

func TestMaintainersList(t *testing.T) {
	list, err := hierarchy.Parse(maintainersList())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"dk.a": true, "dk.a.b": true, "dk.ab": false, "dk.a.free.b": false, "dk.forged": false, "se.a": false} {
		if _, governed := list.Below(name); governed != want {
			t.Errorf("%s should be governed: %v", name, want)
		}
	}
	end := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for who, want := range map[string][2]bool{"lasting": {true, true}, "timed": {true, false}, "twice": {}, "unexplained": {}, "stranger": {}} {
		_, before := list.Blocks(articletest.Key(who).Public(), end.Add(-time.Second))
		_, after := list.Blocks(articletest.Key(who).Public(), end)
		if [2]bool{before, after} != want {
			t.Errorf("%s is blocked: %v, then %v", who, before, after)
		}
	}
}

func TestRootListNamesEachHierarchyOnce(t *testing.T) {
	entry := governed("dk", "m", "m")
	if root, err := hierarchy.Parse(`{"v":1,"hierarchies":[` + entry + `]}`); err != nil || root.Name != "" {
		t.Errorf("%+v, %v", root, err)
	}
	if _, err := hierarchy.Parse(`{"v":1,"hierarchies":[` + entry + `,` + entry + `]}`); err == nil {
		t.Error("took a name twice")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(maintainersList())
	f.Fuzz(func(t *testing.T, body string) {
		if list, err := hierarchy.Parse(body); err == nil {
			if reason, _ := list.Blocks(articletest.Key("lasting").Public(), time.Time{}); strings.ContainsAny(reason, "\r\n\x00") {
				t.Fatalf("%q is more than a line", reason)
			}
		}
	})
}
