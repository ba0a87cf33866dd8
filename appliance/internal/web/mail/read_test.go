package mailscreens_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/mail"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
)

const chat = "Message-Kind: chat"

func TestPostsAndChatLinesAreOneConversation(t *testing.T) {
	s := newScene(t, contact("bo", "Brother"))
	s.write("bo", "Come at **six** <script>x</script>", "Content-Type: text/markdown", "Subject: <b>Supper</b>")
	two := s.letter("bo", "or seven", chat, "Subject: never shown")
	two.Form = inbox.TwoEnvelopes
	s.deliver(two)
	s.write("cy", "binary", "Content-Type: application/x-unseenet-profile", "From: @brother")
	b := s.Open(s.stick)
	b.Get("/me/").Says("3 private posts came")
	b.Get("/me/mail").Says("Brother", fp("bo"), "2 new", fp("cy"), "the box cannot show it").Lacks("@brother", "binary")
	p := s.talk(b, "Brother").Says("<strong>six</strong>", "<b>Supper</b>", "Chat", "New").Lacks("<script>x", "<b>Supper", "never shown")
	if strings.Index(p.HTML, "six") > strings.Index(p.HTML, "or seven") || strings.Contains(p.Path, fp("bo")) {
		t.Errorf("they are out of order, or %s tells who it is", p.Path)
	}
	s.leave(b)
	b = s.Open(s.stick)
	b.Get("/me/").Lacks("came")
	b.Get("/me/mail").Says("1 new").Lacks("2 new")
	b.Get(p.Path).Says("That is not here")
}

func TestRFC0009Section2_3OnlyAProvenSenderIsShown(t *testing.T) {
	s := newScene(t, contact("bo", "Brother"))
	s.write("", "who am I", "From: Your bank")

	// Bo's own words and signature, in an article under another one-time key.
	draft, _, err := s.letter("bo", "lifted").Seal(rand.Reader, s.Now())
	s.Must(err)
	s.Post(articletest.Sign(t, articletest.Key("thief"), draft))

	forged, err := s.letter("", "forged", "Sender-Key: "+key("bo").String()).Inner.Bytes()
	s.Must(err)
	box, err := key("ann").Seal(rand.Reader, forged)
	s.Must(err)
	for _, draft.Body = range []string{keys.B64(box), keys.B64(make([]byte, 200))} {
		s.Post(articletest.Sign(t, articletest.Key("thief"), draft))
	}
	s.pass(0)
	b := s.Open(s.stick)
	b.Get("/me/mail").Says("Anonymous", "who am I").Lacks("Your bank", "Brother", fp("bo"), "lifted", "forged")
	s.talk(b, "Anonymous").Says("Nobody signed these").Lacks("Your bank", ">Reply<", "A chat line")
	if s.held() != 0 {
		t.Error("what does not open stays with the keeper")
	}
}

func TestRFC0044Section4_2IgnoredKeysAndClosedChatsAreSetAside(t *testing.T) {
	s := newScene(t, fmt.Sprintf(`"ignored":{%q:{"label":""}},"closed_chats":{%q:"2027-01-01T12:30:00Z",%q:"2027-01-01T12:30:00Z"}`, key("spam"), key("bo"), key("cy")))
	s.write("spam", "buy now")
	s.write("bo", "old line", chat)
	s.write("cy", "a post is no chat line")
	s.Wait(time.Hour)
	b := s.Open(s.stick)
	b.Get("/me/").Says("2 private posts came")
	b.Get("/me/mail").Says("a post is no chat line", "Set aside: 2").Lacks(fp("spam"), fp("bo"))
	b.Get("/me/mail?aside").Says(fp("spam"), "Ignored", fp("bo"), "Chat closed").Lacks("buy now")
	s.write("bo", "new line", chat)
	s.write("spam", "buy more")
	s.refresh(b).Says("new line", "Set aside: 1").Lacks("buy now", "buy more")
	s.talk(b, "bo").Says("old line")
}

