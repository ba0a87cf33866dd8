package person_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/state"
)

func TestEachListOfPeopleIsChangedAndReachesAnotherDevice(t *testing.T) {
	s := start(t, desktest.Options{})
	first, second, bob := s.ann(), s.ann(), keyText("bob")
	lists := []string{"contacts", "ignored", "hidden", "closed_chats"}
	s.sitting(first, func(b *desktest.Browser) {
		b.Post("/me/you/people", "key", "bob").Says("That is no key", `value="bob"`)
		b.Post("/me/you/people", "key", " "+strings.ToUpper(bob)+"\n").Says("Add as contact", "/me/mail/new?to=ed25519%3A")
		b.Post("/me/you/person", "key", bob, "list", "contacts", "on", "1", "name", " ").Says("Give a name")
		b.Post("/me/you/person", "key", keyText("ann"), "list", "ignored", "on", "1").Says("somebody else's")
		for _, list := range lists {
			b.Post("/me/you/person", "key", bob, "list", list, "on", "1", "name", "<b>Bob\r\næ").Says("Changed.")
		}
	})
	s.is(s.network("contacts", bob), `{"at":…,"name":"<b>Bob æ"}`)
	s.is(s.network("ignored", bob), `{"at":…,"label":"<b>Bob æ"}`)
	s.is(s.network("hidden", bob), `{"at":…}`)
	s.is(s.network("closed_chats", bob), `{"at":…,"since":"`+state.Time(s.Now())+`"}`)

	s.sitting(second, func(b *desktest.Browser) {
		if page := b.Get("/me/you/people").Lacks("<b>Bob"); strings.Count(page.HTML, "Bob æ") != len(lists) {
			t.Errorf("not in every list:\n%s", page.HTML)
		}
		b.Get(personPath("bob")).Says("A contact", "Stop ignoring", "Show profile", "Open chat")
		for _, list := range lists {
			b.Post("/me/you/person", "key", bob, "list", list)
		}
	})
	for _, list := range lists {
		s.is(s.network(list, bob), `{"at":…,"removed":true}`)
	}
	s.Open(first).Get("/me/you/people").Lacks("Bob æ")
}

func TestFollowingAPersonFollowsTheirFeedsBySection61(t *testing.T) {
	s := start(t, desktest.Options{})
	const isFeed = `"type":"channel","view":"feed"`
	feed, news, bob := s.found("feed", isFeed), s.found("alt.news", isFeed), keyText("bob")
	strangers := articletest.Manifest(t, key("eve"), "alt.eve", s.Now(), isFeed)
	s.Post(strangers)
	s.found("profile", fmt.Sprintf(`"type":"channel","profile":{"v":1,"feeds":[%q,%q,%q]}`, news, strangers.Group, s.group))
	s.say("bob", feed, "My first entry")
	stick := s.ann()
	follow := func(b *desktest.Browser) desktest.Page {
		return finish(b, b.Post("/me/you/person", "key", bob, "list", "following", "on", "1"))
	}
	s.sitting(stick, func(b *desktest.Browser) {
		follow(b).Says("You follow them.", "alt.news").Lacks("alt.eve", "alt.gardens")
		b.Get("/me/read/timeline").Says("My first entry")
		s.press(b, b.Get(path(news)), "Unsubscribe")
		follow(b).Lacks("alt.news")
	})
	s.is(s.network("following", key("bob").Public().Fingerprint()), fmt.Sprintf(`{"at":…,"feeds":[%q],"key":%q,"name":null,"skip":[%q]}`, feed, bob, news))
	s.sitting(stick, func(b *desktest.Browser) {
		s.press(b, b.Get(path(news)), "Subscribe")
		b.Post("/me/you/person", "key", bob, "list", "following").Lacks("Stop following")
	})
	s.is(stick.Look("subscribed"), fmt.Sprintf(`[%q]`, news))
	if s.network("unfollowed").Len() != 1 || !s.network("unsubscribed", feed).Exists() {
		t.Errorf("the network has %s", s.network().Canonical())
	}
}

