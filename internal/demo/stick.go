package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

const passphrase = "demo"

// makeStick writes the vault of a new person, whose inbox is nearly out of time,
// and who has since used another device.
func (p poster) makeStick(path, node string) error {
	me, err := keys.Generate(rand.Reader)
	if err != nil {
		return err
	}
	inboxID := manifest.GroupID(manifest.InboxName, me.Public())
	inbox := firstManifest(manifest.InboxName, manifest.Inbox, me).With("min_pow", canon.Int(6)).
		With("retention_days", canon.Int(30)).With("expires", p.inAMonth())
	if err := p.post(me, manifest.Draft(inboxID, inbox, p.now)); err != nil {
		return err
	}
	if err := p.postState(me); err != nil {
		return err
	}
	plaintext := fmt.Appendf(nil, `{"v": 1, "default_identity": "sam",
		"identities": {"sam": {"seed": "%x", "display": "Sam", "in_use": true}},
		"groups": {%q: {"type": "inbox", "owner": true, "keys": {}, "manifest": %s}},
		"subscribed": [%[2]q, %[4]q], "nodes": [%q]}`, me.Seed(), inboxID, inbox.Canonical(), groupID(welcome), node)
	// The passphrase is printed, so a costly lock would only make the demo slow.
	file, err := vault.Seal(rand.Reader, passphrase, vault.FastCost(), plaintext)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return machine.ReplaceFile(path, file, 0o600)
}

// postState is the other device's write. It is dated back, so that the dock may write the
// next at once (UN-RFC 0044 section 7.1), and so it must come as from a peer.
func (p poster) postState(me keys.Private) error {
	then := p.now.Add(-manifest.StateInterval - 10*time.Minute)
	s := state.New()
	s.Updated = state.Time(then)
	s.Lists[state.Subscribed][groupID(garden)] = state.Entry{At: s.Updated}
	s.Lists[state.Contacts][neighbour("Ben").Public().String()] = state.Entry{At: s.Updated, Fields: canon.Object().With("name", canon.String("Ben"))}
	sealed, err := s.Seal(rand.Reader, me)
	if err != nil {
		return err
	}
	fields := firstManifest(manifest.StateName, manifest.State, me).With("state", canon.String(sealed)).With("expires", p.inAMonth())
	a, err := article.Sign(p.ctx, manifest.Draft(state.Group(me.Public()), fields, then), me, postage.Floor)
	if err != nil {
		return err
	}
	return p.client.Offer(a)
}

func (p poster) inAMonth() canon.Value {
	return canon.String(manifest.FormatExpires(p.now.Add(30 * manifest.Day)))
}
