package matrix

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/article"
)

const ourUser = "@gateway:example.org"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func samples(t testing.TB, name string) gjson.Result {
	text, err := os.ReadFile("testdata/matrix-" + name + ".json")
	must(t, err)
	return gjson.ParseBytes(text)
}

func articleOf(t *testing.T, sample gjson.Result) *article.Article {
	a, err := article.Reread([]byte(sample.Get("article").Str))
	must(t, err)
	return a
}

// origins maps the Message-IDs of the imported samples to their events.
func origins(t *testing.T) map[string]gjson.Result {
	events := map[string]gjson.Result{}
	for _, sample := range samples(t, "import").Get("cases").Array() {
		if sample.Get("article").Str != "" {
			events[articleOf(t, sample).ID.String()] = sample.Get("event")
		}
	}
	return events
}

func TestImportSamples(t *testing.T) {
	events := origins(t)
	for _, sample := range samples(t, "import").Get("cases").Array() {
		name, e := sample.Get("case").Str, sample.Get("event")
		t.Run(name, func(t *testing.T) {
			m, ok := convert(parseEvent(e), e.Get("room_id").Str, ourUser, "")
			if !ok || m.Fault != "" || m.ID != e.Get("event_id").Str || m.Author != e.Get("sender").Str {
				t.Fatalf("it gives %+v, %t", m, ok)
			}
			if name == "file" { // the reference is silent, and readers cannot follow what is said of it
				if m.Body != "(a file)\n\n(a file was left out - this gateway carries no files)" {
					t.Errorf("its text is %q", m.Body)
				}
				return
			}
			a := articleOf(t, sample)
			if target, cancels := strings.CutPrefix(a.Get("Control"), "cancel "); cancels {
				if !slices.Equal(m.Retracts, []string{events[target].Get("event_id").Str}) || m.Warrant != network.BySource {
					t.Errorf("it gives %+v", m)
				}
				return
			}
			var parents []string
			for _, reference := range a.References() {
				parents = append(parents, events[reference].Get("event_id").Str)
			}
			if m.From != a.Get("From") || m.Body != strings.TrimSuffix(clean(a.Body), "\n") || !slices.Equal(m.Parents, parents) ||
				m.Markdown != strings.HasPrefix(a.Get("Content-Type"), "text/markdown") || m.Edits != a.Get("Matrix-Edit") {
				t.Errorf("it gives %+v", m)
			}
			for _, name := range []string{"Message-Kind", "Origin-Date", "Matrix-Room", "Matrix-Msgtype", "Matrix-Edit"} {
				if got := header(m, name); got != a.Get(name) {
					t.Errorf("its %s is %q, not %q", name, got, a.Get(name))
				}
			}
			// By this the engine tells an edit by another sender.
			if m.Edits != "" && (m.Author == events[a.Get("References")].Get("sender").Str) != (name == "edit") {
				t.Errorf("the edit is by %s", m.Author)
			}
		})
	}
}

func header(m network.Message, name string) string {
	if i := slices.IndexFunc(m.Headers, func(h article.Header) bool { return h.Name == name }); i >= 0 {
		return m.Headers[i].Value
	}
	return ""
}

func TestExportSamples(t *testing.T) {
	events, all := origins(t), samples(t, "export")
	for _, sample := range all.Get("cases").Array() {
		a, e := articleOf(t, sample), sample.Get("event")
		parent := events[a.Get("References")]
		c, err := compose(network.Outgoing{
			ID: a.ID, Author: a.Author, From: a.Get("From"), Body: a.Body, Chat: true, Markdown: strings.Contains(a.Get("Content-Type"), "markdown"),
		}, answered{id: parent.Get("event_id").Str, root: related(parent.Get("content"), "m.thread")}, false)
		must(t, err)
		want, err := sjson.SetRaw(e.Get("content").Raw, `m\.mentions`, "{}")
		must(t, err)
		if !reflect.DeepEqual(gjson.ParseBytes(c.json()).Value(), gjson.Parse(want).Value()) {
			t.Errorf("it gives %s, not %s", c.json(), want)
		}
		if m, _ := convert(parseEvent(e), "!r", ourUser, ""); m.Exported != a.ID.String() || !strings.Contains(m.Body, strings.TrimSpace(a.Body)) {
			t.Errorf("the reference's export is listed as %+v", m)
		}
	}
	if m, ok := convert(parseEvent(all.Get("notice")), "!r", ourUser, ""); ok {
		t.Errorf("the reference's notice is listed as %+v", m)
	}
}

