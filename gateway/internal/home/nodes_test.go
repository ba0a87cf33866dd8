//go:build slow

package home_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

func TestMain(m *testing.M) { rig.Main(m) }

type starter func(testing.TB, rig.Node) *rig.Process

func onBothNodes(t *testing.T, test func(t *testing.T, start, other starter)) {
	t.Run("box", func(t *testing.T) { test(t, rig.StartBox, rig.StartReference) })
	t.Run("reference", func(t *testing.T) { test(t, rig.StartReference, rig.StartBox) })
}

func connect(t *testing.T, node *rig.Process, s home.Signer) *home.Client {
	c := must(home.Connect(home.Options{Address: node.Addr, Key: s.Key, ChainFile: s.ChainFile}))
	t.Cleanup(c.Close)
	return c
}

// session runs lines of Python with s, the reference client's session for a key.
func session(t *testing.T, node *rig.Process, s home.Signer, lines ...string) string {
	t.Helper()
	script := fmt.Sprintf(`import asyncio
from unseenet.client.session import Session
from unseenet.core.crypto import Identity
async def main():
	s = Session.from_key(Identity.from_seed(bytes.fromhex("%x")), %q, display="Somebody", status=lambda _: None)
	s.add_node(%q)
	%s
	await s.close()
asyncio.run(main())`, s.Key.Seed(), s.ChainFile, node.Addr, strings.Join(lines, "\n\t"))
	return strings.TrimSpace(rig.Run(t, rig.Reference(t, "python", "-c", script)))
}

// Postage and min_ripe are the nodes' own. Only the first 2^26-300 iterations were made beforehand.
func TestRealNodesWithTheirDefaults(t *testing.T) {
	onBothNodes(t, func(t *testing.T, start, _ starter) {
		node, s := start(t, rig.Node{}), nearlyRipe(t)
		c, group := connect(t, node, s), manifest.GroupID("nostr.both", s.Key.Public())
		check(t, c.Upkeep(t.Context()))
		must(c.Publish(t.Context(), group, moderated(c.Key(), c.Key()), s))
		a := must(c.Sign(t.Context(), draft(group, "imported")))
		check(t, c.Post(t.Context(), a.Raw))
		if got := readAll(t, c, group, new([]byte)); !slices.Equal(got, []string{"imported"}) || a.Paid() != 24 {
			t.Errorf("%q at %d bits", got, a.Paid())
		}
		unripe := articletest.Post(t, articletest.Key("unripe"), group, time.Now(), "")
		_, err := c.Approve(t.Context(), unripe)
		wantRefusal(t, err, article.Ripening)
		wantRefusal(t, c.Post(t.Context(), unripe.Raw), article.Ripening)
		if level := session(t, node, s, "print(s.published_level())"); level != "0" {
			t.Errorf("the reference reads level %s in our state file", level)
		}
	})
}

func TestRealNodesAndTheReferenceClient(t *testing.T) {
	onBothNodes(t, func(t *testing.T, start, other starter) {
		signer := func(name string) home.Signer {
			return home.Signer{Key: articletest.Key(name), ChainFile: filepath.Join(t.TempDir(), "key.state.json")}
		}
		node, gateway, owner, author := start(t, rig.Node{Config: articletest.CheapNode}), signer("gateway"), signer("owner"), signer("author")
		c, group := connect(t, node, gateway), manifest.GroupID("nostr.both", owner.Key.Public())
		body := moderated(owner.Key.Public(), c.Key())
		check(t, c.Upkeep(t.Context()))
		must(c.Publish(t.Context(), group, body, owner))
		check(t, connect(t, node, author).Upkeep(t.Context()))

		id := session(t, node, author, fmt.Sprintf("g = %q", group), "await s.fetch_manifest(g)", "s.subscribe(g)", "await s.fetch_group(g)",
			`print(await s.post(g, "Grüße", "first\n.\n\nlast \n"))`)
		letters := must(c.Letters(t.Context(), nil)).Letters
		if len(letters) != 1 || letters[0].Submission.ID.String() != id || *letters[0].Sender != author.Key.Public() {
			t.Fatalf("%s came as %+v", id, letters)
		}
		approved := must(c.Approve(t.Context(), letters[0].Submission))
		check(t, errors.Join(c.Post(t.Context(), approved), c.Post(t.Context(), approved)))
		answer := must(c.Seal(t.Context(), letters[0].ReplyInbox, article.Message{Body: "sent"}.With("Subject", "Yours")))
		check(t, c.Post(t.Context(), answer.Raw))
		if got := session(t, node, author, "await s.fetch_group(s.my_inbox)", "print(*[m.sender_key + m.body for m in s.private_messages() if not m.to_key])"); got != c.Key().String()+"sent" {
			t.Errorf("the author got %q", got)
		}

		post := func(key keys.Private, m article.Message) error {
			return c.Post(t.Context(), articletest.Sign(t, key, m).Raw)
		}
		wantRefusal(t, post(author.Key, draft(group, "not approved")), article.Permission)
		wantRefusal(t, post(gateway.Key, draft("none@"+c.Key().Fingerprint(), "")), article.Group)
		wantRefusal(t, post(gateway.Key, articletest.Draft(group, time.Now().Add(3*time.Hour), "", "From: a", "Subject: b")), article.Date)

		var cursor []byte
		var all []string
		readAll(t, c, group, &cursor)
		must(c.Manifest(t.Context(), group))
		must(connect(t, node, owner).Publish(t.Context(), group, body.With("min_pow", canon.Int(7)), owner))
		if m := must(c.Manifest(t.Context(), group)); m.Serial != 2 {
			t.Errorf("serial %d", m.Serial)
		}
		for i := range 70 { // each is paid for again
			all = append(all, fmt.Sprint(i))
			check(t, post(gateway.Key, draft(group, all[i])))
		}
		node.Stop()
		node = start(t, node.Node)
		if got := readAll(t, c, group, &cursor); !slices.Equal(got, all) {
			t.Errorf("after a restart: %q", got)
		}
		last := articletest.Sign(t, gateway.Key, draft(group, "cancelled"))
		check(t, errors.Join(c.Post(t.Context(), last.Raw), post(gateway.Key, articletest.Draft(group, time.Now(), "", "Control: cancel "+last.ID.String())), c.Post(t.Context(), last.Raw)))
		if page := must(c.Read(t.Context(), group, cursor)); len(page.Articles) != 1 || must(c.Holds(t.Context(), last.ID)) || !must(c.Holds(t.Context(), letters[0].Submission.ID)) {
			t.Errorf("after a cancel came %d articles", len(page.Articles))
		}

		node.Stop()
		other(t, rig.Node{Addr: node.Addr, Config: articletest.CheapNode})
		if m := must(c.Publish(t.Context(), group, body, owner)); m.Serial != 3 {
			t.Errorf("serial %d on another node", m.Serial)
		}
		check(t, post(gateway.Key, draft(group, "elsewhere")))
		if got := readAll(t, c, group, &cursor); !slices.Equal(got, []string{"elsewhere"}) {
			t.Errorf("on another node: %q", got)
		}
	})
}