func TestTimelineAndThreadsAreChangedAndShown(t *testing.T) {
	s := start(t, desktest.Options{})
	news, chat := s.found("alt.news", `"view":"feed"`), s.found("alt.chat", `"view":"chat"`)
	roses, slugs := s.say("bob", s.group, "red", "Subject: Roses"), s.say("bob", s.group, "ugh", "Subject: Slugs")
	s.say("bob", news, "today", "Subject: Headline")
	s.sitting(s.ann(), func(b *desktest.Browser) {
		b.Post("/me/you/groups", "address", "alt.gardens").Says("no group's address", `value="alt.gardens"`)
		for _, address := range []string{" " + s.group + " ", "unseenet:" + news, "!" + chat} {
			b.Post("/me/you/groups", "address", address).Says("You have subscribed")
		}
		b.Get("/me/read/timeline").Says("Headline").Lacks("Roses")
		b.Post("/me/you/groups", "group", chat, "do", "in").Says("can be in the timeline")
		b.Post("/me/you/groups", "group", s.group, "do", "in")
		b.Post("/me/you/groups", "group", news, "do", "out")
		s.press(b, b.Get(thread(roses)), "Watch")
		b.Get(thread(roses)).Says("Stop watching")
		s.press(b, b.Get(thread(slugs)), "Ignore thread").Says("Roses", "Watched").Lacks("Slugs")
	})
	s.is(s.network("timeline"), fmt.Sprintf(`{%q:{"at":…,"on":true},%q:{"at":…,"on":false}}`, s.group, news))
	s.is(s.network("threads", slugs.ID.String()), `{"at":…,"is":"ignored"}`)

	s.sitting(s.ann(), func(b *desktest.Browser) {
		b.Get("/me/read/timeline").Says("Roses").Lacks("Headline", "Slugs")
		b.Get("/me/you/threads").Says("Roses", "Slugs")
		b.Post("/me/you/threads", "thread", slugs.ID.String()).Lacks("Slugs")
		b.Post("/me/you/groups", "group", news, "do", "in")
		b.Post("/me/you/groups", "group", s.group, "do", "leave").Lacks("alt.gardens")
	})
	s.is(s.network("timeline"), fmt.Sprintf(`{%q:{"at":…,"removed":true},%q:{"at":…,"removed":true}}`, s.group, news))
	s.is(s.network("threads", slugs.ID.String()), `{"at":…,"removed":true}`)
	s.is(s.network("threads", roses.ID.String()), `{"at":…,"is":"watched"}`)
}

func TestUnknownFieldsSurviveEveryEditBySection42(t *testing.T) {
	s := start(t, desktest.Options{})
	roses, bob := s.say("bob", s.group, "red"), keyText("bob")
	const at = `"at":"2026-12-01T00:00:00Z"`
	s.publish(fmt.Sprintf(`"later":[1],"subscribed":{%q:{"x":1,%[4]s}},"contacts":{%[2]q:{"name":"B","x":2,%[4]s}},"threads":{%[3]q:{"is":"watched","x":3,%[4]s}},
		"timeline":{%[1]q:{"on":false,"x":4,%[4]s}},"seen":{"for-you:":"2026"},
		"settings":{"x":5,"markdown":true,"notices":{"send":true,"take":true,"x":6},"clients":{"tui":{"theme":"nord"}},%[4]s}`, s.group, bob, roses.ID, at))
	stick := s.ann(`"theirs":7`, fmt.Sprintf(`"contacts":{%q:{"name":"B","theirs":8}}`, bob))
	s.sitting(stick, func(b *desktest.Browser) {
		b.Post("/me/you/person", "key", bob, "list", "contacts", "on", "1", "name", "Bob")
		b.Post("/me/you/threads", "thread", roses.ID.String(), "is", "ignored")
		b.Post("/me/you/groups", "group", s.group, "do", "in")
		b.Post("/me/you/rules", "rules", "+1 if seen\r\nautor\r\n").Says("Line 2: “autor” is not understood", "1 of 64 rules")
		b.Post("/me/you/rules", "rules", strings.Repeat("é", 1025)).Says("2050 bytes", "éééé")
		b.Post("/me/you/settings", "identity", "ann", "signature", "1\n2\n3\n4\n5").Says("4 lines", "4\n5")
		b.Post("/me/you/settings", "identity", "ann", "signature", "Ann\r\n", "send-notices", "on", "hide-bots", "on", "show-blocked", "on", "level", "2").Says("Saved.", "nord")
	})
	s.is(s.network("later"), `[1]`)
	s.is(s.network("seen"), `{"for-you:":"2026"}`)
	s.is(s.network("subscribed", s.group), `{"at":…,"x":1}`)
	s.is(s.network("contacts", bob), `{"at":…,"name":"Bob","x":2}`)
	s.is(s.network("threads", roses.ID.String()), `{"at":…,"is":"ignored","x":3}`)
	s.is(s.network("timeline", s.group), `{"at":…,"on":true,"x":4}`)
	s.is(s.network("settings"), `{"at":…,"clients":{"tui":{"theme":"nord"}},"feed_rules":"+1 if seen\nautor\n","hide_bots":true,"markdown":false,`+
		`"mention_notices":{"receive":false},"notices":{"send":true,"take":false,"x":6},"private_min_ripe":2,"show_blocked":true,"show_pictures":false,"signature":"Ann","x":5}`)
	s.is(stick.Look("theirs"), `7`)
	s.is(stick.Look("contacts", bob), `{"name":"Bob","theirs":8}`)
}