func TestRFC0025Section3_5UnripeStrangersAreSetAsideIfThePersonAsks(t *testing.T) {
	s := newScene(t, contact("bo", "Brother"), `"private_min_ripe":0`)
	s.write("bo", "from a contact")
	s.write("cy", "from a stranger")
	b := s.Open(s.stick)
	b.Get("/me/mail").Says("from a contact").Lacks("from a stranger")
	b.Get("/me/mail?aside").Says(fp("cy"), "not ripe enough")
}

func TestLongConversationsComeInPagesAndStayRead(t *testing.T) {
	s := newScene(t)
	for i := range 25 {
		s.write("bo", fmt.Sprintf("line %02d", i), chat)
	}
	s.pass(200 * day)
	s.write("bo", "the latest", chat)
	b := s.Open(s.stick)
	p := s.talk(b, "bo").Says("the latest")
	b.Get("/me/mail").Says("6 new")
	older := b.Get(s.match(p, `href="([^"]*)">Older`)).Says("Newer").Lacks("the latest")
	for i := range 25 {
		if line := fmt.Sprintf("line %02d", i); strings.Contains(p.HTML, line) == strings.Contains(older.HTML, line) {
			t.Errorf("%s is on both pages, or on none", line)
		}
	}
	b.Get(p.Path + "?page=-7").Says("the latest").Lacks(">New<")
	s.leave(b)
	if marks := s.stick.Look("read", mail.InboxOf(key("ann"))); marks.Len() > 7 {
		t.Errorf("old marks pile up: %d", marks.Len())
	}
}

func TestWhatIsDeletedDoesNotComeBack(t *testing.T) {
	s := newScene(t, contact("bo", "Brother"))
	s.makeInbox("bo", `,"sealedbox2":true`)
	s.write("bo", "first of his")
	s.write("bo", "second of his")
	s.write("cy", "from a stranger")
	s.write("", "from nobody")
	b := s.Open(s.stick)
	p := s.send(b, "brother", "Mine", "my own words")
	question := b.Get(s.match(p, `href="([^"]*)">Delete<`)).Says("Delete 1 private post?", "cannot be undone")
	p = s.submit(b, question).Says("Deleted", "second of his").Lacks("first of his")

	question = b.Get(s.match(p, `href="([^"]*)">Delete the whole`)).Says("Delete 2 private posts?")
	s.write("bo", "came meanwhile")
	s.refresh(b)
	s.submit(b, question).Says("came meanwhile").Lacks("second of his", "my own words")
	s.submit(b, b.Get("/me/mail/delete/strangers").Says("Delete 2")).Says("Brother").Lacks("stranger<", "nobody")
	s.leave(b)

	b = s.Open(s.stick)
	b.Get("/me/mail").Lacks("from a stranger", "from nobody")
	s.talk(b, "Brother").Says("came meanwhile").Lacks("of his", "my own words")
	if len(s.files()) != 1 || s.stick.Look("sent").Len() != 0 {
		t.Errorf("%q and %d copies are left", s.files(), s.stick.Look("sent").Len())
	}
}

func TestRFC0004Section7_1OnlyItsSenderOrTheOwnerWithdrawsAPost(t *testing.T) {
	s := newScene(t)
	cancel := func(by keys.Private, a *article.Article) {
		s.Post(articletest.Control(t, by, a.Group, s.Now(), "cancel "+a.ID.String(), ""))
	}
	byItself, oneTime := s.deliver(s.letter("bo", "withdrawn by Bo"))
	byOwner := s.write("bo", "withdrawn by Ann")
	draft, signer, err := s.letter("bo", "it stays").Seal(rand.Reader, s.Now())
	s.Must(err)
	stays := articletest.Sign(t, signer, draft)
	cancel(articletest.Key("cy"), stays) // which a node takes while it lacks the post
	s.Post(stays)
	b := s.Open(s.stick)
	s.talk(b, "bo").Says("withdrawn by Bo", "withdrawn by Ann")
	s.leave(b)
	cancel(oneTime, byItself)
	cancel(articletest.Key("ann"), byOwner)
	s.talk(s.Open(s.stick), "bo").Says("it stays").Lacks("withdrawn")
}
