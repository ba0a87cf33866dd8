package rules_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/nodetest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// genesis drafts a council of ann, bo and cy that was founded long ago, and makes its group the one in use.
func (f *fixture) genesis(fields string) articletest.Council {
	c := articletest.NewCouncil(f.t, "alt.council", f.now().Add(-1000*day), fields, "ann", "bo", "cy")
	f.group = c.Group
	return c
}

// signed offers copies that are to be taken.
func (f *fixture) signed(c articletest.Council, signers ...string) []*article.Article {
	f.t.Helper()
	copies := c.Copies(f.now(), signers...)
	for _, a := range copies {
		f.take(a)
	}
	return copies
}

func (f *fixture) founded(fields string) articletest.Council {
	f.t.Helper()
	c := f.genesis(fields)
	f.signed(c, "ann", "bo", "cy")
	return c
}

func (f *fixture) copyBy(who string, c articletest.Council) *article.Article {
	return c.Copies(f.now(), who)[0]
}

func (f *fixture) counts(want articletest.Council) {
	f.t.Helper()
	m, err := f.Judge.Manifest(f.group)
	if err != nil || m.Council.Hash != manifest.CouncilHash(want.Body) {
		f.t.Fatalf("current is %+v (%v), want %s", m, err, want.Body.Canonical())
	}
}

// twin is an empty node with the same clock and group, which takes articles from a peer.
func (f *fixture) twin() *fixture {
	other := newFixture(f.t)
	other.clock.Store(f.clock.Load())
	other.from, other.group = rules.Origin{Peer: true, Pulled: true}, f.group
	return other
}

func TestRFC0054Section5Genesis(t *testing.T) {
	f := newFixture(t)
	g := f.genesis("")
	f.want(article.Permission, f.copyBy("stranger", g))
	f.want(article.Permission, f.copyBy("ann", g.With(`"title":"not what the Group ID names"`)))
	copies := f.signed(g, "ann", "bo")
	f.pass(time.Hour)
	f.signed(g, "bo") // a second copy is no second member
	f.want(article.Group, f.post("ann"))
	if f.serves(true, copies...); !f.Judge.Founding(f.group) {
		t.Error("the copies would not be passed on")
	}
	f.Reopen(t)
	f.signed(g, "cy")
	f.counts(g)
	f.take(f.post("ann"))

	alone := articletest.NewCouncil(t, "alt.alone", f.now(), "", "ann")
	f.signed(alone, "ann")
	if _, err := f.Judge.Manifest(alone.Group); err == nil {
		t.Error("a council of one counts")
	}
}

func TestRFC0054Section5Quorum(t *testing.T) {
	f := newFixture(t)
	g := f.founded("")
	dee := g.Next(f.now().Add(-300 * day)).Admit("dee")
	f.want(article.Permission, f.copyBy("dee", dee))
	f.signed(dee, "ann")
	f.signed(g.Next(f.now()).With(`"title":"another"`), "bo")
	f.counts(g)
	f.signed(dee, "cy")
	f.counts(dee)

	// These are carried, and count for nothing.
	f.signed(dee.Next(f.now()).Admit("eve"), "ann", "bo", "cy")
	removal := dee.Next(f.now()).Remove("cy")
	f.signed(removal, "cy", "dee", "ann")
	f.counts(dee)
	f.signed(removal, "bo")
	f.counts(removal)
	f.want(article.Permission, f.copyBy("cy", removal.Next(f.now())))
	f.want(article.Permission, f.copyBy("ann", removal.Next(f.now()).With(`"type":"open"`)))
}

func TestRFC0054Section5Fork(t *testing.T) {
	f := newFixture(t)
	g := f.genesis(`"title":"before"`)
	proof := f.signed(g, "ann", "bo", "cy")
	second, rival := g.Next(f.now()).Remove("cy").With(`"title":"after"`), g.Next(f.now()).With(`"title":"rival"`)
	third := second.Next(f.now())
	proof = append(proof, f.signed(second, "ann", "bo")...)
	f.signed(third, "ann", "bo")
	f.pass(200 * day)
	f.maintain()
	proof = append(proof, f.signed(rival, "cy")...)
	f.counts(third)
	f.want(article.Permission, f.post("cy"))
	before, _ := f.Store.Entry(proof[2].ID)

	proof = append(proof, f.signed(rival, "bo")...)
	f.pass(200 * day)
	f.maintain()
	f.Reopen(t)
	f.counts(g)
	f.take(f.post("cy"))
	f.want(article.Group, f.copyBy("ann", rival))
	f.want(article.Group, f.copyBy("ann", third.Next(f.now())))
	after, _ := f.Store.Entry(proof[2].ID)
	if group, _ := f.Store.Group(f.group); group.Title != "before" || after.Number != before.Number {
		t.Errorf("the group is %+v, and its manifest has number %d, not %d", group, after.Number, before.Number)
	}
	f.seedsANewNode(proof...)
}

