package manifest_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

func owners(names ...string) (list []keys.Private) {
	for _, name := range names {
		list = append(list, articletest.Key(name))
	}
	return list
}

// withChain is the manifest of ann's group that a key signs, with any links.
func withChain(t testing.TB, signer string, links ...canon.Value) *article.Article {
	return articletest.Transferred(articletest.Unpaid(t), "alt.test", founded(), `"chain":`+string(canon.Array(links...).Canonical()), owners("ann", signer)...)
}

func annsLink(t testing.TB, from, to, fields string) canon.Value {
	group := manifest.GroupID("alt.test", articletest.Key("ann").Public())
	return articletest.Link(t, group, articletest.Key(from), articletest.Key(to), founded(), fields)
}

// The octets are spelt out from the text, so that no fault can hide in what builds and reads alike.
func TestRFC0015Section4SignedOctets(t *testing.T) {
	sign := func(who, label, text string) string {
		seed := articletest.Key(who).Seed()
		return `"ed25519:` + base64.RawURLEncoding.EncodeToString(ed25519.Sign(ed25519.NewKeyFromSeed(seed[:]), []byte(label+"\x00"+text))) + `"`
	}
	start := `"expires":"2026-11-08T00:00:00Z","from":` + quoted("ann") + `,"group":"alt.test@` + articletest.Key("ann").Public().Fingerprint() + `","serial":7,`
	end := `"to":` + quoted("bo") + `}`
	rest := `"accepted":"2026-11-01T00:00:00Z",` + start + `"sig":` + sign("ann", "UNSEENET-TRANSFER-OFFER-1", "{"+start+end) + "," + end
	link, err := canon.Parse([]byte(`{"accept_sig":` + sign("bo", "UNSEENET-TRANSFER-ACCEPT-1", "{"+rest) + "," + rest))
	if err != nil {
		t.Fatal(err)
	}
	m, err := manifest.Parse(withChain(t, "bo", link))
	if err != nil || !slices.Equal(m.Owners(), []keys.Public{articletest.Key("ann").Public(), articletest.Key("bo").Public()}) {
		t.Fatal(m, err)
	}
}

func TestRFC0015Section4ValidChains(t *testing.T) {
	link := func(from, to, fields string) canon.Value { return annsLink(t, from, to, fields) }
	long := func(links int) *article.Article {
		var names []string
		for i := range links + 1 {
			names = append(names, fmt.Sprint(i))
		}
		return articletest.Transferred(t, "alt.test", founded(), "", owners(names...)...)
	}
	toBo := link("ann", "bo", "")
	for links, articles := range map[int][]*article.Article{
		1:  {withChain(t, "bo", toBo), withChain(t, "bo", link("ann", "bo", `"expires":"2026-11-01T00:00:00Z","note":"unknown"`))},
		2:  {withChain(t, "cy", toBo, link("bo", "cy", "")), withChain(t, "ann", toBo, link("bo", "ann", ""))},
		64: {long(64)},
		// The network takes these from the founder.
		0: {withChain(t, "ann"), withChain(t, "ann", canon.String("x")), withChain(t, "ann", link("bo", "cy", ""))},
	} {
		for i, a := range articles {
			for _, parse := range []func(*article.Article) (*manifest.Manifest, error){manifest.Parse, manifest.Reparse} {
				if m, err := parse(a); err != nil || len(m.FormerOwners) != links || !m.OwnedBy(a.Author) {
					t.Errorf("manifest %d with %d links: %v", i+1, links, err)
				}
			}
		}
	}
	for name, a := range map[string]*article.Article{
		"no chain":                   withChain(t, "bo"),
		"1: not from the founder":    withChain(t, "cy", link("bo", "cy", "")),
		"2: a gap":                   withChain(t, "dee", toBo, link("cy", "dee", "")),
		"3: another group":           withChain(t, "bo", link("ann", "bo", `"group":"alt.other@`+articletest.Key("ann").Public().Fingerprint()+`"`)),
		"4: offered by another key":  withChain(t, "bo", link("bo", "bo", `"from":`+quoted("ann"))),
		"4: accepted by another key": withChain(t, "bo", link("ann", "cy", `"to":`+quoted("bo"))),
		"4: another date":            withChain(t, "bo", toBo.With("accepted", canon.String("2026-10-31T00:00:00Z"))),
		"4: a field added":           withChain(t, "bo", toBo.With("note", canon.Int(1))),
		"4: not accepted":            withChain(t, "bo", toBo.Without("accept_sig")),
		"5: accepted too late":       withChain(t, "bo", link("ann", "bo", `"expires":"2026-10-31T23:59:59Z"`)),
		"6: twice to one key":        withChain(t, "bo", toBo, link("bo", "cy", ""), link("cy", "bo", "")),
		"7: too long":                long(65),
		"to its owner":               withChain(t, "bo", link("ann", "ann", ""), toBo),
		"by a stranger":              withChain(t, "cy", toBo),
		"back, with a bad signature": withChain(t, "ann", toBo, link("bo", "ann", "").With("serial", canon.Int(9))),
		"by the founder":             withChain(t, "ann", toBo),
		"in another's name":          articletest.Transferred(t, "alt.test", founded(), `"owner":`+quoted("ann"), owners("ann", "bo")...),
	} {
		if _, err := manifest.Parse(a); article.ReasonOf(err) != article.Permission {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRFC0015Section5NeverTransferred(t *testing.T) {
	for name, fields := range map[string]string{"alt.box": `"type":"inbox"`, "inbox": `"type":"inbox"`, "names": `"type":"channel"`} {
		fields += `,"expires":"2027-01-01T00:00:00Z"`
		if _, err := manifest.Parse(articletest.Transferred(t, name, founded(), fields, owners("ann")...)); err != nil {
			t.Errorf("%s of its founder: %v", name, err)
		}
		if _, err := manifest.Parse(articletest.Transferred(t, name, founded(), fields, owners("ann", "bo")...)); article.ReasonOf(err) != article.Permission {
			t.Errorf("%s of another: %v", name, err)
		}
	}
}

func FuzzChain(f *testing.F) {
	a := articletest.Transferred(f, "alt.test", founded(), "", owners("ann", "bo", "cy")...)
	want, _ := manifest.Parse(a)
	f.Add(a.Body)
	f.Fuzz(func(t *testing.T, body string) {
		changed := *a
		changed.Body = body
		m, err := manifest.Parse(&changed)
		if err != nil && (article.ReasonOf(err) == "" || strings.ContainsAny(err.Error(), "\r\n")) {
			t.Fatalf("%q is no answer to a POST", err)
		}
		if err == nil && m.Council == nil && !slices.Equal(m.Owners(), want.Owners()) {
			t.Fatalf("a forged chain: %v", m.Owners())
		}
	})
}
