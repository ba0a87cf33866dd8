package nostrevent

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/article"
)

func signed(t testing.TB) (Secret, Event) {
	t.Helper()
	key, err := NewSecret(strings.NewReader(strings.Repeat("k", 32)))
	if err != nil {
		t.Fatal(err)
	}
	e, err := key.Sign(Event{Kind: KindChat, Content: "one\ntwo", Tags: []Tag{{"h", "g"}}})
	if err != nil {
		t.Fatal(err)
	}
	return key, e
}

func TestKeys(t *testing.T) {
	// The public key of 3 is the first of BIP-340's vectors.
	key := Secret{31: 3}
	if public, _ := ParseNpub(key.Npub()); key.Check() != nil || public != "f9308a019258c31049344f85f89d5229b531c845836f99b08601f113bce036f9" {
		t.Errorf("its public key is %s, %v", public, key.Check())
	}
	for _, bad := range []Secret{{}, Secret(bytes.Repeat([]byte{0xff}, 32))} {
		if bad.Check() == nil {
			t.Errorf("%x passes for a key", bad)
		}
	}
}

func TestCheckProof(t *testing.T) {
	key, e := signed(t)
	good := article.Message{Body: "one\r\ntwo\r\n"}.With("Origin-Network", "nostr").With("Origin-From", key.Npub()).With("Origin-Proof", string(e.JSON()))
	spoilt := func(old, with string) article.Message {
		return good.With("Origin-Proof", strings.Replace(good.Get("Origin-Proof"), old, with, 1))
	}
	for name, c := range map[string]struct {
		m    article.Message
		want Verdict
	}{
		"as imported":       {good, Proven},
		"left out":          {good.Without("Origin-Proof"), NoProof},
		"another network":   {good.With("Origin-Network", "matrix"), NoProof},
		"another text":      {article.Message{Headers: good.Headers, Body: "one\r\ntwo\r\nthree\r\n"}, Altered},
		"another author":    {good.With("Origin-From", Secret{1}.Npub()), Altered},
		"another id":        {spoilt(e.ID, e.PubKey), Altered},
		"another group":     {spoilt(`"g"`, `"x"`), Altered},
		"another signature": {spoilt(e.Sig, e.ID+e.ID), Altered},
		"no event":          {good.With("Origin-Proof", "null"), Altered},
	} {
		if got := CheckProof(c.m); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestInventoryIsWholeOnlyIfItSaysSo(t *testing.T) {
	id := strings.Repeat("ab", 32)
	for message, want := range map[string][]string{"6100000201" + id: {id}, "6100000202" + id: nil, "6105000201" + id + "000001": nil, "62": nil} {
		got, ok := ParseAnswer([]byte(`["NEG-MSG","1","` + message + `"]`))
		if !ok || got.Accepted != (want != nil) || !slices.Equal(got.IDs, want) {
			t.Errorf("%s gives %+v", message, got)
		}
	}
}

// NIP-01: "New NIPs may add new optional (or mandatory) fields".
func TestAnEventMayComeWithMore(t *testing.T) {
	_, e := signed(t)
	for _, form := range []string{`["EVENT","s",{"seen":"here",%s]`, `["EVENT","s",{"ots":{"at":[1]},%s]`, `["EVENT","s",{%s,{"hint":1}]`} {
		if answer, ok := ParseAnswer(fmt.Appendf(nil, form, e.JSON()[1:])); !ok || answer.Label != Found || answer.To != "s" || answer.Event.ID != e.ID || !answer.Event.Valid() {
			t.Errorf("%s gives %+v", form, answer)
		}
	}
}

func FuzzParseAnswer(f *testing.F) {
	_, e := signed(f)
	for _, seed := range []string{`["EVENT","1",` + string(e.JSON()) + `]`, `["OK","a",true,""]`, `["AUTH","x"]`, `["CLOSED","1","no"]`, `["NEG-MSG","1","6100000200"]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		answer, ok := ParseAnswer(text)
		if ok && answer.Label == "" || answer.Event.Valid() && answer.Event.Content != e.Content {
			t.Errorf("got %+v", answer)
		}
	})
}

func FuzzParse(f *testing.F) {
	key, e := signed(f)
	f.Add(e.JSON())
	f.Add([]byte(key.Npub()))
	f.Fuzz(func(t *testing.T, text []byte) {
		if public, ok := ParseNpub(string(text)); ok && Npub(public) != strings.ToLower(string(text)) {
			t.Errorf("%s is written as %s", text, Npub(public))
		}
		m := article.Message{Body: "another text\r\n"}.With("Origin-Network", "nostr").With("Origin-From", key.Npub()).With("Origin-Proof", string(text))
		if CheckProof(m) == Proven {
			t.Errorf("%q proves what was never signed", text)
		}
		if e, err := Parse(text); err == nil {
			if again, err := Parse(e.JSON()); err != nil || !bytes.Equal(again.JSON(), e.JSON()) || again.Valid() != e.Valid() {
				t.Errorf("%s is not read as it was written: %v", e.JSON(), err)
			}
		}
	})
}