func TestAnOpenFormUndoesNothingThatASyncHasBrought(t *testing.T) {
	s := start(t, desktest.Options{})
	s.sitting(s.ann(), func(b *desktest.Browser) {
		page := b.Post("/me/you/settings", "identity", "ann", "signature", "Old")
		b.Post("/me/sync")
		b.Settle()
		s.Wait(2 * time.Hour)
		s.publish(`"settings":{"hide_bots":true,"signature":"New","private_min_ripe":1,"at":"` + state.Time(s.Now()) + `"}`)
		s.Wait(2 * time.Hour)
		b.Post("/me/sync")
		b.Settle()
		s.Wait(2 * time.Hour)
		b.Post("/me/you/settings", form(page, "signature", "Old", "level", "-1", "show-blocked", "on")...).Says("Saved.")
	})
	for name, want := range map[string]string{"hide_bots": "true", "signature": `"New"`, "private_min_ripe": "1", "show_blocked": "true"} {
		s.is(s.network("settings", name), want)
	}
}

func TestRulesThatASyncHasBroughtAreShownBeforeAnOpenFormReplacesThem(t *testing.T) {
	const path = "/me/you/rules"
	s := start(t, desktest.Options{})
	s.sitting(s.ann(), func(b *desktest.Browser) {
		page := b.Post(path, form(b.Get(path), "rules", "+1 if seen\r\n")...).Says("Saved.")
		b.Post("/me/sync")
		b.Settle()
		s.Wait(2 * time.Hour)
		s.publish(`"settings":{"feed_rules":"+2 if seen","at":"` + state.Time(s.Now()) + `"}`)
		s.Wait(2 * time.Hour)
		b.Post("/me/sync")
		b.Settle()
		s.Wait(2 * time.Hour)
		b.Post(path, form(page, "rules", "+1 if seen\r\n")...).Says("Saved.", "\n+2 if seen")
		page = b.Post(path, form(page, "rules", strings.Repeat("#", 2049))...).Says("2049 bytes")
		page = b.Post(path, form(page, "rules", "+3 if seen")...).Says("were changed elsewhere", "+2 if seen", "\n+3 if seen")
		b.Get(path).Says("\n+2 if seen")
		b.Post(path, form(page, "rules", "+3 if seen")...).Says("Saved.")
	})
	s.is(s.network("settings", "feed_rules"), `"+3 if seen"`)
}

func TestGroupsAreShownOnlyAfterTheFetchBySection73(t *testing.T) {
	fetch := make(chan struct{})
	s := start(t, desktest.Options{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		select {
		case <-fetch:
		case <-ctx.Done():
		}
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}})
	stick, b := s.ann(fmt.Sprintf(`"subscribed":[%q]`, s.group)), s.Browser()
	stick.Plug()
	s.Until("the desk is free", func() bool { return !s.Queue.View("").Busy && stick.View().State != sticks.Waiting })
	b.Unlock(stick, desktest.Passphrase)
	b.Get("/me/read/").Says("once the box has fetched your state").Lacks("alt.gardens")
	close(fetch)
	b.Settle().Get("/me/read/").Says("alt.gardens")
}

