package person_test

import (
	"fmt"
	"net/url"
	"testing"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed/gatewayedtest"
	"unseenet-box/internal/inbox"
)

func TestRFC0023Section8AnImportOnlyGroupOffersNoPosting(t *testing.T) {
	s := start(t, desktest.Options{})
	group := s.found("nostr.plums", gatewayedtest.Fields("import", "gate"))
	b := s.Open(s.ann())
	b.Get(path(group)).Lacks("Write a post", "Say something")
	b.Get(thread(s.say("gate", group, "news"))).Lacks("Reply")
	b.Get("/me/read/write?group=" + url.QueryEscape(group)).Says("only brings messages in")
}

func TestRFC0023Section5_1APostLeavesTorAfterTheWarningAndThroughTheGateways(t *testing.T) {
	s := start(t, desktest.Options{})
	inboxes := map[string]string{}
	for _, name := range []string{"bob", "one", "two"} {
		m := articletest.Manifest(s, key(name), "inbox", s.Now(), `"type":"inbox"`)
		s.Post(m)
		inboxes[name] = m.Group
	}
	fields := gatewayedtest.Fields("both", "one", "two")
	everyone, named := s.found("nostr.plums", fields), s.found("nostr.pears", fields+fmt.Sprintf(`,"submissions":%q`, inboxes["one"]))
	b := s.Open(s.ann())
	for _, group := range []string{everyone, named} {
		page := s.press(b, b.Get(path(group)), "Write a post").Says("leaves Tor", "kept for years", "fingerprint and the text", "operator, not you")
		typed := form(page, "subject", "Hi", "text", "out there")
		b.Post("/me/read/write", typed...).Says("tick the box", "out there")
		finish(b, b.Post("/me/read/write", append(typed, "outside", "nostr")...)).Says("sent to the group")
	}
	for name, want := range map[string][]string{"bob": nil, "one": {everyone, named}, "two": {everyone}} {
		var got []string
		for _, letter := range s.posts(inboxes[name]) {
			inner, _, err := inbox.Open(letter, key(name))
			s.Must(err)
			a, err := article.Read([]byte(inner.Body))
			s.Must(err)
			got = append(got, a.Group)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s got submissions for %q", name, got)
		}
	}
}
