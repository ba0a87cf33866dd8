package marks_test

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/marks"
)

const (
	post    = `{"id":"<aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa@unseenet>","group":"alt.test@a","reason":"spam","labels":["gore","3d"]}`
	key     = `{"key":"ed25519:cp2nxk5kzwlao4dw5sc63gluknisyyz3d4vxoeyl22g2xyzcmb7a","reason":"harassment","until":"2027-10-15T12:00:00Z"}`
	example = `{"v": 1, "posts": [` + post + `], "keys": [` + key + `]}`
)

func written(t testing.TB, name string) *article.Article {
	issuer := articletest.Key("issuer")
	return articletest.Post(t, issuer, manifest.GroupID(name, issuer.Public()), time.Date(2026, 10, 15, 12, 0, 0, 0, time.UTC),
		example, "Content-Type: application/json; charset=utf-8")
}

func TestEntriesThatBreakTheRulesAreLeftOut(t *testing.T) {
	for _, c := range []struct {
		name, old, by string
		posts, keys   int
	}{
		{"reports", "", "", 1, 1},
		{"reports", post, post + "," + post + ",7", 1, 1},
		{"reports", post, post + strings.Repeat(",0", 998), 1, 1},
		{"reports", post, post + strings.Repeat(",0", 999), 0, 0},
		{"reports", `"spam"`, `"dull"`, 0, 1},
		{"reports", "alt.test@", "inbox@", 0, 1},
		{"reports", "12:00:00Z", "12:00:01Z", 1, 0},
		{"reports", `"until"`, `"till"`, 1, 0},
		{"reports", `"v": 1`, `"v": 2`, 0, 0},
		{"reports", "]}", "", 0, 0},
		{"labels", "", "", 1, 0},
		{"labels", `"gore","3d"`, "", 1, 0},
		{"labels", `"3d"`, `"gore"`, 0, 0},
		{"labels", `"3d"`, `"3D"`, 0, 0},
		{"labels", `"3d"`, `"a","b","c","d","e","f","g","h"`, 0, 0},
		{"alt.test", "", "", 0, 0},
	} {
		a := written(t, c.name)
		a.Body = strings.Replace(a.Body, c.old, c.by, 1)
		if m := marks.Read(a); len(m.Posts) != c.posts || len(m.Keys) != c.keys {
			t.Errorf("%s with %.40q for %.40q: %v", c.name, c.by, c.old, m)
		}
	}
}

func FuzzRead(f *testing.F) {
	report := written(f, "reports")
	f.Add(example, false)
	f.Add(example, true)
	f.Fuzz(func(t *testing.T, body string, asLabels bool) {
		a := *report
		if a.Body = body; asLabels {
			a.Group = manifest.GroupID("labels", a.Author)
		}
		m := marks.Read(&a)
		for _, until := range m.Keys {
			if asLabels || until.After(a.Date.AddDate(1, 0, 0)) {
				t.Fatalf("a key is reported until %v", until)
			}
		}
		if len(m.Posts)+len(m.Keys) > 1000 {
			t.Fatal("too many entries")
		}
	})
}
