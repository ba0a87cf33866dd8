package reading

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
)

func TestThreadsWithTheNewestPostComeFirst(t *testing.T) {
	s := newShelf(t, "")
	a, _ := s.Post("ada", "a"), s.Post("ben", "b", "Subject: (control: cancel)")
	reply := s.Post("ben", "a1", under(a))
	short := s.Post("cy", "a2", "References: "+reply.ID.String())
	same(t, s.listed(), "a+2 b+0")
	for _, from := range []*article.Article{a, short} {
		same(t, told(s.thread(from, Place{}).Posts...), "a a1 a2")
	}
	if answers := s.thread(a, Place{}).Posts[2].Answers; answers == nil || answers.ID != reply.ID {
		t.Errorf("the last answers %v", answers)
	}
}

func TestRFC0004Section7_3WithdrawnPostsAndCancelsAreNotShown(t *testing.T) {
	s := newShelf(t, "")
	a := s.Post("ada", "a")
	first, second := s.Post("ben", "a1", under(a)), s.Post("cy", "a2", under(a))
	same(t, s.listed(), "a+2")
	s.Control("ben", "cancel", first, "sorry")
	same(t, told(s.thread(a, Place{}).Posts...), "a a2")
	s.Control("owner", "cancel", a, "")
	same(t, s.listed()+", "+told(s.chat(0).Lines...), "a2+0?, a2")
	if thread := s.thread(a, Place{}); thread.First != nil || told(thread.Posts...) != "a2" {
		t.Errorf("what is left is %s", told(thread.Posts...))
	}
	s.Control("cy", "cancel", second, "")
	if err := s.library.Visit(t.Context(), s.ID, nil, func(v *Visit) error { _, err := v.Thread(a.ID, Place{}); return err }); !errors.Is(err, ErrNoPost) {
		t.Error(err)
	}
}

