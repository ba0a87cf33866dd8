package manifest_test

import (
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

func FuzzForms(f *testing.F) {
	a := articletest.Manifest(f, articletest.Key("owner"), "alt.emoji", today(), "")
	for _, fields := range []string{
		`"type":"inbox","readers":["` + articletest.Key("reader").Public().String() + `"],"team_name":"a"`,
		`"type":"channel","view":"pages","comments":"open","edit":"wiki","history":2,"tags":["a"],"languages":["da"],"labellers":[]`,
		`"type":"channel","view":"data","share_into":false,"emoji":{"ab":{"v":1,"px":32,"type":"image/png","data":"iVBORw0KGgo"}}`,
	} {
		f.Add(articletest.Manifest(f, articletest.Key("owner"), "alt.emoji", today(), fields).Body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		changed := *a
		changed.Body = body
		m, err := manifest.Parse(&changed)
		if err != nil {
			return
		}
		images, emojiErr := m.Emoji()
		for _, err := range []error{m.CheckForms(), emojiErr} {
			if err != nil && (article.ReasonOf(err) != article.Syntax || strings.ContainsAny(err.Error(), "\r\n")) {
				t.Fatalf("%q is no answer to a POST", err)
			}
		}
		if len(images) > 16 || (1+m.History)*m.MaxPages > 200 {
			t.Fatalf("%d emoji, %+v", len(images), m.Site)
		}
	})
}
