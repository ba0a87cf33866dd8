package manifest_test

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

func today() time.Time { return time.Date(2026, 11, 2, 9, 30, 0, 0, time.UTC) }

func parse(t *testing.T, name, fields string) (*manifest.Manifest, error) {
	t.Helper()
	m, err := manifest.Parse(articletest.Manifest(articletest.Unpaid(t), articletest.Key("owner"), name, today(), fields))
	if err == nil {
		err = m.CheckProfile()
	}
	return m, err
}

func TestDefaults(t *testing.T) {
	m, err := parse(t, "alt.test", `"description":"About tests","future":{"a":1}`)
	if err != nil {
		t.Fatal(err)
	}
	if m.Retention != 90*manifest.Day || m.MinPow != 0 || m.MinRipe != 0 || m.MaxPins != 5 || !m.Chats || !m.Posts ||
		m.Comments || m.MaxBlob != 0 || m.TakesReaction("👍") || m.Title != "About tests" || !m.Fields.Get("future").Exists() {
		t.Errorf("%+v", m)
	}
}

func TestLooseFields(t *testing.T) {
	m, err := parse(t, "alt.test", `"v":true,"serial":"7","min_pow":20.9,"retention_days":99999999999999999999,"min_ripe":"-","title":5,"posters":"","expires":"2001-01-01T00:00:00Z"`)
	if err != nil {
		t.Fatal(err)
	}
	if m.Serial != 7 || m.MinPow != 20 || m.Retention < 100*365*manifest.Day || m.MinRipe != ripen.Unripe || m.Title != "" || m.Expired(today()) {
		t.Errorf("%+v", m)
	}
}

// Each pair is just inside a rule, and just outside it.
func TestLimitsOfFields(t *testing.T) {
	key := `"` + articletest.Key("other").Public().String() + `"`
	text := func(n int) string { return `"` + strings.Repeat("æ", n) + `"` }
	picture := func(mediaType, image string) string {
		return `"avatar":{"v":1,"px":32,"type":"` + mediaType + `","data":"` + keys.B64([]byte(image)) + `"}`
	}
	const site = `"type":"channel","view":"pages",`
	for _, c := range [][3]string{
		{"a", `"serial":1`, `"serial":0`},
		{"a", `"serial":9223372036854775807`, `"serial":9223372036854775808`},
		{"a", `"min_pow":"3"`, `"min_pow":NaN`},
		{"a", `"moderators":[` + key + `]`, `"moderators":[7]`},
		{"a", `"banned":[{"key":` + key + `,"reason":` + text(200) + `}]`, `"banned":[{"key":` + key + `,"reason":` + text(201) + `}]`},
		{"a", `"kinds":["post","chat"]`, `"kinds":[]`},
		{"a", `"type":"inbox","kinds":7,"reactions":7`, `"kinds":["reaction"]`},
		{"a", `"type":"channel","comments":"open","comment_days":1`, `"type":"channel","comments":true`},
		{"a", `"max_pins":25`, `"max_pins":26`},
		{"a", `"reactions":["❤️","👍🏽"]`, `"reactions":["❤️","❤"]`},
		{"a", `"reactions":"any"`, `"reactions":[":+1:"]`},
		{"a", `"attachments":{"max_size":4194304}`, `"attachments":{"max_size":4194305}`},
		{"a", `"attachments":{"max_size":1,"types":[]}`, `"attachments":{"max_size":1,"types":[""]}`},
		{"a", site + `"max_pages":100`, site + `"max_pages":101`},
		{"a", site + `"home":"a/b.c"`, site + `"home":"a/../b"`},
		{"a", `"type":"inbox"`, `"type":"state","state":"x"`},
		{"feed", `"type":"channel","view":"feed"`, `"type":"channel"`},
		{"site", site + `"index":"no"`, `"type":"channel","view":"feed"`},
		{"state", `"type":"state","state":"x"`, `"type":"channel","state":"x"`},
		{"inbox", `"expires":"2028-11-01T09:30:00Z"`, `"expires":"2028-11-01T09:30:01Z"`},
		{"labels", `"expires":"2028-11-01T09:30:00Z"`, `"expires":null`},
		{"profile", `"profile":{"v":1,"about":` + text(2048) + `}`, `"profile":{"v":1,"about":` + text(2049) + `}`},
		{"profile", `"profile":{"v":1,"links":[{"kind":"x-new","value":"a"}]}`, `"profile":{"v":1,"links":[{"kind":"new","value":"a"}]}`},
		{"profile", `"profile":{"v":1,"lang":["da-DK"],"bot":false}`, `"profile":{"v":1,"feeds":["nowhere"]}`},
		{"avatar", picture("image/jpeg", "\xff\xd8\xff"), picture("image/png", "\xff\xd8\xff")},
		{"avatar", picture("image/webp", "RIFF1234WEBP"), `"profile":{"v":1}`},
	} {
		if _, err := parse(t, c[0], c[1]); err != nil {
			t.Errorf("%.80s: %v", c[1], err)
		}
		if _, err := parse(t, c[0], c[2]); article.ReasonOf(err) != article.Syntax {
			t.Errorf("%.80s: %v", c[2], err)
		}
	}
}