func TestRulesThatWereTooSoonGoOutLaterUnlessAnotherDeviceHasNewerOnes(t *testing.T) {
	s := start(t, desktest.Options{})
	stick := s.ann()
	tooSoon := func(rules string) {
		b := s.Open(stick)
		b.Post("/me/you/rules", "rules", rules)
		b.Eject().Says("They reach your other devices at its next docking")
		stick.Pull()
		s.Wait(2 * time.Hour)
	}
	tooSoon("+1 if seen")
	tooSoon("+2 if seen")
	s.is(s.network("settings", "feed_rules"), `"+1 if seen"`)

	s.publish(`"settings":{"feed_rules":"+3 if seen","at":"` + state.Time(s.Now()) + `"}`)
	serial := s.served().Serial
	s.sitting(stick, func(b *desktest.Browser) { b.Get("/me/you/rules").Says("\n+3 if seen") })
	if s.served().Serial != serial {
		t.Errorf("it wrote %s", s.network("settings").Canonical())
	}
	s.sitting(stick, func(b *desktest.Browser) { b.Post("/me/you/rules", "rules", "") })
	s.is(s.network("settings", "feed_rules"), `""`)
}

func TestWhatTheFirstClientDropsGoesOutAgain(t *testing.T) {
	s := start(t, desktest.Options{})
	stick, roses := s.ann(), s.say("bob", s.group, "red")
	s.sitting(stick, func(b *desktest.Browser) {
		b.Post("/me/you/rules", "rules", "+1 if seen")
		b.Post("/me/you/threads", "thread", roses.ID.String(), "is", "watched")
	})
	s.Wait(2 * time.Hour)
	s.publish(`"settings":{"hide_bots":true,"at":"` + state.Time(s.Now()) + `"}`)
	s.Wait(2 * time.Hour)
	s.Open(stick)
	s.is(s.network("settings"), `{"at":…,"feed_rules":"+1 if seen","hide_bots":true}`)
	s.is(s.network("threads", roses.ID.String()), `{"at":…,"is":"watched"}`)
}

func TestADamagedListIsNotChanged(t *testing.T) {
	s := start(t, desktest.Options{})
	stick := s.ann(`"contacts":["odd"]`)
	s.sitting(stick, func(b *desktest.Browser) {
		b.Post("/me/you/person", "key", keyText("bob"), "list", "contacts", "on", "1", "name", "Bob").Says("is damaged")
	})
	s.is(stick.Look("contacts"), `["odd"]`)
}

func TestChangesAreWrittenWhenQuietAndAFewTimesADayBySection71(t *testing.T) {
	s := start(t, desktest.Options{Quiet: time.Millisecond})
	stick, bob := s.ann(), keyText("bob")
	b := s.Open(stick)
	for i, want := range []int64{2, 3, 3, 3} {
		s.Wait(2 * time.Hour)
		b.Post("/me/you/person", "key", bob, "list", "contacts", "on", "1", "name", fmt.Sprint(i))
		s.Until("it is on the stick", func() bool { return stick.Look("contacts", bob, "name").Is(fmt.Sprint(i)) })
		if b.Settle(); s.served().Serial != want {
			t.Fatalf("change %d left serial %d", i, s.served().Serial)
		}
	}
	b.Eject()
	s.is(s.network("contacts", bob, "name"), `"3"`)
}

func TestReadMarksAloneCauseNoWriteAndGoAlongWithTheNextBySection71(t *testing.T) {
	s := start(t, desktest.Options{Quiet: time.Millisecond})
	roses := s.say("bob", s.group, "red", "Subject: Roses")
	rosesAt := s.Now()
	s.Wait(time.Hour)
	s.say("bob", s.group, "ugh", "Subject: Slugs")
	s.Wait(10 * time.Minute)
	tulips := s.say("bob", s.group, "pink", "Subject: Tulips")
	stick := s.ann(fmt.Sprintf(`"subscribed":[%q]`, s.group))
	unread := func(b *desktest.Browser, want int) {
		t.Helper()
		if page := b.Get(path(s.group)); strings.Count(page.HTML, "1 new") != want {
			t.Fatalf("want %d unread:\n%s", want, page.HTML)
		}
	}
	s.sitting(stick, func(b *desktest.Browser) {
		b.Get("/me/read/").Says("Your groups", "New posts")
		unread(b, 3)
		b.Get(thread(roses))
		b.Get(thread(tulips))
		unread(b, 1)
	})
	if s.served().Serial != 1 {
		t.Fatal("reading wrote the state")
	}
	s.sitting(stick, func(b *desktest.Browser) { b.Post("/me/you/rules", "rules", "# one") })
	s.is(s.network("read", s.group), fmt.Sprintf(`{"also":[%q],"to":%q}`, tulips.ID, state.Time(rosesAt)))

	s.sitting(s.ann(), func(b *desktest.Browser) {
		unread(b, 1)
		s.say("bob", s.group, "just now", "Subject: Fresh")
		s.press(b, b.Get(path(s.group)), "Mark all as read")
		unread(b, 0)
		b.Get("/me/read/").Lacks("New posts")
		s.say("bob", s.group, "in the same ten minutes", "Subject: Later")
		unread(b, 1)
	})
	if s.served().Serial != 2 {
		t.Error("marking all as read wrote the state")
	}
}