func TestRFC0054Section6Posting(t *testing.T) {
	f := newFixture(t)
	dee := f.founded(`"posters":[` + keyOf("founder") + `]`).Next(f.now()).Admit("dee")
	f.want(article.Permission, f.post("dee"))
	f.signed(dee, "ann", "bo")
	f.Take(t, f.post("ann"), f.post("dee"), f.post("founder"))
	f.want(article.Permission, f.post("stranger"))
	f.signed(dee.Next(f.now()).Remove("ann"), "bo", "cy")
	f.want(article.Permission, f.post("ann"))

	// A group's own postage is not asked of its manifests (UN-RFC 0004 section 3.3).
	open := f.founded(`"type":"open","min_pow":40`)
	f.want(article.Postage, f.post("ann"))
	f.signed(open.Next(f.now()).With(`"min_pow":0`), "ann", "bo")
	f.take(f.post("stranger"))
}

func TestRFC0054Section6NotAvailable(t *testing.T) {
	f := newFixture(t)
	g := f.genesis(`"moderators":[` + keyOf("moderator") + `]`)
	f.want(article.Permission, f.control("ann", "rmgroup", nil))
	f.signed(g, "ann", "bo", "cy")
	post := f.take(f.post("ann"))
	for _, who := range []string{"ann", "cy", "moderator"} { // cy's copy is the current manifest
		f.want(article.Permission, f.control(who, "cancel", post))
		f.want(article.Permission, f.control(who, "rmgroup", nil))
	}
	f.want(article.Permission, f.control("cy", "pin", post))
	f.take(f.control("moderator", "pin", post))
	f.want(article.Permission, f.copyBy("cy", g.Next(f.now()).With(`"owner":`+keyOf("cy"))))
	f.counts(g)
	f.serves(true, post)
}

func TestRFC0054Section6KeepingTheChain(t *testing.T) {
	f := newFixture(t)
	g := f.genesis(`"retention_days":3,"moderators":[` + keyOf("moderator") + `]`)
	chain := f.signed(g, "ann", "bo", "cy")
	second := g.Next(f.now()).Admit("dee")
	// A pin that comes first may name a copy, and its end must not release that.
	f.take(f.control("moderator", "pin", f.copyBy("ann", second)))
	chain = append(chain, f.signed(second, "ann", "bo")...)
	third := second.Next(f.now()).With(`"moderators":[]`)
	idle := append(f.signed(third, "dee"), f.take(f.post("ann")))
	chain = append(chain, f.signed(third, "bo", "cy")...)
	f.pass(3650 * day)
	f.maintain()
	f.serves(false, idle...)
	f.seedsANewNode(chain...)
}

func TestRFC0054Section21Room(t *testing.T) {
	f := newFixture(t)
	grant := func(who string, epoch int) *article.Article {
		body := fmt.Sprintf(`{"envelopes":{},"epoch":%d,"v":1}`, epoch)
		return articletest.Control(t, articletest.Key(who), f.group, f.now(), fmt.Sprint("key-grant ", epoch), body)
	}
	f.founded("")
	f.want(article.Permission, f.keyUpdate("ann", 1, "")) // not closed
	dee := f.founded(`"type":"closed"`).Next(f.now()).Admit("dee")
	f.signed(dee, "ann", "bo")
	f.want(article.Permission, f.keyUpdate("stranger", 1, ""))
	f.want(article.Permission, f.keyUpdate("dee", 1, ""))
	f.want(article.Permission, grant("ann", 1))
	f.take(f.keyUpdate("bo", 1, ""))
	f.want(article.Permission, f.keyUpdate("ann", 1, ""))
	f.want(article.Permission, grant("dee", 1))
	f.Take(t, grant("ann", 1), grant("cy", 1), f.encrypted(1, 1))
	f.want(article.Permission, f.post("ann"))

	f.signed(dee.Next(f.now()).Remove("bo"), "ann", "cy")
	f.want(article.Permission, f.keyUpdate("bo", 2, ""))
	f.take(f.keyUpdate("cy", 2, `"closes_previous":true,`))
	f.want(article.Permission, f.encrypted(1, 1))
	f.take(f.encrypted(2, 2))
}

