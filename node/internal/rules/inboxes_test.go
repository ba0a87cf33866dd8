package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
)

// keyList is a JSON list of so many different keys.
func keyList(n int) string {
	var all []string
	for i := range n {
		all = append(all, keyOf(fmt.Sprint("key ", i)))
	}
	return "[" + strings.Join(all, ",") + "]"
}

func TestRFC0047Section3_Readers(t *testing.T) {
	f := newFixture(t)
	const team = `"type":"inbox","readers":`
	f.manifests(accepted, team+keyList(1), team+keyList(16)+`,"team_name":"`+strings.Repeat("å", 64)+`"`,
		`"type":"inbox","team_name":"Ahead of its readers"`, `"readers":"means nothing outside an inbox"`)
	f.manifests(article.Syntax, team+keyList(17), team+keyList(0), team+"["+keyOf("a")+","+keyOf("a")+"]", team+"["+keyOf("owner")+"]",
		team+`["nobody"]`, team+keyOf("a"), team+keyList(1)+`,"team_name":"`+strings.Repeat("n", 65)+`"`)
}

func TestRFC0047Section5_TeamBoxes(t *testing.T) {
	const least = 1 + 16*80 + 40
	f := newFixture(t)
	box := func(body string) *article.Article {
		f.written++
		return articletest.Sign(t, articletest.Key(fmt.Sprint("one time ", f.written)), articletest.Draft(f.group, f.now(), body, "Encrypted: teambox"))
	}
	whole := keys.B64(make([]byte, least))
	f.take(f.inbox(day))
	f.want(article.Permission, box(whole))
	f.take(f.manifest("inbox", `"type":"inbox","readers":`+keyList(2)))
	f.Settings.MinRipe = 0 // which no private post's one-time key can meet
	f.take(box(whole[:76] + "\n" + whole[76:]))
	f.want(article.Permission, box(keys.B64(make([]byte, least-1))))
	f.want(article.Permission, f.letter())
}
