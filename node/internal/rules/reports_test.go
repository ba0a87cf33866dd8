package rules_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
)

func (f *fixture) markChannel(who, name string) string {
	f.t.Helper()
	return f.take(articletest.Manifest(f.t, articletest.Key(who), name, f.now(), `"type":"channel"`)).Group
}

// report names posts, and the key of "spammer" for a day. It reads as labels too.
func (f *fixture) report(who, channel string, posts ...*article.Article) *article.Article {
	var entries []string
	for _, post := range posts {
		entries = append(entries, fmt.Sprintf(`{"group":%q,"id":%q,"labels":["gore"],"reason":"spam"}`, post.Group, post.ID))
	}
	body := fmt.Sprintf(`{"keys":[{"key":%s,"reason":"flood","until":%q}],"posts":[%s],"v":1}`,
		keyOf("spammer"), manifest.FormatExpires(f.now().Add(day)), strings.Join(entries, ","))
	return articletest.Post(f.t, articletest.Key(who), channel, f.now(), body, "Content-Type: application/json")
}

func TestRFC0045Section3_Channel(t *testing.T) {
	f := newFixture(t)
	const channel = `"type":"channel",`
	for _, name := range []string{"reports", "labels"} { // UN-RFC 0053 section 3 says the same
		for _, fields := range []string{
			`"type":"open"`, channel + `"policy":"` + strings.Repeat("p", 2001) + `"`, channel + `"contact":7`, channel + `"automatic":"yes"`,
		} {
			f.want(article.Syntax, f.manifest(name, fields))
		}
		f.want(article.Size, f.manifest(name, channel+`"unknown":"`+strings.Repeat("u", 4096)+`"`))
		f.take(f.manifest(name, channel+`"automatic":true,"contact":"here","policy":"`+strings.Repeat("p", 2000)+`"`))
		f.want(article.Permission, f.report("stranger", f.group))
		f.take(f.post("owner")) // what is no report is relayed all the same
	}
	f.want(article.Syntax, f.manifest("labels", channel+`"topics":1`))
	long := channel + `"contact":"` + strings.Repeat("c", 513) + `"`
	f.want(article.Syntax, f.manifest("labels", long))
	f.take(f.manifest("reports", long))
	f.manifests(accepted, `"policy":7,"contact":[],"topics":"mean nothing here"`)
}

func TestRFC0045Section7_5_IssuersOfAGroup(t *testing.T) {
	f := newFixture(t)
	for _, field := range []string{`"report_issuers":`, `"labellers":`} { // UN-RFC 0053 section 7 says the same
		f.manifests(accepted, field+keyList(16))
		f.manifests(article.Syntax, field+keyList(17), field+"["+keyOf("a")+","+keyOf("a")+"]", field+`["nobody"]`, `"type":"inbox",`+field+keyList(1))
	}
	f.want(article.Syntax, f.manifest("reports", `"type":"channel","report_issuers":`+keyList(1)))
}

func TestRFC0045Section6_FollowsNobodyUnasked(t *testing.T) {
	f := newFixture(t)
	followed := f.markChannel("followed", "reports")
	f.Settings.Forms.Issuers = []settings.Issuer{{Group: followed, DeletesPosts: true, RefusesKeys: true}}
	f.take(f.manifest("alt.test", `"report_issuers":[`+keyOf("issuer")+`]`))
	held, coming := f.take(f.post("spammer")), f.post("spammer")
	f.take(f.report("issuer", f.markChannel("issuer", "reports"), held, coming))
	f.take(articletest.Manifest(t, articletest.Key("followed"), "reports", f.now(), `"type":"channel","serial":2,"posters":[`+keyOf("issuer")+`]`))
	f.take(f.report("issuer", followed, held, coming))
	f.serves(true, held, f.take(coming))
}

func TestRFC0053Section7_LabelsChangeNothing(t *testing.T) {
	f := newFixture(t)
	f.Settings.Forms.Issuers = []settings.Issuer{{Group: f.markChannel("issuer", "reports"), DeletesPosts: true, SurchargesKeys: true}}
	f.take(f.manifest("alt.test", `"labellers":[`+keyOf("issuer")+`]`))
	held, coming := f.take(f.post("spammer")), f.post("spammer")
	f.take(f.report("issuer", f.markChannel("issuer", "labels"), held, coming))
	f.serves(true, held, f.take(coming))
}

func TestRFC0045Section6_Posts(t *testing.T) {
	f := newFixture(t)
	channel := f.markChannel("issuer", "reports")
	f.Settings.Forms.Issuers = []settings.Issuer{{Group: channel, DeletesPosts: true}}
	f.take(f.manifest("alt.mail", `"type":"inbox"`))
	letter := f.take(f.letter())
	group := f.take(f.manifest("alt.test", `"view":"feed"`))
	held, coming := f.take(f.post("spammer")), f.post("spammer")
	reaction, other := f.take(f.react("reader", "👍", held)), f.take(f.report("issuer", channel))
	report := f.take(f.report("issuer", channel, held, coming, group, letter, other))
	f.serves(false, held, reaction)
	f.serves(true, group, letter, other, f.take(f.post("spammer")))
	f.want(article.Duplicate, held)
	f.want(article.Permission, coming)
	f.take(articletest.Control(t, articletest.Key("issuer"), channel, f.now(), "cancel "+report.ID.String(), ""))
	f.take(coming)
}

func TestRFC0045Section6_Keys(t *testing.T) {
	f := newFixture(t)
	channel := f.markChannel("issuer", "reports")
	f.Settings.Forms.Issuers = []settings.Issuer{{Group: channel, SurchargesKeys: true}}
	f.take(f.manifest("alt.test", ""))
	before := f.take(f.post("spammer"))
	f.take(f.report("issuer", channel, before))
	f.serves(true, before, f.take(f.post("author")))
	dearer := f.post("spammer")
	if err := f.Judge.Accept(t.Context(), f.from, dearer.Raw)[0]; err == nil || err.Error() != "postage: need 18 bits" {
		t.Fatal(err)
	}
	f.Settings.Forms.Issuers = []settings.Issuer{{Group: channel, RefusesKeys: true}}
	f.take(f.control("spammer", "cancel", before))
	f.pass(day - time.Second)
	f.want(article.Permission, dearer)
	f.pass(time.Second)
	f.take(dearer)
}

func TestRFC0055Section4_NoReportEmptiesAMandatoryGroup(t *testing.T) {
	f := newFixture(t, ownerIsProject)
	channel := f.markChannel("issuer", "reports")
	f.Settings.Forms.Issuers = []settings.Issuer{{Group: channel, DeletesPosts: true, RefusesKeys: true}}
	f.take(f.manifest("unseenet.canary", ""))
	held, coming := f.take(f.post("spammer")), f.post("spammer")
	f.take(f.report("issuer", channel, held, coming))
	f.serves(true, held, f.take(coming))
	f.take(f.manifest("unseenet.other", ""))
	f.want(article.Permission, f.post("spammer"))
}
