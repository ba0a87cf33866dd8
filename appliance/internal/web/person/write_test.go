package person_test

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
)

// posts gives a group's articles, less its control articles.
func (s scene) posts(group string) (all []*article.Article) {
	s.Helper()
	c := s.Client()
	held, err := c.Group(group)
	s.Must(err)
	for n := held.Low; n <= held.High; n++ {
		if raw, err := c.Article(fmt.Sprint(n)); err == nil {
			a, err := article.Read(raw)
			if s.Must(err); len(a.Control()) == 0 {
				all = append(all, a)
			}
		}
	}
	return all
}

func (s scene) onlyPost(group string) *article.Article {
	s.Helper()
	all := s.posts(group)
	if len(all) != 1 {
		s.Fatalf("the group has %d posts", len(all))
	}
	return all[0]
}

func TestAPostIsSentOnceAsTheIdentityOfItsFormAndWithdrawn(t *testing.T) {
	s := start(t, desktest.Options{})
	group := s.found("alt.dear", `"min_pow":11`)
	stick := s.Stick(desktest.Identity("ann") + "," + desktest.Identity("cy", `"signature":"{name} at {fp}"`))
	b := s.Open(stick)
	b.Desk.Choose("cy")
	page := s.press(b, b.Get(path(group)).Says("As “cy”"), "Write a post").Says("cy at ")
	b.Desk.Choose("ann")
	b.Post("/me/read/write", form(page, "subject", " ", "text", "kept </textarea>")...).Says("A post needs a subject", "kept </textarea>").Lacks("kept </textarea>")
	b.Post("/me/read/write", form(page, "subject", "Long", "text", strings.Repeat("x", 70000))...).Says("send it in parts", "xxxx")
	fields := form(page, "subject", "Roses\r\nControl: rmgroup", "text", "Red\r\n.\r\nones", "signed", "on")
	b.Post("/me/read/write", fields...)
	finish(b, b.Post("/me/read/write", fields...))
	s.Wait(time.Hour)
	finish(b, b.Post("/me/read/write", fields...)).Says("It is posted.", "Roses", "As “ann”").Lacks("1 new")

	a := s.onlyPost(group)
	if want := "Red\r\n.\r\nones\r\n-- \r\ncy at " + key("cy").Public().Fingerprint()[:4] + "\r\n"; a.Author != key("cy").Public() || a.Body != want ||
		a.Paid() < 11 || a.Get("Subject") != "Roses Control: rmgroup" || a.Get("From") != "cy" || a.MediaType() != "text/markdown" {
		t.Errorf("it posted\n%s", a.Raw)
	}
	s.is(stick.Look("mine"), fmt.Sprintf("[%q]", a.ID))
	b.Get("/me/you/drafts").Says("has been sent")

	theirs := s.say("bob", s.group, "his")
	b.Post("/me/read/withdraw", "group", s.group, "post", theirs.ID.String()).Says("a post of your own")
	page = s.press(b, b.Get(thread(a)), "Withdraw").Says("may keep it")
	finish(b, b.Post("/me/read/withdraw", form(page)...)).Says("It is withdrawn.").Lacks("Roses")
	if len(s.posts(group)) != 0 {
		t.Error("the node still has it")
	}
}

func TestAFormThatIsSentAgainWithOtherTextIsAnotherPost(t *testing.T) {
	s := start(t, desktest.Options{})
	chat := s.found("alt.chat", `"view":"chat","kinds":["chat"]`)
	b := s.Open(s.ann(`"plain_text":true`))
	page := s.press(b, b.Get(path(chat)).Lacks("Write a post"), "Say something").Lacks("Subject")
	for _, text := range []string{"one", "two", "two"} {
		finish(b, b.Post("/me/read/write", form(page, "text", text, "signed", "on")...))
		s.Wait(10 * time.Minute)
	}
	all := s.posts(chat)
	if a := all[len(all)-1]; len(all) != 2 || a.Body != "two\r\n" || a.Get("Message-Kind") != "chat" || a.Get("Subject") != "" || a.MediaType() != "text/plain" {
		t.Errorf("%d lines, the last\n%s", len(all), a.Raw)
	}
}

