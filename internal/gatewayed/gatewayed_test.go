package gatewayed

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vectors"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample(t testing.TB, file, name string) *article.Article {
	return must(article.Read([]byte(vectors.Load[map[string]string](t, file)[name])))
}

func TestTheReferencesGatewayObjectsComeBackUnchanged(t *testing.T) {
	for _, network := range []string{"nostr", "matrix", "usenet"} {
		m := must(manifest.Parse(sample(t, "manifests.json", network)))
		o, ok := Of(m)
		if got := o.Over(canon.Value{}); !ok || o.Network != network || !got.Equal(m.Fields.Get("gateway")) {
			t.Errorf("%s: %s", network, got.Canonical())
		}
		o.Source = ""
		if got := o.Over(m.Fields.Get("gateway").With("later", canon.Int(1))); got.Get("source").Exists() || !got.Get("later").Exists() {
			t.Errorf("%s, edited: %s", network, got.Canonical())
		}
	}
	if _, ok := Of(must(manifest.Parse(sample(t, "manifests.json", "gateway_inbox")))); ok {
		t.Error("an inbox is gatewayed")
	}
}

func TestRFC0038Section2RanksFollowTheFingerprintsText(t *testing.T) {
	m := &manifest.Manifest{}
	for i := range 40 {
		m.Moderators = append(m.Moderators, keys.Public{byte(i % 30)})
	}
	var prints []string
	for _, key := range Gateways(m) {
		prints = append(prints, key.Fingerprint())
	}
	if len(prints) != 30 || !slices.IsSorted(prints) || prints[0][0] > '7' {
		t.Errorf("digits come first, and each key once: %q", prints)
	}
}

func TestRFC0038Section2AStaggerOutOfBoundsIsTheDefault(t *testing.T) {
	for text, seconds := range map[string]int{"60": 60, "3600": 3600, "59": 300, "3601": 300, "-1": 300, `"90"`: 300, "null": 300, "1e99": 300} {
		m := &manifest.Manifest{Fields: must(canon.Parse([]byte(`{"gateway":{"network":"nostr","stagger":` + text + `}}`)))}
		if got := Stagger(m); got != time.Duration(seconds)*time.Second {
			t.Errorf("%s gives %v", text, got)
		}
	}
}

func TestAPairNeedsBothHalves(t *testing.T) {
	half := article.Message{}.With("Origin-Network", "nostr")
	_, halfOK := PairOf(half)
	if pair, ok := PairOf(half.With("origin-id", "7")); halfOK || !ok || pair != (Pair{"nostr", "7"}) {
		t.Error(halfOK, pair, ok)
	}
}

func TestRFC0038Section6AnAnnouncementIsWrittenAsTheReferenceMeansIt(t *testing.T) {
	a := sample(t, "announcement.json", "article")
	n := must(ParseAnnouncement(a))
	ours := n.Draft(a.Group, a.Date)
	if n.Key != a.Author || !must(canon.Parse([]byte(ours.Body))).Equal(must(canon.Parse([]byte(a.Body)))) ||
		slices.ContainsFunc(ours.Headers, func(h article.Header) bool { return a.Get(h.Name) != h.Value }) {
		t.Errorf("%+v", ours)
	}
	for old, bad := range map[string]string{`"v": 1`: `"v": 2`, "Sample gateway": strings.Repeat("é", MaxName+1), "inbox@": "inbox", "ed25519:": "", "{": "["} {
		changed := *a
		changed.Body = strings.Replace(a.Body, old, bad, 1)
		if _, err := ParseAnnouncement(&changed); err == nil {
			t.Errorf("%s was taken", bad)
		}
	}
}

func TestRFC0038Section7OnlyAGatewaysNewestAnnouncementKeepsAGroupActive(t *testing.T) {
	gateway, then := articletest.Key("gateway").Public(), time.Unix(1_800_000_000, 0)
	m := &manifest.Manifest{Group: "g", Moderators: []keys.Public{gateway}}
	serving := Announcement{Key: gateway, Date: then, Groups: []string{"g"}}
	for name, c := range map[string]struct {
		all    []Announcement
		after  time.Duration
		active bool
		last   time.Time
	}{
		"on the last day":  {[]Announcement{serving}, Lifetime, true, then},
		"after it":         {[]Announcement{serving}, Lifetime + 1, false, then},
		"by a stranger":    {[]Announcement{{Date: then, Groups: []string{"g"}}}, 0, false, time.Time{}},
		"taken back":       {[]Announcement{serving, {Key: gateway, Date: then}}, 0, false, then},
		"an old one, late": {[]Announcement{serving, {Key: gateway, Date: then.Add(-time.Hour)}}, 0, true, then},
	} {
		if active, last := Active(m, c.all, then.Add(c.after)); active != c.active || !last.Equal(c.last) {
			t.Errorf("%s: %t, %v", name, active, last)
		}
	}
}

func FuzzAnnouncement(f *testing.F) {
	a := sample(f, "announcement.json", "article")
	f.Add(a.Body)
	f.Fuzz(func(t *testing.T, body string) {
		changed := *a
		changed.Body = body
		n, err := ParseAnnouncement(&changed)
		if err != nil {
			return
		}
		changed.Body = n.Body()
		slices.Sort(n.Groups)
		if again, err := ParseAnnouncement(&changed); err != nil || !reflect.DeepEqual(n, again) {
			t.Errorf("%+v came back as %+v: %v", n, again, err)
		}
	})
}

func FuzzObject(f *testing.F) {
	f.Add(sample(f, "manifests.json", "nostr").Body)
	f.Fuzz(func(t *testing.T, body string) {
		fields, _ := canon.Parse([]byte(body))
		o, _ := Of(&manifest.Manifest{Fields: fields})
		if again, _ := Of(&manifest.Manifest{Fields: canon.Object().With("gateway", o.Over(fields.Get("gateway")))}); again != o {
			t.Errorf("%+v came back as %+v", o, again)
		}
	})
}
