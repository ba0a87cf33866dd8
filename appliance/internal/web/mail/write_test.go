package mailscreens_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/mail"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

// tampered lets a test change what a desk reads from the node.
type tampered struct {
	net.Conn
	change func([]byte) error
}

func (c tampered) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if cut := c.change(p[:n]); cut != nil {
		return 0, cut
	}
	return n, err
}

func tampering(change func([]byte) error) desktest.Options {
	return desktest.Options{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := onntp.Direct(ctx, address)
		return tampered{conn, change}, err
	}}
}

func (s *scene) opened(a *article.Article, by string) article.Message {
	s.Helper()
	inner, sender, err := inbox.Open(a, articletest.Key(by))
	if s.Must(err); *sender != key("ann") || a.Has("From") || a.Has("Subject") || a.Has("Message-Kind") || a.Has("Key-Ripening") || a.Author == key("ann") {
		s.Fatalf("it is from %s, and outside it has %v", sender, a.Headers)
	}
	return inner
}

func TestRFC0044Section6_1TwoEnvelopesOnlyWhereBothEndsCan(t *testing.T) {
	var oldNode atomic.Bool
	s := sceneWith(t, tampering(func(p []byte) error {
		if i := bytes.Index(p, []byte("UNSEENET-SEALEDBOX2")); i >= 0 && oldNode.Load() {
			p[i] = 'X'
		}
		return nil
	}))
	b := s.Open(s.stick)
	for i, c := range []struct {
		offer, want string
		oldNode     bool
	}{{`true`, "sealedbox2", false}, {`true`, "sealedbox", true}, {`false`, "sealedbox", false}, {`"true"`, "sealedbox", false}} {
		to := fmt.Sprint("bo", i)
		s.makeInbox(to, `,"sealedbox2":`+c.offer)
		oldNode.Store(c.oldNode)
		s.send(b, key(to).String(), "Two\r\nlines", "Grüße\r\n.\r\n").Says("Sent.", "Grüße", fp(to))
		a := s.inboxOf(to)[0]
		if inner := s.opened(a, to); a.Get("Encrypted") != c.want || inner.Get("Subject") != "Two lines" || inner.Body != "Grüße\r\n.\r\n" {
			t.Errorf("%+v: %v %v", c, a.Headers, inner)
		}
	}
	if s.leave(b); s.stick.Look("sent").Len() != 4 || s.stick.Look("sent_copies").Len() != 1 {
		t.Errorf("the vault has %s", s.stick.Look().Spaced())
	}
}

func TestRFC0044Section6_2AnotherDeviceFindsTheCopies(t *testing.T) {
	s := newScene(t)
	s.makeInbox("bo", `,"sealedbox2":true`)
	b := s.Open(s.stick)
	s.submit(b, s.send(b, fp("bo"), "Supper", "Come at six."), "text", "or seven")
	s.Wait(2 * time.Hour)
	s.leave(b)
	other := s.Stick(desktest.Identity("ann"))
	s.leave(s.Open(other))
	s.pass(100 * day)
	s.talk(s.Open(other), "No name").Says("Supper", "Come at six.", "or seven", fp("bo"))
}

func TestRFC0029Section6AnAbsentAndAnExpiredInboxGetTheSameWords(t *testing.T) {
	s := newScene(t)
	s.makeInbox("expired", fmt.Sprintf(`,"expires":%q`, manifest.FormatExpires(s.Now().Add(day))))
	s.makeInbox("removed", "")
	s.Post(articletest.Control(t, articletest.Key("removed"), mail.InboxOf(key("removed")), s.Now(), "rmgroup", ""))
	s.Post(articletest.Manifest(t, articletest.Key("bo"), "open.group", s.Now(), ""))
	s.Wait(2 * day)
	b := s.Open(s.stick)
	for _, to := range []string{fp("absent"), fp("expired"), fp("removed"), "open.group@" + fp("bo")} {
		p := s.send(b, to, "Hello", "my words")
		if said := s.match(p, `role="alert">(.*?)<`); !strings.EqualFold(said, mail.ErrNoInbox.Error()+".") || strings.Contains(p.HTML, "expire") {
			t.Errorf("%s: %s", to, said)
		}
	}
}