func TestACouncilIsANewGroupLikeAnyOther(t *testing.T) {
	for trusted, want := range map[keys.Public]article.Reason{articletest.Key("cy").Public(): accepted, {}: article.Group} {
		f := newFixture(t, func(s *settings.Settings) { s.NewGroups, s.TrustedOwners = settings.Trusted, []keys.Public{trusted} })
		f.want(want, f.copyBy("ann", f.genesis("")))
	}
	f := newFixture(t)
	if stored, _ := f.Store.Article(f.take(f.copyBy("ann", f.genesis(`"local":true`))).ID); stored.Source != rules.LocalSource {
		t.Error("a local council's genesis would leave the node")
	}
	f.twin().want(article.Group, f.copyBy("ann", f.genesis(`"local":true`)))

	g := f.founded("")
	if _, err := f.Judge.DropGroup(f.group); err != nil {
		t.Fatal(err)
	}
	f.want(article.Group, f.copyBy("ann", g.Next(f.now())))
	if _, err := f.Judge.UndropGroup(f.group); err != nil {
		t.Fatal(err)
	}
	f.seedsANewNode(f.signed(g, "ann", "bo", "cy")...)
}

func TestTheNetworksOwnCouncilNeedsNoMembersRipening(t *testing.T) {
	f := newFixture(t, func(s *settings.Settings) { s.MinRipe, s.NewGroups = 0, settings.Trusted })
	other, own := f.genesis(`"title":"another"`), f.genesis("")
	f.Settings.Carries.RootList = own.Group
	f.Reopen(t)
	f.want(article.Ripening, f.copyBy("ann", own))
	f.from.Peer = true
	f.want(article.Ripening, f.copyBy("ann", other))
	f.signed(own, "ann", "bo", "cy")
	f.counts(own)
	f.want(article.Ripening, f.post("ann"))
	if _, err := f.Judge.DropGroup(own.Group); err == nil {
		t.Error("it can be dropped")
	}
}

func TestAChainThatComesNewestFirstCountsInOnePass(t *testing.T) {
	f := newFixture(t).twin()
	c := f.genesis("")
	copies := c.Copies(f.now(), "ann", "bo", "cy")
	for range 20 {
		c = c.Next(f.now())
		copies = append(c.Copies(f.now(), "ann", "bo"), copies...)
	}
	for _, a := range copies[:40] {
		f.want(article.Later, a)
	}
	f.Take(t, copies[40:]...)
	f.counts(c)
}

func TestAPeerTriesAgainWithAPostThatOvertookItsAuthorsAdmission(t *testing.T) {
	f := newFixture(t).twin()
	second := f.founded("").Next(f.now())
	third := second.Next(f.now()).Admit("dee")
	post := f.post("dee")
	f.want(article.Later, f.copyBy("ann", third))
	f.want(article.Later, post)
	f.pass(time.Hour / 2)
	f.want(article.Permission, f.post("stranger"))
	f.signed(second, "ann", "bo")
	f.want(article.Later, post)
	f.want(article.Permission, f.post("stranger"))
	f.signed(third, "bo")
	f.take(post)
}

func TestAMemberCannotMakeANodeKeepEndlessDrafts(t *testing.T) {
	f := newFixture(t)
	g := f.genesis("")
	kept := f.signed(g, "ann", "bo", "cy")
	second := g.Next(f.now())
	kept = append(kept, f.signed(second, "ann", "bo")...)
	for i := range 30 {
		kept = append(kept, f.signed(second.With(fmt.Sprint(`"draft":`, i)), "ann")...)
	}
	f.state(slices.Delete(kept, 5, len(kept)-8)...)
	f.counts(second)
}

func TestALostCopyIsTakenAgain(t *testing.T) {
	f := newFixture(t)
	g := f.genesis("")
	second := g.Next(f.now())
	third := second.Next(f.now())
	chain := slices.Concat(f.signed(g, "ann", "bo", "cy"), f.signed(second, "ann", "bo"), f.signed(third, "ann", "bo", "cy"))
	for _, lost := range chain {
		if err := f.Store.Update(func(tx *store.Tx) error { return tx.Delete(lost.ID) }); err != nil {
			t.Fatal(err)
		}
		f.pass(day) // for another Message-ID, since this loss leaves the first in the history
		who := slices.IndexFunc([]string{"ann", "bo", "cy"}, func(who string) bool { return articletest.Key(who).Public() == lost.Author })
		f.take(articletest.Sign(t, articletest.Key([]string{"ann", "bo", "cy"}[who]),
			articletest.Draft(f.group, f.now(), lost.Body, "Control: manifest")))
		f.counts(third)
	}
}