func TestAFormFromAnotherUnlockingIsShownAgainAndNotSent(t *testing.T) {
	s := start(t, desktest.Options{})
	stick := s.ann()
	var fields []string
	s.sitting(stick, func(b *desktest.Browser) {
		fields = form(s.press(b, b.Get(path(s.group)), "Write a post"), "subject", "Once", "text", "my words")
		finish(b, b.Post("/me/read/write", fields...))
	})
	var again desktest.Page
	s.sitting(stick, func(b *desktest.Browser) {
		again = b.Post("/me/read/write", fields...).Says("may have been sent already", "my words")
		b.Settle()
		s.onlyPost(s.group)
		finish(b, b.Post("/me/read/write", form(again, "subject", "Once", "text", "my words")...)).Says("It is posted.")
	})
}

func TestAReplyJoinsItsThreadAndAuthorsAreNamedOrIgnored(t *testing.T) {
	s := start(t, desktest.Options{})
	roses := s.say("bob", s.group, "red", "Subject: Roses", "From: Robert")
	s.say("eve", s.group, "buy pills", "References: "+roses.ID.String())
	b := s.Open(s.ann())
	page := s.press(b, b.Get(thread(roses)).Says("buy pills"), "Reply").Says(`value="Re: Roses"`, "red")
	page = finish(b, b.Post("/me/read/write", form(page, "subject", "Re: Roses", "text", "and white")...)).Says("Robert", "and white", ">You<")
	if a := s.posts(s.group)[2]; page.Path != b.Get(thread(a)).Path || a.Get("References") != roses.ID.String() || a.Body != "and white\r\n" {
		t.Errorf("it posted\n%s", a.Raw)
	}
	s.press(b, b.Get(thread(roses)), "Author").Says(`value="Robert"`, "what they call themselves")
	b.Post("/me/you/person", "key", keyText("bob"), "list", "contacts", "on", "1", "name", "Uncle")
	b.Post("/me/you/person", "key", keyText("bob"), "list", "hidden", "on", "1")
	b.Post("/me/you/person", "key", keyText("eve"), "list", "ignored", "on", "1")
	b.Get(thread(roses)).Says("Uncle", "Known to you").Lacks("Robert", "buy pills")
}

func TestOnlyWhatAGroupTakesIsOffered(t *testing.T) {
	s := start(t, desktest.Options{})
	b := s.Open(s.ann())
	for fields, mayReply := range map[string]bool{
		`"type":"channel"`: false, `"type":"channel","comments":"open"`: true, fmt.Sprintf(`"banned":[{"key":%q}]`, keyText("ann")): false,
	} {
		group := s.found(fmt.Sprint("alt.g", len(fields)), fields)
		b.Get(path(group)).Lacks("Write a post", "Say something")
		if page := b.Get("/me/read/write?group=" + url.QueryEscape(group)); page.Status != 422 {
			t.Errorf("%s gives a form", fields)
		}
		if page := b.Get(thread(s.say("bob", group, "news"))); strings.Contains(page.HTML, ">Reply<") != mayReply {
			t.Errorf("%s gives\n%s", fields, page.HTML)
		}
	}
}

func TestAPortalIsAcceptedBeforeAPost(t *testing.T) {
	s := start(t, desktest.Options{})
	group := s.found("alt.out", fmt.Sprintf(`"portals":[{"network":"nostr","gateway":%q}]`, keyText("gate")))
	b := s.Open(s.ann())
	fields := form(s.press(b, b.Get(path(group)), "Write a post"), "subject", "Hi", "text", "out there")
	b.Post("/me/read/write", fields...).Says("tick the box", "out there")
	finish(b, b.Post("/me/read/write", append(fields, "outside", "nostr")...))
	s.onlyPost(group)
}