func TestKeyBoundNames(t *testing.T) {
	owner := articletest.Key("owner").Public()
	for _, name := range manifest.KeyBoundNames() {
		if manifest.KeyBoundName(manifest.GroupID(name, owner)) != name {
			t.Errorf("%s is listed and is not key-bound", name)
		}
	}
	for _, group := range []string{"inbox", "inbox@short", manifest.GroupID("inbox.team", owner), manifest.GroupID("attest", owner)} {
		if manifest.IsKeyBound(group) {
			t.Errorf("%s is key-bound", group)
		}
	}
}

func TestExpiresIsRequiredOfNewManifestsAlone(t *testing.T) {
	m, _ := parse(t, "inbox", "")
	old := articletest.Sign(t, articletest.Key("owner"), manifest.Draft(m.Group, m.Fields.Without("expires"), today()))
	if _, err := manifest.Parse(old); article.ReasonOf(err) != article.Syntax {
		t.Error(err)
	}
	if stored, err := manifest.Reparse(old); err != nil || !stored.Expires.Equal(m.Expires) {
		t.Errorf("%+v, %v", stored, err)
	}
}

func FuzzParse(f *testing.F) {
	a := articletest.Manifest(f, articletest.Key("owner"), "profile", today(),
		`"type":"channel","view":"pages","kinds":["chat"],"reactions":["👍"],"attachments":{"max_size":1,"types":["a/*"]},"profile":{"v":1,"links":[]}`)
	f.Add(a.Body)
	f.Fuzz(func(t *testing.T, body string) {
		changed := *a
		changed.Body = body
		m, err := manifest.Parse(&changed)
		if err == nil {
			err = m.CheckProfile()
		}
		if err != nil && (article.ReasonOf(err) == "" || strings.ContainsAny(err.Error(), "\r\n")) {
			t.Fatalf("%q is no answer to a POST", err)
		}
		if err == nil && (m.Serial < 1 || m.Owner != a.Author || m.Expires.After(a.Date.Add(manifest.MaxLifetime))) {
			t.Fatalf("%+v", m)
		}
	})
}

func FuzzExpires(f *testing.F) {
	for _, seed := range []string{"2028-10-20T00:00:00Z", "20281020T0000Z", "2028-W42-5 00,5Z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if when, ok := manifest.ParseExpires(text); ok && when.Year() <= 9999 {
			if again, _ := manifest.ParseExpires(manifest.FormatExpires(when)); !again.Equal(when.Truncate(time.Second)) {
				t.Fatalf("%q is %v, and reads back as %v", text, when, again)
			}
		}
	})
}