func TestRFC0009Section2_5AReplyGoesToTheReplyInboxAndNamesThePost(t *testing.T) {
	s := newScene(t)
	s.makeInbox("bo", "")
	s.makeInbox("cy", "")
	first := s.write("bo", "Will you come?\n-- \nBo")
	s.write("di", "Tell Cy", "Reply-Inbox: "+mail.InboxOf(key("cy")))
	b := s.Open(s.stick)
	reply := func(to string) desktest.Page { return b.Get(s.match(s.talk(b, to), `href="([^"]*)">Reply<`)) }
	reply("di").Says(mail.InboxOf(key("cy")), "nothing shows that it is the writer's own")
	if s.match(s.talk(b, "di"), `name="to" value="(.*?)"`) != mail.InboxOf(key("di")) {
		t.Error("a chat line would go to a third person unseen")
	}
	for _, unmarked := range []string{"", "on"} {
		form := reply("bo").Says("Re: Hello", "> Will you come?", mail.InboxOf(key("bo"))).Lacks("&gt; Bo", "nothing shows")
		s.submit(b, form, "to", fp("bo"), "subject", "Re: Hello", "text", "Yes", "unmarked", unmarked).Says("Sent.")
	}
	marked, hidden := s.inboxOf("bo")[0], s.inboxOf("bo")[1]
	if marked.Get("References") != first.ID.String() || hidden.Has("References") || s.opened(hidden, "bo").Get("References") != first.ID.String() {
		t.Errorf("%v\n%v", marked.Headers, hidden.Headers)
	}
}

func TestARefusedFormKeepsItsWords(t *testing.T) {
	s := newScene(t, contact("bo", "Brother"))
	s.makeInbox("bo", "")
	b := s.Open(s.stick)
	b.Get("/me/mail/new?to="+url.QueryEscape(key("bo").String())).Says("Brother", fp("bo"))
	s.send(b, "Sister", "Hello", "my words").Says("no contact of that name", "Sister", "my words")
	s.send(b, "Brother", "", "my words").Says("needs a subject", "my words") // UN-RFC 0028 section 3.3
	s.send(b, "Brother", "Hello", " \r\n").Says("Write something", "Hello")
	s.send(b, "Brother", strings.Repeat("ø", 201), "my words").Says("at most 200", "my words")
	s.send(b, "Brother", "Hello", strings.Repeat("x", 40_000)).Says("send it in parts", strings.Repeat("x", 40_000))
	s.Doubt.Store(true)
	b.Get(s.match(s.send(b, "Brother", "Hello", "my words").Says("clock"), `href="([^"]*)">Go back`)).Says("my words")
	if s.Doubt.Store(false); len(s.inboxOf("bo")) > 0 {
		t.Error("one was sent")
	}
	s.send(b, "Brother", strings.Repeat("😀", 200), strings.Repeat("x", 39_998)).Says("Sent.")
}

func TestADraftOutlivesARefusalAndAPulledStick(t *testing.T) {
	s := newScene(t)
	b := s.Open(s.stick)
	s.send(b, fp("bo"), "Refused", "my words").Says("no inbox")
	s.stick.Pull()
	s.makeInbox("bo", "")
	b = s.Open(s.stick)
	draft := func() desktest.Page { return b.Get(s.match(b.Get("/me/mail"), `href="([^"]*draft=[^"]*)"`)) }
	s.submit(b, draft().Says("Refused", "my words"), "to", fp("bo"), "subject", "Refused", "text", "better words").Says("Sent.")
	b.Get("/me/mail").Lacks("Draft, not sent")
	s.submit(b, b.Get("/me/mail/new"), "to", "whom?", "text", "half a thought", "do", "keep").Says("The draft is on your stick")
	s.submit(b, draft().Says("whom?", "half a thought"), "do", "discard").Lacks("Draft, not sent")
}