func eventOf(kind, content string) string {
	return fmt.Sprintf(`{"event_id":"$e","sender":"@ann:example.org","origin_server_ts":1,"type":%q,"content":%s}`, kind, content)
}

type conversion struct{ content, want string }

func conversions() []conversion {
	const text, reply = `{"msgtype":"m.text","body":"hi",`, `"m.relates_to":{"m.in_reply_to":{"event_id":"$p"}}}`
	return []conversion{
		{`{}`, "passed over"},
		{`{"msgtype":"m.location","body":"here"}`, "passed over"},
		{text + `"org.unseenet.gateway":true}`, "passed over"},
		{text + `"org.unseenet.message_id":7}`, "passed over"},
		{text + `"m.new_content":{"org.unseenet.message_id":"<a@unseenet>"}}`, "exported <a@unseenet>"},
		{`7`, "fault"},
		{`{"msgtype":"m.text","body":7}`, "fault"},
		{`{"msgtype":"m.text","body":" \u0000"}`, "fault"},
		{`{"msgtype":["m.text"],"body":"hi"}`, "fault"},
		{text + `"m.new_content":7,"m.relates_to":{"rel_type":"m.replace","event_id":"$p"}}`, "fault"},
		{text + `"m.new_content":{"msgtype":"m.text","body":"x"},"m.relates_to":{"rel_type":"m.replace"}}`, "fault"},
		{text + `"BODY":"what no moderator sees"}`, "hi []"},
		{text + `"m.relates_to":"x","format":"org.matrix.custom.html","formatted_body":7}`, "hi []"},
		{text + `"m.relates_to":{"m.in_reply_to":{"event_id":"$p\r\nControl: x"}}}`, "hi []"},
		{text + `"m.relates_to":{"rel_type":"m.thread","event_id":"$r","m.in_reply_to":{"event_id":"$p"}}}`, "hi [$r $p]"},
		{text + `"m.relates_to":{"rel_type":"m.thread","event_id":"$r","is_falling_back":true,"m.in_reply_to":{"event_id":"$p"}}}`, "hi [$r]"},
		{`{"msgtype":"m.text","body":"> <@a:b> one\r\n> two\r\n\r\n> mine",` + reply, "> mine [$p]"},
		{`{"msgtype":"m.text","body":"> * <@a:b> waves\n\nback",` + reply, "back [$p]"},
		{`{"msgtype":"m.text","body":"> my quote\n\nmine",` + reply, "> my quote\n\nmine [$p]"},
		{`{"msgtype":"m.text","body":"> <no reply>\n\nmine"}`, "> <no reply>\n\nmine []"},
		{`{"msgtype":"m.video","body":"https://example.org/a.mp4","url":"mxc://a/b"}`, "(a video)\n\n(a video was left out - this gateway carries no videos) []"},
		{`{"msgtype":"m.image","body":"My beans","filename":"a.png"}`, "My beans\n\n(a picture was left out - this gateway carries no pictures) []"},
		{`{"msgtype":"m.emote","body":"waves","format":"org.matrix.custom.html","formatted_body":"<b>waves</b>"}`, `\* Ann B **waves** []`},
	}
}

func TestConversion(t *testing.T) {
	for _, c := range conversions() {
		m, ok := convert(parseEvent(gjson.Parse(eventOf(typeMessage, c.content))), "!r", ourUser, "Ann\r\n\u202eB")
		got := fmt.Sprint(m.Body, " ", m.Parents)
		switch {
		case !ok:
			got = "passed over"
		case m.Fault != "":
			got = "fault"
		case m.Exported != "":
			got = "exported " + m.Exported
		}
		if got != c.want {
			t.Errorf("%s gives %q, not %q", c.content, got, c.want)
		}
	}
}

func TestRedactionNamesOneTarget(t *testing.T) {
	for event, want := range map[string]string{
		`"redacts":"$a","content":{}`:                   "$a",
		`"content":{"redacts":"$a"}`:                    "$a",
		`"redacts":"$own","content":{"redacts":"$not"}`: "",
		`"state_key":"","content":{"redacts":"$a"}`:     "",
		`"content":{}`: "",
	} {
		m, _ := convert(parseEvent(gjson.Parse(`{"event_id":"$e","sender":"@a:b","type":"m.room.redaction",`+event+`}`)), "!r", ourUser, "")
		if got := strings.Join(m.Retracts, " "); got != want {
			t.Errorf("%s retracts %q, not %q", event, got, want)
		}
	}
}