func TestAStateIsKeptLocalAndRemovedOnlyForGoodBySection74(t *testing.T) {
	s := start(t, desktest.Options{})
	stick := s.Stick(desktest.Identity("ann") + "," + desktest.Identity("cy"))
	ann, cy := key("ann").Public().Fingerprint(), key("cy").Public().Fingerprint()
	s.sitting(stick, func(b *desktest.Browser) {
		b.Get("/me/you/identities").Says("Its state expires", "31 December 2028", "Synced with your other devices", keyText("cy"))
		b.Get("/me/you/local?identity=" + cy).Lacks("Remove for good")
		b.Post("/me/you/local", "identity", cy, "where", "local")
		b.Post("/me/you/local", "identity", ann, "where", "local").Says("An old one is still in the network")
		b.Post("/me/you/groups", "address", s.group)
	})
	s.is(stick.Look("identities", "cy", "state"), `"local"`)
	s.is(s.network("subscribed"), `{}`)

	s.sitting(stick, func(b *desktest.Browser) { b.Post("/me/you/local", "identity", ann, "where", "network") })
	if !s.network("subscribed", s.group).Exists() {
		t.Error("what was changed meanwhile did not go out")
	}
	s.sitting(stick, func(b *desktest.Browser) {
		b.Post("/me/you/local", "identity", ann, "where", "removed").Says("Nothing was removed")
		finish(b, b.Post("/me/you/local", "identity", ann, "where", "removed", "for-good", "on")).Says("On this stick alone, for good")
	})
	if _, err := s.Client().Group(state.Group(key("ann").Public())); !errors.Is(err, onntp.ErrRemoved) {
		t.Errorf("the state group gives %v", err)
	}
	b := s.Open(stick)
	b.Get("/me/").Says("stay on this stick").Lacks("not all was done")
	b.Post("/me/you/local", "identity", ann, "where", "network").Says("cannot go there again")
	b.Get("/me/you/groups").Says("alt.gardens")
}

func TestAClockInDoubtDatesNoChange(t *testing.T) {
	s := start(t, desktest.Options{})
	roses := s.say("bob", s.group, "red")
	s.sitting(s.ann(), func(b *desktest.Browser) {
		s.Doubt.Store(true)
		b.Post("/me/you/threads", "thread", roses.ID.String(), "is", "watched")
		s.Doubt.Store(false)
	})
	s.is(s.network("threads", roses.ID.String(), "at"), `"1970-01-01T00:00:00Z"`)
}

func TestAStickWithoutIdentitiesIsReadFrom(t *testing.T) {
	s := start(t, desktest.Options{})
	b := s.Open(s.Stick(""))
	b.Get(thread(s.say("bob", s.group, "red"))).Says("red").Lacks("Reply")
	b.Get("/me/you/settings").Says("no such identity")
	b.Post("/me/you/rules", "rules", "+1 if seen").Says("no default identity", "\n+1 if seen")
}

func TestNoNameLooksCertifiedByRFC29Section7(t *testing.T) {
	s := start(t, desktest.Options{})
	post := s.say("eve", s.group, "trust me", "From: sonia@lorensen")
	b := s.Open(s.ann(fmt.Sprintf(`"following":{"people":{%q:{"key":%q,"name":"sonia@lorensen"}}}`, key("bob").Public().Fingerprint(), keyText("bob"))))
	for _, page := range []desktest.Page{
		b.Get("/me/you/people"), b.Get(personPath("bob")), s.press(b, b.Get(thread(post)), "Author"), s.press(b, b.Get(thread(post)), "Reply"),
	} {
		page.Says("sonia at lorensen").Lacks("sonia@lorensen")
	}
	b.Post("/me/you/people", "key", "sonia@lorensen").Says("looks up no registered names")
}