func TestACouncilIsRestored(t *testing.T) {
	f := newFixture(t)
	g := f.genesis("")
	second := g.Next(f.now())
	chain, stray := append(g.Copies(f.now(), "ann", "bo", "cy"), second.Copies(f.now(), "ann", "bo")...), f.copyBy("dee", second)
	for i, a := range append(slices.Clone(chain), stray) {
		if err := f.Store.Update(func(tx *store.Tx) error { return f.Judge.Restorer(tx).Article(a, int64(i+1), f.now(), nil) }); err != nil {
			t.Fatal(err)
		}
	}
	f.serves(true, stray)
	f.pass(200 * day)
	f.maintain()
	f.counts(second)
	f.seedsANewNode(chain...)
}

// councilHistory writes a chain with changes of members, drafts that fail, and perhaps
// forks. It gives the manifest that the text then makes current.
func (f *fixture) councilHistory(random *rand.Rand) (all []*article.Article, current articletest.Council) {
	date, full := f.now().Add(-5000*day), []string{"ann", "bo", "cy", "dee"}
	c := articletest.NewCouncil(f.t, "alt.council", date, "", full...)
	f.group, current, all = c.Group, c, c.Copies(date, full...)
	some := func(draft articletest.Council, count int) {
		for _, i := range random.Perm(len(full))[:count] {
			all = append(all, draft.Copies(date, full[i])...)
		}
	}
	newcomer, forked := "", false
	for step := range 8 {
		date = date.Add(200 * day)
		next := c.Next(date)
		if random.IntN(12) == 0 {
			some(next.With(`"title":"rival"`), len(full)/2+1)
			forked = true
		} else {
			some(next.With(`"title":"draft"`), random.IntN(len(full)/2+1))
		}
		promoted := ""
		switch change := random.IntN(3); {
		case change == 0 && len(full) > 2:
			next, full = next.Remove(full[0]), full[1:]
		case change == 1 && newcomer == "":
			newcomer = fmt.Sprint("member ", step)
			next = next.Admit(newcomer)
		case newcomer != "":
			next, promoted, newcomer = next.Promote(newcomer), newcomer, ""
		}
		some(next, min(len(full), len(full)/2+1+random.IntN(2)))
		if promoted != "" {
			full = append(full, promoted)
		}
		if c = next; !forked {
			current = c
		}
	}
	return all, current
}

func TestACouncilEndsTheSameInAnyOrder(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t)
			all, current := f.councilHistory(random)
			for _, i := range random.Perm(len(all)) {
				f.Judge.Accept(t.Context(), rules.Origin{Peer: true, Pulled: true}, all[i].Raw)
			}
			f.counts(current)
			f.maintain()
			g, _ := f.Store.Group(f.group)
			state, _ := f.Judge.State(g)
			fresh := f.twin()
			for _, id := range state {
				fresh.take(all[slices.IndexFunc(all, func(a *article.Article) bool { return a.ID == id })])
			}
			fresh.counts(current)
		})
	}
}

// grown files a chain of that length, as if taken over, and gives its last manifest.
func grown(t testing.TB, n *nodetest.Node, now time.Time, length int) articletest.Council {
	c := articletest.NewCouncil(t, "alt.council", now, "", "ann", "bo")
	for seq := range length {
		if seq > 0 {
			c = c.Next(now)
		}
		if err := n.Store.Update(func(tx *store.Tx) error {
			for i, who := range []string{"ann", "bo"} {
				a, err := article.Sign(t.Context(), manifest.Draft(c.Group, c.Body, now), articletest.Key(who), 0)
				if err == nil {
					err = n.Judge.Restorer(tx).Article(a, int64(2*seq+i+1), now, nil)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

func TestAChainHasALimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	last := grown(t, f.Node, f.now(), 2047).Next(f.now())
	f.group = last.Group
	f.signed(last, "ann", "bo")
	f.want(article.Group, f.copyBy("ann", last.Next(f.now())))
	f.counts(last)
}

// BenchmarkCouncilCopy shows that a copy costs no more at the end of a long chain than of a short one.
func BenchmarkCouncilCopy(b *testing.B) {
	for _, length := range []int{4, 2000} {
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			n := nodetest.New(b, nodetest.Cheap(), time.Now)
			raw := grown(b, n, time.Now(), length).Next(time.Now()).Copies(time.Now(), "ann")[0].Raw
			for b.Loop() {
				if verdict := n.Judge.Try(b.Context(), rules.Origin{}, raw).Verdict; verdict != nil {
					b.Fatal(verdict)
				}
			}
		})
	}
}