func TestRFC0004Section5_1BannedAndIgnoredAuthorsAreNotShown(t *testing.T) {
	s := newShelf(t, `"reactions":"any"`)
	a := s.Post("ada", "a")
	banned, _ := s.Post("ben", "a1", under(a)), s.Post("cy", "a2", under(a))
	s.React("ben", a, "👍")
	s.Node.Group("alt.test", `"serial":2,"banned":[{"key":"`+keyOf("ben")+`"}]`)
	same(t, told(s.thread(a, Place{}).Posts...), "a a2")
	if err := s.library.Visit(t.Context(), s.ID, func(key keys.Public) bool { return key == a.Author }, func(v *Visit) error {
		thread, err := v.Thread(a.ID, Place{})
		same(t, told(thread.Posts...), "a2")
		if _, err := v.Post(banned.ID); !errors.Is(err, ErrNoPost) {
			t.Errorf("asked for by its ID: %v", err)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

func TestRFC0042Section4_2OnlyTheNewestVersionIsShownInThePlaceOfTheFirst(t *testing.T) {
	s := newShelf(t, "")
	a := s.Post("ada", "a")
	first := s.Post("ben", "one", under(a))
	s.Post("cy", "two", under(a))
	s.Post("cy", "three", under(first))
	same(t, told(s.thread(a, Place{}).Posts...), "a one two three")
	s.Post("ben", "ONE", under(a), replacing(first))
	b := s.Post("ada", "b", replacing(a))
	s.Post("cy", "four", under(b))
	c := s.Post("ada", "c", replacing(b))
	same(t, told(s.thread(a, Place{}).Posts...), "c* ONE* two three four")
	// Without having seen the first version, it is still put before what answers it (section 5.1).
	for _, version := range []*article.Article{a, b, c} {
		s.forget()
		same(t, told(s.thread(version, Place{}).Posts...)+", "+s.listed(), "c* two ONE* three four, c*+4")
	}
}

func TestMessageIDsArePartedAsTheNodePartsThem(t *testing.T) {
	const separator = "\x1f"
	s := newShelf(t, "")
	a := s.Post("ada", "a")
	reply := s.Post("ben", "a1", under(a))
	s.Post("cy", "a2", "References: "+a.ID.String()+separator+reply.ID.String())
	b := s.Post("ada", "b", replacing(a))
	s.Post("ada", "c", "Supersedes: "+b.ID.String()+separator+a.ID.String())
	same(t, s.listed(), "c*+2")
}

func TestRFC0042Section4_1AStrangersEditReplacesNothing(t *testing.T) {
	s := newShelf(t, "")
	a, line := s.Draft("ada", "a"), s.Draft("ada", "line", "Message-Kind: chat")
	// The node takes them, since they come before what they name.
	forged := s.Post("mallory", "forged", replacing(a))
	s.Post("ada", "other-kind", replacing(line))
	s.Take(line, a)
	s.Post("ben", "a1", under(a))
	same(t, s.listed(), "a+1 line+1 other-kind+0 forged+0")
	same(t, told(s.thread(a, Place{}).Posts...)+", "+told(s.thread(forged, Place{}).Posts...), "a a1, forged")
}

func TestRFC0042Section5_2OfTwoEditsTheLaterAndThenTheLowerIsShown(t *testing.T) {
	s := newShelf(t, "")
	a := s.Post("ada", "a")
	edits := []*article.Article{s.Post("ada", "b", replacing(a)), s.Post("ada", "c", replacing(a))}
	lower := slices.MinFunc(edits, func(a, b *article.Article) int { return strings.Compare(a.ID.String(), b.ID.String()) })
	same(t, s.listed(), strings.TrimSpace(lower.Body)+"*+0")
	s.Take(articletest.Post(t, articletest.Key("ada"), s.ID, a.Date.Add(20*time.Minute), "d", replacing(a)))
	same(t, s.listed()+" "+told(s.thread(lower, Place{}).Posts...), "d*+0 d*")
}

func TestRFC0028Section6_2ChatLinesKeepTogetherAndInOrder(t *testing.T) {
	s := newShelf(t, "")
	one := s.Say("ada", "one")
	s.Say("ben", "two")
	s.Post("cy", "post")
	s.Say("ben", "three", under(one))
	s.Say("ada", "four")
	same(t, told(s.chat(0).Lines...), "one two post three four")
	same(t, s.listed(), "four+1 three+3 post+0")
}

func TestRFC0048Section7ReactionsAreCountedAndNeverShownAsPosts(t *testing.T) {
	s := newShelf(t, `"view":"chat"`)
	a := s.Say("ada", "a")
	s.React("ben", a, "👍")
	s.React("cy", a, "❤️", replacing(s.React("cy", a, "👍")))
	s.React("di", a, "👍")
	s.Control("eve", "cancel", s.React("eve", a, "😂"), "")
	same(t, told(s.chat(0).Lines...), "a👍2❤️1")
	same(t, told(s.chat(2).Lines...)+" "+told(s.thread(a, Place{}).Posts...), "a👍2❤️1 a👍2❤️1")
}

// A node may hold what this one refuses, so the cards are made up.
func TestRFC0048Sections5And7_1OneForEachKeyAndNoneOfTheAuthors(t *testing.T) {
	s := newShelf(t, `"moderators":["`+keyOf("gateway")+`"],"type":"moderated","gateway":{"network":"matrix"}`)
	target := &card{Stamp: Stamp{ID: article.ID{1}}, author: articletest.Key("ada").Public()}
	cards := []*card{target}
	for i, given := range []string{"ada 👍 -", "ben 👍 -", "ben 😂 -", "gateway 😂 x", "gateway 😂 y", "gateway 😂 y"} {
		words := strings.Fields(given)
		cards = append(cards, &card{
			Stamp: Stamp{article.ID{2, byte(i)}, time.Unix(int64(i), 0)}, kind: reaction, last: target.ID,
			author: articletest.Key(words[0]).Public(), emoji: words[1], origin: [8]byte{words[2][0]},
		})
	}
	s.visit(func(v *Visit) error {
		l, err := v.layOut(cards)
		same(t, told(&Post{Article: &article.Article{}, Reactions: v.reactionsTo(l, l.shown[0])}), "😂3")
		return err
	})
}

func TestRFC0033Section4_2PinsInForce(t *testing.T) {
	s := newShelf(t, `"max_pins":2,"moderators":["`+keyOf("mod")+`"]`)
	var posts []*article.Article
	var pins []*article.Article
	for i, name := range []string{"a", "b", "c"} {
		posts = append(posts, s.Post("ada", name))
		pins = append(pins, articletest.Control(t, articletest.Key("owner"), s.ID, posts[0].Date.Add(time.Duration(i)*10*time.Minute), "pin "+posts[i].ID.String(), "!"))
	}
	s.Take(pins...)
	same(t, s.pinned(), "c! b!")
	s.Control("mod", "unpin", posts[2], "", replacing(pins[2]))
	s.Post("ada", "B", replacing(posts[1]))
	same(t, s.pinned(), "B*! a!")
	s.Control("ada", "cancel", posts[0], "")
	same(t, s.pinned(), "B*!")
	s.Node.Group("alt.test", `"serial":2,"max_pins":2`)
	same(t, s.pinned(), "c! B*!")
}

func TestRFC0030Section3ClosesAndDeadlines(t *testing.T) {
	s := newShelf(t, `"comment_days":7`)
	a := s.Post("ada", "a", "Comment-Days: 2")
	state := func() string {
		c := s.thread(a, Place{}).Closure
		return fmt.Sprint(c.Closed, " ", c.Deadline.Sub(a.Date), " ", strings.TrimSpace(c.Note))
	}
	same(t, state(), "false 48h0m0s ")
	own := s.Control("ada", "comments-close", a, "enough")
	same(t, state(), "true 48h0m0s enough")
	owners := s.Control("owner", "comments-close", a, "off topic")
	s.Control("ada", "comments-open", a, "", replacing(own))
	same(t, state(), "true 48h0m0s off topic")
	s.Control("owner", "comments-open", a, "", replacing(owners))
	same(t, state(), "false 48h0m0s ")
	s.library.o.Now = func() time.Time { return a.Date.Add(49 * time.Hour) }
	same(t, state(), "true 48h0m0s ")
}

func TestAPostIsFoundOnlyInItsOwnGroup(t *testing.T) {
	s := newShelf(t, "")
	elsewhere := s.Node.Group("alt.other", "").Post("ada", "a")
	if err := s.library.Visit(t.Context(), s.ID, nil, func(v *Visit) error { _, err := v.Post(elsewhere.ID); return err }); !errors.Is(err, ErrNoPost) {
		t.Error(err)
	}
}

func TestAStrangersEditOfWhatIsGoneInheritsNeitherThreadNorPin(t *testing.T) {
	s := newShelf(t, "")
	a, welcome, regretted := s.Post("ada", "a"), s.Post("owner", "welcome"), s.Post("ben", "regretted")
	s.Post("ben", "a1", under(a))
	for _, post := range []*article.Article{a, welcome, regretted} {
		s.Control("owner", "pin", post, "")
	}
	s.Post("ada", "A", replacing(a))
	second := s.Post("owner", "Welcome", replacing(welcome))
	s.Control("ben", "cancel", regretted, "")
	for _, post := range []*article.Article{a, welcome, regretted} {
		s.Post("mallory", "forged", replacing(post))
	}
	s.Post("owner", "WELCOME", replacing(second))
	same(t, s.pinned()+", "+told(s.thread(a, Place{}).Posts...)+", "+s.listed(), "WELCOME*, A* a1, WELCOME*+0 forged*+0 forged*+0 forged*+0 A*+1")
}
