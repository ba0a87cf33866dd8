package upstream_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/nodelist/nodelisttest"
)

func onion(name string) string { return name + strings.Repeat("2", 56-len(name)) + ".onion" }

// amongStrangers starts a box whose sources are a published node and three announced ones. Those
// come first, since the published one has not been reached yet.
func (w *world) amongStrangers(config string) (box, published *node, strangers []*node) {
	published = w.start(onion("published"), "")
	rootList := manifest.GroupID("unseenet.hierarchies", articletest.Key("project").Public())
	box = w.start("box", fmt.Sprintf("root_list = %q\n", rootList), nodelist.Node{Address: nodelist.Address{Host: onion("published"), Port: 119}})
	group := w.give(w.manifest("project", "unseenet.nodes.announce", ""), box).Group
	for _, name := range []string{onion("a"), onion("b"), onion("c")} {
		strangers = append(strangers, w.start(name, config))
		self := nodelist.Self{Name: "stranger", Address: "onion:" + name, Carries: canon.Object().With("groups", canon.Array(canon.String("*")))}
		draft := nodelisttest.Draft(w, self, group, time.Now())
		w.give(articletest.Sign(w, articletest.Key(name), draft), box)
	}
	first, _ := box.sources.Current()
	box.sources.Pulled(first[0], nil)
	all, _ := box.sources.Current()
	for _, source := range all[1:] {
		c := w.nodes[source.Address].client()
		w.must(box.sources.Check(source, c))
		c.Close()
	}
	if order := box.sources.For(""); len(order) != 4 || order[3].Address != published.address {
		w.Fatalf("the sources are %v", order)
	}
	return box, published, strangers
}

func TestRFC0055Section11StrangersCannotKeepAPostFromTheNetwork(t *testing.T) {
	for _, lie := range []string{"240 ok", "441 duplicate", "441 permission: not you", "441 postage: need 27 bits"} {
		t.Run(lie, func(t *testing.T) {
			simulate(t, func(w *world) {
				box, published, strangers := w.amongStrangers("")
				group := w.give(w.manifest("owner", "alt.a", ""), append(strangers, box, published)...)
				for _, n := range strangers {
					n.instead("240", func() string { return lie + "\r\n" })
				}
				published.instead("340", func() string { time.Sleep(15 * time.Second); return "340 go on\r\n" })
				post := w.write("ann", group)
				box.post(post, "240")
				published.holds(true, post)
			})
		})
	}
}

func TestPostsLeaveWhenOnlyStrangersAreLeft(t *testing.T) {
	for name, spoil := range map[string]func(*node){"down": (*node).unplug, "mute": func(n *node) { n.hangAt("200") }} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				box, published, strangers := w.amongStrangers("")
				spoil(published)
				post := w.write("ann", w.give(w.manifest("owner", "alt.a", ""), append(strangers, box)...))
				if _, took := box.post(post, "240"); took >= 30*time.Second {
					w.Errorf("it took %v", took)
				}
				for _, n := range append(strangers, box) {
					n.holds(true, post)
				}
			})
		})
	}
}

func TestAStrangerDoesNotSetThePrice(t *testing.T) {
	simulate(t, func(w *world) {
		box, published, _ := w.amongStrangers("[node]\nmin_pow = 20\n")
		box.post(w.write("ann", w.give(w.manifest("owner", "alt.a", ""), box, published)), "240")
		if got, want := box.client().Number("UNSEENET-MINPOW", 0), published.Settings.MinPow; got != want {
			w.Errorf("the box shows %d bits, not %d", got, want)
		}
	})
}

func TestStrangersCannotHideTheNewestManifest(t *testing.T) {
	simulate(t, func(w *world) {
		box, published, _ := w.amongStrangers("")
		latest := w.give(w.inbox(1), published)
		published.instead("200", func() string { time.Sleep(15 * time.Second); return "200 ok\r\n" })
		box.newest(true, latest)
	})
}

func TestAPostThatNoPeerIsPushedGoesToASource(t *testing.T) {
	for groups, pushed := range map[string]bool{"": false, "family.*": true, "*,!alt.*": true} {
		t.Run(groups, func(t *testing.T) {
			simulate(t, func(w *world) {
				source := w.start("source", "")
				box := w.start("box", from(source)+fmt.Sprintf("[[peer]]\nname = \"friend\"\naddress = \"friend:119\"\ngroups = %q\n", groups))
				public := w.write("ann", w.give(w.manifest("owner", "alt.a", ""), source, box))
				ours := w.write("ann", w.give(w.manifest("owner", "family.a", ""), source, box))
				box.post(public, "240")
				box.post(ours, "240")
				box.holds(true, public, ours)
				source.holds(true, public)
				source.holds(!pushed, ours)
			})
		})
	}
}
