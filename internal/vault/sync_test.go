package vault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/state"
)

var (
	edited = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	seed   = `"seed":"` + strings.Repeat("ab", 32) + `"`
)

func value(t testing.TB, text string) canon.Value {
	t.Helper()
	v, err := canon.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return v
}

func parse(t testing.TB, plaintext string) *Vault {
	t.Helper()
	v, err := Parse([]byte(plaintext))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// holding makes a vault with one identity and those members.
func holding(t testing.TB, members string) *Vault {
	t.Helper()
	return parse(t, `{"identities":{"a":{`+seed+`}},`+members+`}`)
}

func livedIn(t testing.TB) (vector, *Vault, state.State) {
	t.Helper()
	all := vectors(t)
	c := all[slices.IndexFunc(all, func(c vector) bool { return c.Published != nil })]
	v := parse(t, c.Plaintext)
	key := v.Identities()[0].Key
	field, _ := v.Manifest(state.Group(key.Public())).Get("state").Str()
	network, err := state.Open(field, key)
	if err != nil {
		t.Fatal(err)
	}
	return c, v, network
}

func sync(t testing.TB, v *Vault, network state.State) state.State {
	t.Helper()
	id := v.Identities()[0]
	d, err := v.Device(id, nil, edited)
	if err != nil {
		t.Fatal(err)
	}
	merged := d.Sync(network)
	v.SetState(id, merged, network.Read)
	return merged
}

func TestAVaultThatTheFirstClientSyncedNeedsNothing(t *testing.T) {
	_, v, network := livedIn(t)
	if merged := sync(t, v, network); merged.HasNews(network) || v.Changed() {
		t.Errorf("merged to %s\nin %s", merged.Value().Canonical(), v.Plaintext())
	}
}

func TestTheSeedAloneBringsBackWhatTheFirstClientHeld(t *testing.T) {
	_, original, network := livedIn(t)
	v := parse(t, `{"identities":{"a":{"seed":`+string(original.get("identities", "a", "seed").Canonical())+`}}}`)
	if sync(t, v, network).HasNews(network) {
		t.Error("an empty vault has news")
	}
	for _, key := range []string{seenKey, "following", "contacts", "hidden_profiles", "closed_chats", "hide_bots", "clients", "sent_copies", "read_to"} {
		if !v.get(key).Equal(original.get(key)) {
			t.Errorf("%s is %s\nwant %s", key, v.get(key).Canonical(), original.get(key).Canonical())
		}
	}
	if v.get("subscribed").Len() != 5 || v.get("ignored").Len() != 1 || !v.get("identities", "a", "signature").Is("sig · æ") {
		t.Errorf("got %s", v.Plaintext())
	}
}

func TestASyncLeavesOrderAndUnknownKeysAlone(t *testing.T) {
	v := holding(t, `"zebra":{"b":1.0,"a":12345678901234567890},"subscribed":["z","gone","a"],"contacts":{"k":{"note":"n","name":"old"}},"hide_bots":true`)
	network, _ := state.Parse(value(t, `{"v":1,"subscribed":{"m":"2"},"unsubscribed":{"gone":"2"},"contacts":{"k":{"name":"æ😀","x":1,"at":"2"}},`+
		`"settings":{"feed_rules":"r","signature":"s","at":"2"}}`))
	sync(t, v, network)
	want := `{"identities":{"a":{` + seed + `,"signature":"s"}},"zebra":{"b":1.0,"a":12345678901234567890},"subscribed":["z","a","m"],` +
		`"contacts":{"k":{"note":"n","name":"æ😀"}},"hide_bots":true,"state_seen":{`
	if got := string(v.Plaintext()); !strings.HasPrefix(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for key, want := range map[string]string{
		"settings":          `["{\"hide_bots\": true, \"signature\": \"s\"}","2"]`,
		"contacts:k":        `["{\"name\": \"\\u00e6\\ud83d\\ude00\"}","2"]`,
		"unsubscribed:gone": `["\"gone\"","2"]`,
		"subscribed:gone":   ``,
	} {
		if got := string(v.get(seenKey, key).Canonical()); got != want {
			t.Errorf("%s is %s, want %s", key, got, want)
		}
	}
	forgetful, _ := state.Parse(value(t, `{"v":1,"settings":{"signature":"t","at":"3"}}`))
	v = parse(t, string(v.Plaintext()))
	if merged := sync(t, v, forgetful); !merged.Settings.Fields.Get("feed_rules").Is("r") || !merged.Lists[state.Contacts]["k"].Fields.Get("x").Exists() {
		t.Errorf("fields were lost: %s", merged.Value().Canonical())
	}
}

func TestMarkdownIsSyncedOnceTheStateHasIt(t *testing.T) {
	v := holding(t, `"plain_text":true`)
	if merged := sync(t, v, state.New()); merged.Settings.Fields.Len() > 0 {
		t.Errorf("offered %s", merged.Settings.Fields.Canonical())
	}
	network, _ := state.Parse(value(t, `{"v":1,"settings":{"markdown":true,"notices":{"take":false},"at":"2"}}`))
	if sync(t, v, network).HasNews(network) || v.get(plainTextKey).IsTrue() {
		t.Errorf("it was not taken: %s", v.Plaintext())
	}
	v.set(canon.Bool(true), plainTextKey)
	for range 2 { // the second time it is pending
		if merged := sync(t, v, network); !merged.HasNews(network) || merged.Settings.Fields.Spaced() != `{"markdown": false, "notices": {"take": false}}` {
			t.Errorf("merged to %s", merged.Settings.Fields.Canonical())
		}
	}
}

func TestADamagedPartIsNotTakenForAnEmptyOne(t *testing.T) {
	for _, members := range []string{
		`"subscribed":"g"`, `"subscribed":[1]`, `"contacts":[]`, `"contacts":{"k":"name"}`, `"following":[]`, `"following":{"people":[]}`,
		`"hidden_profiles":{}`, `"sent_copies":[1]`, `"state_seen":[]`, `"state_seen":{"contacts:k":["{",""]}`, `"state_seen":{"settings":1}`,
	} {
		v := holding(t, members)
		key, _, _ := strings.Cut(members, ":")
		if _, err := v.Device(v.Identities()[0], nil, edited); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", members, err)
		}
	}
	for _, plaintext := range []string{``, `[]`, `{"v":1}`, `{"identities":[]}`, `{"identities":{},"groups":[]}`, `{"identities":{"a":{` + seed} {
		if _, err := Parse([]byte(plaintext)); !errors.Is(err, ErrContent) || strings.Contains(err.Error(), "abab") {
			t.Errorf("%s: got %v", plaintext, err)
		}
	}
}

func TestTheCacheDatesReadMarks(t *testing.T) {
	c, _, _ := livedIn(t)
	key, _ := Derive(read(t, c.File), c.Passphrase, plenty)
	if got := fmt.Sprint(key.OpenCache(read(t, c.File+".cache"), plenty)); got != "map[test.open@kz233hcj5glq2m5u:map[<gzld344gifpepxahha6jghm65em3jdnk@unseenet>:2026-12-25T12:20:00Z]]" {
		t.Errorf("got %s", got)
	}
	if got := key.OpenCache(read(t, c.File), plenty); got != nil {
		t.Errorf("another file gives %v", got)
	}
	if got := key.OpenCache(read(t, c.File+".cache"), 1); got != nil {
		t.Errorf("without memory it gives %v", got)
	}

	v := holding(t, `"read_to":{"g":"1"},"read":{"g":["old","b","same","late","expired"]}`)
	cache := Cache{"g": {"skipped": "0", "old": "1", "b": "2", "same": "3", "unread": "3", "late": "4"}}
	if got := v.mark("g", cache); got.To != "2" || !slices.Equal(got.Also, []string{"late", "same"}) {
		t.Errorf("got %v", got)
	}
	// The newest are kept, though their Message-IDs sort first.
	ids := []string{}
	for i := range 70 {
		ids = append(ids, fmt.Sprint(99-i))
		cache["g"][ids[i]] = fmt.Sprintf("5%02d", i)
	}
	v.set(textList(ids), "read", "g")
	for _, cache := range []Cache{cache, nil} {
		if got := v.mark("g", cache).Also; len(got) != state.MaxAlso || got[0] != "30" || got[63] != "93" {
			t.Errorf("got %v", got)
		}
	}
}

func FuzzParse(f *testing.F) {
	_, _, network := livedIn(f)
	for _, c := range vectors(f) {
		v, _ := canon.Parse([]byte(c.Plaintext))
		f.Add(v.Without("groups").Ordered())
	}
	f.Fuzz(func(t *testing.T, plaintext []byte) {
		v, err := Parse(plaintext)
		if err != nil || len(v.Identities()) == 0 || v.Identities()[0].Damaged {
			return
		}
		id := v.Identities()[0]
		if _, err := v.Device(id, nil, edited); err != nil {
			return
		}
		merged := sync(t, v, network)
		v = parse(t, string(v.Plaintext()))
		if got := v.Identities()[0]; got.Name != id.Name || got.Damaged || got.Key.Seed() != id.Key.Seed() {
			t.Fatal("the identity was lost")
		}
		if again := sync(t, v, merged); again.HasNews(merged) {
			t.Fatalf("%s\nbecomes\n%s", merged.Value().Canonical(), again.Value().Canonical())
		}
	})
}

func FuzzParseCache(f *testing.F) {
	f.Add([]byte(`{"groups":{"g":{"articles":{"1":"RGF0ZTogeA0KDQo="}}}}`))
	f.Fuzz(func(t *testing.T, plaintext []byte) {
		for _, dates := range parseCache(plaintext) {
			for id, date := range dates {
				if !strings.HasSuffix(id, "@unseenet>") || !strings.HasSuffix(date, "Z") {
					t.Fatalf("%q is dated %q", id, date)
				}
			}
		}
	})
}