func TestAFormIsSentOnce(t *testing.T) {
	s := newScene(t)
	s.makeInbox("bo", "")
	b := s.Open(s.stick)
	form := b.Get("/me/mail/new")
	send := func(text string) desktest.Page {
		return s.submit(b, form, "to", fp("bo"), "subject", "Hello", "text", text)
	}
	send("once")
	send("once")
	s.leave(b)
	b = s.Open(s.stick)
	if send("once").Says("sent already"); len(s.inboxOf("bo")) != 1 {
		t.Fatal("it was sent again")
	}
	if send("other words, after Back").Says("Sent."); len(s.inboxOf("bo")) != 2 {
		t.Error("another letter was taken for the same")
	}
}

func TestAPostWhoseAnswerWasLostIsNotSentAgain(t *testing.T) {
	var cut, down atomic.Bool
	s := sceneWith(t, tampering(func(p []byte) error {
		if bytes.HasPrefix(p, []byte("240 ")) && cut.Swap(false) || down.Load() {
			down.Store(true)
			return net.ErrClosed
		}
		return nil
	}))
	s.makeInbox("bo", "")
	b := s.Open(s.stick)
	cut.Store(true)
	form := b.Get(s.match(s.send(b, fp("bo"), "Hello", "once"), `href="([^"]*)">Go back`))
	down.Store(false)
	s.submit(b, form, "to", fp("bo"), "subject", "Hello", "text", "once").Says("Sent.")
	cut.Store(true)
	s.send(b, fp("bo"), "Hello", "and pulled").Says("Go back")
	s.stick.Pull()
	down.Store(false)
	if s.Open(s.stick).Get("/me/mail").Says("You wrote", "and pulled").Lacks("Draft"); len(s.inboxOf("bo")) != 2 {
		t.Errorf("%d were posted", len(s.inboxOf("bo")))
	}
}

func TestRFC0029Section11APrivatePostLinksNoIdentitiesUnasked(t *testing.T) {
	s := newScene(t)
	s.makeInbox("bo", "")
	s.stick = s.Stick(desktest.Identity("ann") + "," + desktest.Identity("work"))
	s.write("bo", "for Ann")
	s.leave(s.Open(s.stick))
	s.Wait(2 * time.Hour)
	before := s.Served(articletest.Key("ann"), "state").Serial

	b := s.Open(s.stick)
	const warning = "“work” published since"
	b.Desk.Choose("work")
	s.send(b, fp("bo"), "Hello", "from work").Says("Sent.").Lacks(warning)
	b.Desk.Choose("ann")
	b.Get("/me/mail/new").Says(warning)
	s.talk(b, "bo").Says(warning)
	s.Must(b.Desk.Change(func(v *vault.Vault) error {
		return v.KeepSent(vault.Private{ID: article.ID{1}, Inbox: mail.InboxOf(key("bo")), Date: s.Now(), Findable: true})
	}))
	if b.Eject().Says("would link it to “work”"); s.Served(articletest.Key("ann"), "state").Serial != before {
		t.Error("Ann's state went out beside the other's post")
	}
}

func TestAFormFromBeforeAnotherIdentityPublishedIsWarnedOfFirst(t *testing.T) {
	s := newScene(t)
	s.makeInbox("bo", "")
	s.stick = s.Stick(desktest.Identity("ann") + "," + desktest.Identity("work"))
	s.leave(s.Open(s.stick))
	b := s.Open(s.stick)
	b.Desk.Choose("ann")
	form := b.Get("/me/mail/new").Lacks("could guess")
	b.Desk.Choose("work")
	s.send(b, fp("bo"), "Hello", "from work").Says("Sent.")
	words := []string{"to", fp("bo"), "subject", "Hello", "text", "from Ann"}
	form = s.submit(b, form, words...).Says("Nothing was sent", "If “ann” does too", "from Ann")
	if b.Settle(); len(s.inboxOf("bo")) != 1 {
		t.Fatal("it went out without the warning")
	}
	s.submit(b, form, words...).Says("Sent.")
}