func TestARefusedDraftStaysOnTheStickAndIsSubmittedLater(t *testing.T) {
	s := start(t, desktest.Options{})
	group, stick := s.found("alt.strict", `"type":"moderated","min_pow":9`), s.ann()
	b := s.Open(stick)
	page := s.press(b, b.Get(path(group)), "Write a post").Says("moderators first")
	page = finish(b, b.Post("/me/read/write", form(page, "subject", "Plea", "text", "a long thought")...)).Says("has an inbox", "kept as a draft")
	s.press(b, page, "Go back").Says("a long thought")
	stick.Pull()

	s.Wait(48 * time.Hour)
	box := s.found("inbox", `"type":"inbox"`)
	b = s.Open(stick)
	page = s.press(b, s.press(b, b.Get("/me/read/"), "Unsent drafts"), "Plea").Says("a long thought")
	finish(b, b.Post("/me/read/write", form(page, "subject", "Plea", "text", "a long thought")...)).Says("sent to the moderators")
	inner, sender, err := inbox.Open(s.onlyPost(box), key("bob"))
	s.Must(err)
	a, err := article.Read([]byte(inner.Body))
	if s.Must(err); inner.MediaType() != "message/unseenet" || *sender != a.Author || a.Group != group || a.Paid() < 9 || !a.Date.Equal(s.Now()) {
		t.Errorf("it submitted\n%s", a.Raw)
	}
	s.is(stick.Look("box_drafts"), `{}`)
}

// deaf loses the node's answer to a post.
type deaf struct {
	net.Conn
	on *atomic.Bool
}

func (c deaf) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.on.Load() && (strings.HasPrefix(string(p[:n]), "240 ") || strings.HasPrefix(string(p[:n]), "441 duplicate")) {
		return 0, net.ErrClosed
	}
	return n, err
}

func TestAPostWhoseAnswerWasLostIsNotMadeTwice(t *testing.T) {
	var lose, away atomic.Bool
	s := start(t, desktest.Options{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		c, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		} else if away.CompareAndSwap(true, false) {
			c.Close()
		}
		return deaf{c, &lose}, nil
	}})
	b := s.Open(s.ann())
	for i, later := range []time.Duration{10 * time.Minute, 5 * time.Hour} {
		group := s.found(fmt.Sprint("alt.g", i), "")
		fields := form(s.press(b, b.Get(path(group)), "Write a post"), "subject", "Once", "text", "only", "signed", "on")
		lose.Store(true)
		finish(b, b.Post("/me/read/write", fields...)).Says("kept as a draft")
		lose.Store(false)
		s.Wait(later)
		b.Post("/me/you/settings", "identity", "ann", "signature", later.String()) // which makes it another article
		hold := make(chan struct{})
		_, err := b.Desk.Queue(desk.Work{Do: func(context.Context) error { <-hold; away.Store(true); return nil }})
		s.Must(err)
		page := b.Post("/me/read/write", fields...)
		close(hold)
		finish(b, page).Says("whether the last try arrived")
		finish(b, b.Post("/me/read/write", fields...)).Says("It is posted.")
		s.onlyPost(group)
	}
}

func TestADraftOutlivesThePostThatItAnswersUntilItIsDiscarded(t *testing.T) {
	s := start(t, desktest.Options{})
	roses := s.say("bob", s.group, "red")
	b := s.Open(s.ann())
	fields := form(s.press(b, b.Get(thread(roses)), "Reply"), "subject", "Re", "text", "my answer")
	s.Doubt.Store(true)
	page := finish(b, b.Post("/me/read/write", fields...)).Says("kept as a draft")
	s.Doubt.Store(false)
	s.Post(articletest.Control(t, key("bob"), s.group, s.Now(), "cancel "+roses.ID.String(), ""))
	s.press(b, page, "Go back").Says("no longer here", "my answer")
	b.Post("/me/you/drafts", fields...).Says("discarded", "has been sent")
}
