package reader_test

import (
	"slices"
	"testing"

	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/reading/readingtest"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

type simplePerson struct {
	groups           []string
	known            map[keys.Public]reader.Acquaintance
	read             []reading.Stamp
	watched, ignored article.ID
}

func (p *simplePerson) Groups() []string                           { return p.groups }
func (p *simplePerson) Author(key keys.Public) reader.Acquaintance { return p.known[key] }
func (p *simplePerson) Shown(_ string, posts []reading.Stamp)      { p.read = append(p.read, posts...) }

func (p *simplePerson) IsRead(_ string, post reading.Stamp) bool {
	return slices.ContainsFunc(p.read, func(read reading.Stamp) bool { return read.ID == post.ID })
}

func (p *simplePerson) Thread(first article.ID) (watched, ignored bool) {
	return first == p.watched, first == p.ignored
}

func (p *simplePerson) ListActions() []reader.Action {
	return []reader.Action{{Text: "Timeline", To: "/me/timeline"}}
}

func (p *simplePerson) GroupActions(g *manifest.Manifest) []reader.Action {
	if slices.Contains(p.groups, g.Group) {
		return []reader.Action{{Text: "Write", To: "/me/write"}}
	}
	return []reader.Action{{Text: "Subscribe", To: "/me/subscribe", Post: true}}
}

func (p *simplePerson) PostActions(_ *manifest.Manifest, _ *reading.Post, closed bool) []reader.Action {
	if closed {
		return nil
	}
	return []reader.Action{{Text: "Reply", To: "/me/reply"}}
}

func TestAPersonSeesTheirOwnGroupsMarksAndNames(t *testing.T) {
	n := readingtest.Start(t, "", nil)
	mine, other := n.Group("alt.mine", `"reactions":"any"`), n.Group("alt.other", `"view":"chat"`)
	person := &simplePerson{groups: []string{mine.ID}, known: map[keys.Public]reader.Acquaintance{
		keyOf("ada"): {Name: "Aunt"}, keyOf("troll"): {Ignored: true}, keyOf("me"): {Self: true},
	}}
	s := mount(t, n, "/me/read", person)
	a := mine.Post("ada", "see !alt.other")
	mine.Post("troll", "rude words", readingtest.Under(a))
	mine.Post("me", "my ending", readingtest.Under(a), "Tags: spoiler")
	mine.React("me", a, "👍")

	page := s.shows("/me/read/", 200, "Your groups", "alt.mine", "New posts", "/me/timeline", "!alt.other")
	s.shows(s.link(page, "See all groups"), 200, "alt.other", "Subscribed")
	s.shows(s.group(mine.ID), 200, "2 new", "1 reply", `href="/me/write"`)
	s.shows(s.thread(a), 200, "Aunt with the fingerprint "+keyOf("ada").Fingerprint(), "Known to you", ">New<", ">You<",
		"also yours", `href="/me/reply"`, `href="/me/read/?q=alt.other"`, "!rude words", "!Show anyway", `!"/read/g`)
	s.shows(s.group(mine.ID), 200, "! new<")
	s.shows("/me/read/", 200, "!New posts")

	dull := mine.Post("ben", "dull")
	mine.Post("ben", "duller", readingtest.Replacing(dull))
	s.shows(s.group(mine.ID), 200, "duller", "!Watched")
	person.watched, person.ignored = a.ID, dull.ID
	s.shows(s.group(mine.ID), 200, "!duller", "Watched")

	mine.Control("ada", "comments-close", a, "")
	s.shows(s.thread(a), 200, "!>New<", "!/me/reply")
	other.Say("ada", "hello")
	s.shows(s.group(other.ID), 200, ">New<", `<form method="post" action="/me/subscribe">`)
	s.shows(s.group(other.ID), 200, "!>New<")
}