func TestComposing(t *testing.T) {
	o := networktest.Outgoing("Sow them in May")
	for _, c := range []struct {
		portal, reply bool
		subject, want string
	}{{true, false, "Beans", "Beans\n"}, {false, false, "Beans", ""}, {true, true, "Beans", ""}, {true, false, "Re: Beans", ""}} {
		o.Subject, o.Reply = c.subject, c.reply
		if got, _ := compose(o, answered{}, c.portal); !strings.HasSuffix(got.Body, " on Unseenet:\n"+c.want+"Sow them in May") {
			t.Errorf("%+v gives %q", c, got.Body)
		}
	}
	o.Markdown, o.Body = true, "*"+strings.Repeat("&", 20_000)+"*"
	if c, err := compose(o, answered{}, false); err != nil || c.Formatted != "" {
		t.Errorf("what fits only as plain text gives %d octets of HTML, %v", len(c.Formatted), err)
	}
	o.Body, o.Edits.ID = strings.Repeat("x", 60_000), "$first"
	if c, err := compose(o, answered{}, false); err != nil || !strings.HasSuffix(c.NewContent.Body, o.Body) {
		t.Errorf("a long edit gives %v", err)
	}
	o.Body = strings.Repeat(`"`, 40_000)
	if _, err := compose(o, answered{}, false); !isRefused(err) {
		t.Errorf("what does not fit gives %v", err)
	}
}

func TestNames(t *testing.T) {
	for want, from := range map[string][3]string{
		"matrix.matrix-org.python":        {"", "#python:matrix.org"},
		"matrix.example-org-8448.dk-snak": {"", "#Dk.Snak:example.org:8448"},
		"test.matrix.a-b.bl-b-r":          {"test.matrix", "#blå.bær:a.b"},
		"matrix.garden":                   {"", "!hszuvzpGZtX2", "garden"},
	} {
		if got, err := GroupName(from[0], from[1], from[2]); got != want {
			t.Errorf("%q gives %q, %v", from, got, err)
		}
	}
	for _, room := range []string{"", "#garden", "garden:a.b", "!nameless", "#日本:a.b", "#a b:a.b", "@ann:a.b"} {
		if got, err := GroupName("", room, ""); err == nil {
			t.Errorf("%q gives %q", room, got)
		}
	}
	for _, typed := range []string{" @Ann:example.org\n", "https://matrix.to/#/@ann:example.org", "matrix:u/ann:example.org"} {
		if got, err := new(Source).Person(typed); err != nil || got != "@ann:example.org" {
			t.Errorf("%q is %q, %v", typed, got, err)
		}
	}
}

func FuzzTimeline(f *testing.F) {
	for _, c := range conversions() {
		f.Add("[" + eventOf(typeMessage, c.content) + "]")
	}
	f.Add(samples(f, "import").Get("cases.#.event").Raw)
	f.Add(`[{"type":"m.room.member","state_key":"` + ourUser + `","event_id":"$j","content":{"membership":"join"}},null,7]`)
	f.Fuzz(func(t *testing.T, events string) {
		c := chunk{events: gjson.Parse(events).Array()}
		r := reading{cursor: cursor{Room: "!r", Account: ourUser}, names: map[string]string{}}
		r.take(c)
		r.seek(c)
		for _, m := range r.messages {
			lines := slices.Concat([]string{m.ID, m.From, m.Edits, m.Reaction, m.Exported, header(m, "Matrix-Msgtype")}, m.Parents, m.Retracts)
			if _, err := json.Marshal(m); err != nil || strings.ContainsAny(strings.Join(lines, ""), "\r\n\x00") || !utf8.ValidString(m.Body) {
				t.Errorf("it gives %+v, %v", m, err)
			}
		}
	})
}

func FuzzInvitations(f *testing.F) {
	f.Add(`{"rooms":{"invite":{"!r":{"invite_state":{"events":[{"type":"m.room.name","content":{"name":"a\nb"}},{"type":"m.room.canonical_alias","content":{"alias":"#a:b"}}]}},"x":7}}}`)
	f.Fuzz(func(t *testing.T, answer string) {
		for _, i := range invitationsIn(gjson.Get(answer, "rooms"), ourUser) {
			if CheckRoom(i.room) != nil || strings.ContainsAny(i.alias+i.by+i.unfit+i.Title+i.About, "\r\n\x00") {
				t.Errorf("it gives %+v", i)
			}
		}
	})
}

func FuzzCursor(f *testing.F) {
	f.Add(Resume("!r", time.UnixMilli(1798200824994).UTC()))
	f.Add([]byte(`{"V":2}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if c, err := parseCursor(stored); err == nil {
			if again, err := parseCursor(c.bytes()); err != nil || string(again.bytes()) != string(c.bytes()) {
				t.Errorf("%+v comes back as %+v, %v", c, again, err)
			}
		}
	})
}
