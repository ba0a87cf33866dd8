package inbox_test

import (
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vectors"
)

type samples struct {
	Seeds map[string]vectors.Hex `json:"seeds_hex"`
	Cases []struct {
		File, Inner string
		OpenedBy    map[string]string `json:"opened_by"`
		Sender      *keys.Public      `json:"sender_key"`
	}
}

func TestVectors(t *testing.T) {
	s := vectors.Load[samples](t, "inbox.json")
	verdicts := map[string]error{"opens": nil, "does-not-open": keys.ErrSealed, "bad-sender-signature": inbox.ErrSender}
	for _, c := range s.Cases {
		a, err := article.Read(vectors.File(t, c.File))
		if err != nil {
			t.Fatal(c.File, err)
		}
		for who, verdict := range c.OpenedBy {
			inner, sender, err := inbox.Open(a, keys.FromSeed([32]byte(s.Seeds[who])))
			if !errors.Is(err, verdicts[verdict]) {
				t.Errorf("%s for the %s: %v, want %s", c.File, who, err, verdict)
			}
			if text, _ := inner.Bytes(); err == nil && (string(text) != c.Inner || (sender == nil) != (c.Sender == nil) || sender != nil && *sender != *c.Sender) {
				t.Errorf("%s holds %q from %v", c.File, text, sender)
			}
		}
	}
}

func seal(t testing.TB, form inbox.Form, sender *keys.Private, keepCopy bool) *article.Article {
	owner := articletest.Key("owner").Public()
	draft, oneTime, err := inbox.Letter{
		Inbox: manifest.GroupID("inbox", owner), To: owner, Form: form, Sender: sender, KeepCopy: keepCopy,
		Inner: article.Message{Body: "hello\n"}.With("From", "A").With("Subject", "private"),
	}.Seal(rand.Reader, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return articletest.Sign(t, oneTime, draft)
}

func TestSeal(t *testing.T) {
	owner, sender := articletest.Key("owner"), articletest.Key("sender")
	plain, copied, uncopied := seal(t, inbox.OneEnvelope, &sender, true), seal(t, inbox.TwoEnvelopes, &sender, true), seal(t, inbox.TwoEnvelopes, &sender, false)
	for _, a := range []*article.Article{plain, copied, uncopied} {
		if inner, from, err := inbox.Open(a, owner); err != nil || inner.Body != "hello\r\n" || *from != sender.Public() || a.Author == *from {
			t.Errorf("%+v from %v: %v", inner, from, err)
		}
		if _, _, err := inbox.Open(a, sender); (err == nil) != (a == copied) {
			t.Errorf("the sender's copy: %v", err)
		}
	}
	if len(copied.Body) != len(uncopied.Body) || copied.Author == uncopied.Author {
		t.Error("the outside shows whether a copy was kept, or who wrote")
	}
	if _, from, err := inbox.Open(seal(t, inbox.TwoEnvelopes, nil, true), owner); err != nil || from != nil {
		t.Errorf("an anonymous letter is from %v: %v", from, err)
	}
	if _, _, err := (inbox.Letter{Inbox: plain.Group, To: sender.Public(), Form: inbox.OneEnvelope}).Seal(rand.Reader, time.Now()); err == nil {
		t.Error("sealed to a key that does not own the inbox")
	}
}

func FuzzOpen(f *testing.F) {
	a := seal(f, inbox.TwoEnvelopes, nil, false)
	f.Add(a.Body, true)
	f.Add(seal(f, inbox.OneEnvelope, nil, false).Body, false)
	f.Fuzz(func(t *testing.T, body string, two bool) {
		changed := *a
		if changed.Body = body; !two {
			changed.Message = changed.With("Encrypted", string(inbox.OneEnvelope))
		}
		if inner, _, err := inbox.Open(&changed, articletest.Key("owner")); err == nil && inner.Body != "hello\r\n" {
			t.Fatalf("opened to %q", inner.Body)
		}
	})
}
