package appliance

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/gateway"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/schedule"
	"unseenet-box/internal/vault"
	"unseenet-box/internal/vectors"
	"unseenet-box/node"
)

const (
	storedPeer = "[[peer]]\nname = %q\naddress = %q\npassword = 'a secret of two nodes'\n"
	storedNode = articletest.CheapNode + "name = %q\nretention_days = 4000\npull_interval = 1\n" +
		"[network]\nsources = []\n[blobs]\nenabled = true\nretention_days = 4000\n" + storedPeer
)

// story is forty days of a household.
type story struct {
	*datedBox
	household
	in     string
	ann    keys.Private
	garden string
}

// writeBox leaves a data folder, a backup of it, a stick, and a locked box with its backup.
func writeBox(t *testing.T, dir string) {
	// A box doubts any time before it was built, so this one is far ahead.
	began, data := time.Date(2060, time.March, 1, 9, 0, 0, 0, time.UTC), filepath.Join(dir, "data")
	s := &story{datedBox: boxOn(t, data, began), in: dir, ann: articletest.Key("ann")}
	s.household = household{
		Password: rig.Password, Passphrase: desktest.Passphrase, Received: "About the beans", Held: "About the cat", CopiesName: "Ann's copies", Timer: "a kept timer",
	}
	s.on(s.startFriend())
	s.setUp()
	s.fillStore()
	s.dockStick()
	s.until("the peer has all", func() bool { a := s.measured(); return !a.Fill.First && a.Peers[0].Queue == 0 })
	s.off()
	s.addTunnel()
	s.addGateway()
	s.addChainAndTimer()

	// It believes no leap of over thirty days. After two, the letters are gone from the node.
	s.datedBox = boxOn(t, data, began.AddDate(0, 0, 20))
	s.on("")
	s.off()
	s.datedBox = boxOn(t, data, began.AddDate(0, 0, 40))
	s.on("")
	s.post(articletest.Post(t, s.ann, s.garden, s.box.Now(), "Only the log has this."))
	s.withdraw("And this was withdrawn there.")
	s.Owed = 2 // the post and the cancel
	s.backUp(s.box, "backup.tar.age")
	s.pullPlug()

	locked := boxOn(t, filepath.Join(dir, "locked"), s.box.Now()).box
	locked.Passphrase = s.Passphrase
	s.must(locked.makeFolder())
	_, _, err := locked.keys()
	s.must(err)
	s.backUp(locked, "locked.tar.age")

	s.Now = s.box.Now().Add(time.Minute)
	known, err := json.MarshalIndent(s.household, "", " ")
	s.must(errors.Join(err, os.WriteFile(filepath.Join(dir, "household.json"), known, 0o600), os.RemoveAll(s.dir.Runtime())))
}

// startFriend gives the address of a peer that has a post to pull.
func (s *story) startFriend() string {
	settings, _, err := node.ParseSettings(fmt.Appendf(nil, storedNode, "friend", "attic", "attic.invalid:119"))
	s.must(err)
	t := s.t
	n, err := node.Open(node.Options{Dir: t.TempDir(), Settings: settings, Now: s.box.Now, Dial: noNetwork, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)})
	s.must(err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	served := make(chan error)
	go func() { served <- n.Serve(t.Context(), l) }()
	t.Cleanup(func() { s.must(errors.Join(<-served, n.Close())) })

	c, err := onntp.Dial(t.Context(), onntp.Direct, l.Addr().String(), longEnough)
	s.must(err)
	defer c.Close()
	bob := articletest.Key("bob")
	news := articletest.Manifest(t, bob, "news", s.box.Now(), `"retention_days":3650`)
	s.must(errors.Join(c.Post(news.Raw), c.Post(articletest.Post(t, bob, news.Group, s.box.Now(), "From the peer.").Raw)))
	s.Groups = append(s.Groups, news.Group)
	return l.Addr().String()
}

func (s *story) setUp() {
	ctx := s.t.Context()
	invitation, err := s.s.gate.Invitation()
	s.must(errors.Join(err, s.s.setRole(ctx, communityRole), s.s.sticks.queue.Switch(true)))
	_, key, _ := strings.Cut(invitation, "key=")
	s.owner = rig.SetUp(s.t, s.page.origins()[0], url.Values{"key": {key}})
	_, err = s.s.saveSettings(ctx, func([]byte) ([]byte, error) {
		return fmt.Appendf([]byte("# A comment of the owner's, with é.\n"), storedNode, "attic", "friend", friendAddress), nil
	})
	s.must(err)
	s.Token = regexp.MustCompile(`box_\w+`).FindString(s.send("/settings/access", "name", "Prometheus"))
	s.send("/settings/access/reading", "reading", "open")
	s.send("/settings/updates/address", "address", "https://files.example/updates")
}

func (s *story) post(articles ...*article.Article) {
	s.t.Helper()
	c := s.client()
	defer c.Close()
	for _, a := range articles {
		s.must(c.Post(a.Raw))
	}
}

func (s *story) group(name, fields string) string {
	m := articletest.Manifest(s.t, s.ann, name, s.box.Now(), fields)
	s.post(m)
	s.Groups = append(s.Groups, m.Group)
	return m.Group
}

func (s *story) withdraw(text string) {
	a := articletest.Post(s.t, s.ann, s.garden, s.box.Now(), text)
	s.post(a, articletest.Control(s.t, s.ann, s.garden, s.box.Now(), "cancel "+a.ID.String(), ""))
	s.Withdrawn = append(s.Withdrawn, string(a.Raw))
}

func (s *story) fillStore() {
	t, now, file := s.t, s.box.Now(), []byte("\x89PNG of the cat")
	s.garden = s.group("garden", `"retention_days":3650`)
	family := s.group("family", `"local":true,"retention_days":3650,"attachments":{"max_size":1000,"types":["image/*"]}`)
	s.group(manifest.InboxName, `"type":"inbox","retention_days":30`)
	first, misspelt := articletest.Post(t, s.ann, s.garden, now, "The beans are up, été."), articletest.Post(t, s.ann, s.garden, now, "Mispelt.")
	s.post(first, articletest.Post(t, articletest.Key("bob"), s.garden, now, "So are mine.", "References: "+first.ID.String()))
	s.post(misspelt, articletest.Post(t, s.ann, s.garden, now, "Misspelt.", "Supersedes: "+misspelt.ID.String()))
	s.Withdrawn = append(s.Withdrawn, string(misspelt.Raw))
	s.withdraw("Regretted.")

	s.File, s.FileSize = blob.ID(file), int64(len(file))
	photo, err := article.Sign(t.Context(), articletest.Draft(family, now, "The cat.", "From: Ann", "Subject: A photo",
		fmt.Sprintf("Blobs: %s=%d", s.File, s.FileSize), fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d", s.File, s.FileSize)),
		s.ann, postage.Floor+postage.BlobBits(s.FileSize))
	c := s.client()
	s.must(errors.Join(err, c.PostBlob(s.File, file), c.Post(photo.Raw)))

	for _, order := range []control.Request{
		{Action: control.DropGroup, Subject: s.group("unwanted", "")},
		{Action: control.RefuseBlob, Subject: blob.ID([]byte("unwanted")), Reason: "a reason"},
	} {
		_, err := s.s.ask(t.Context(), order)
		s.must(err)
	}
}

func (s *story) writeToAnn(from, subject string) {
	sender, to := articletest.Key(from), s.ann.Public()
	inner := article.Message{Body: "Dear Ann"}.With("From", from).With("Subject", subject)
	letter := inbox.Letter{Inbox: manifest.GroupID(manifest.InboxName, to), To: to, Form: inbox.OneEnvelope, Inner: inner, Sender: &sender}
	draft, oneTime, err := letter.Seal(rand.Reader, s.box.Now())
	s.must(err)
	s.post(articletest.Sign(s.t, oneTime, draft))
}

// dockStick leaves one letter on a paired stick, one with the keeper, and a copy of the vault on the box.
func (s *story) dockStick() {
	root := filepath.Join(s.in, "stick")
	file, err := vault.Seal(rand.Reader, s.Passphrase, s.box.Cost, []byte(`{"identities":{`+desktest.Identity("ann")+`}}`))
	s.must(errors.Join(err, os.MkdirAll(filepath.Dir(vaultOn(root)), 0o700), os.WriteFile(vaultOn(root), file, 0o600)))
	plugged, number := s.plug(root, sticks.Locked)
	s.send("/sticks", "stick", number, "passphrase", s.Passphrase)
	s.send("/me/keeper/on", "identity", s.ann.Public().Fingerprint(), "label", "Ann")
	s.until("the keeper is on", func() bool { return len(s.s.keeper.Household()) == 1 && s.deskRests() })
	s.writeToAnn("bob", s.Received)
	s.send("/me/sync")
	s.awaitLetter(s.Received)
	s.send("/me/pairing", "name", "The blue one")
	s.send("/me/spare/keep", "name", s.CopiesName)
	s.until("the box has a copy", func() bool { return strings.Contains(s.get(s.owner, "/settings/sticks/copies"), "Last copied") })
	s.eject(plugged)
	s.Groups = append(s.Groups, manifest.GroupID("state", s.ann.Public()))

	holds := func() bool { return s.s.keeper.Household()[0].Used > 0 }
	if holds() {
		s.t.Fatal("the keeper still has the first letter")
	}
	s.writeToAnn("cat", s.Held)
	s.must(s.s.keeper.Keep(s.t.Context(), keeper.Visit{Key: s.ann.Public(), InUse: true}, "Ann")) // which has it look now
	s.until("the keeper holds the second letter", holds)
}

func (s *story) addTunnel() {
	free, err := net.ListenPacket("udp", "127.0.0.1:0")
	s.must(err)
	t := s.tunnel()
	s.must(errors.Join(free.Close(), t.TurnOn(free.LocalAddr().(*net.UDPAddr).AddrPort().Port()), t.AllowOutside("home.example.org")))
	invitation, err := t.Add("Ann's phone")
	s.must(errors.Join(err, t.TurnOff()))
	s.Device = invitation.Private
}

func (s *story) addGateway() {
	o := s.gateway(func(m *gatewaying.Manager) {
		s.must(m.Describe(gatewaying.Details{Name: "Club", Operator: s.ann.Public().String(), Abuse: "club@example.org", Policy: "Text only.", Listed: true, PerHour: 7}))
		s.must(m.Add(gatewaying.Group{Network: "nostr", Relay: "wss://relay.invalid", ID: "garden", Both: true, All: true}))
		s.must(m.MakeKey(gatewaying.OnBox, ""))
	})
	bob := articletest.Key("bob").Public()
	o.Saved = fmt.Appendf(nil, `{"v":1,"groups":[{"v":1,"group":%q,"exports":[{"article":%q,"author":%q,"id":"abc123"}]}]}`,
		o.Config.GroupID(o.Config.Groups[0]), article.ID{1}, bob)
	_, err := gateway.Do(s.t.Context(), o, gateway.Request{Action: gateway.Stop, Key: bob.String()})
	s.must(err)
}

// addChainAndTimer does what an announced box would, but that takes Tor and hours of ripening.
func (s *story) addChainAndTimer() {
	var ripe struct {
		Seed     vectors.Hex `json:"seed_hex"`
		Ripening json.RawMessage
	}
	text, err := os.ReadFile("../internal/interop/testdata/ripe_key.json")
	s.must(errors.Join(err, json.Unmarshal(text, &ripe)))
	value, err := canon.Parse(ripe.Ripening)
	s.must(err)
	chain, err := ripen.ParseChain(value)
	s.must(errors.Join(err, s.box.chains().Adopt(s.t.Context(), keys.FromSeed([32]byte(ripe.Seed)).Public(), chain)))

	ctx, stop := context.WithTimeout(s.t.Context(), longEnough)
	defer stop()
	timers := s.box.openTimers(s.box.openClock())
	timers.Add(schedule.Timer{Name: s.Timer, Kept: true, First: func(now time.Time) time.Time { stop(); return now.AddDate(0, 0, 100) }})
	timers.Run(ctx)
}

func (s *story) backUp(b *Box, name string) {
	s.must(b.Backup(s.t.Context(), BackupOptions{To: filepath.Join(s.in, name), Passphrase: s.passphrase}))
}

// pullPlug leaves the store as it is before a stop brings its index up to date.
func (s *story) pullPlug() {
	aside := filepath.Join(s.in, "store")
	s.must(os.CopyFS(aside, os.DirFS(s.dir.Store())))
	names, _ := filepath.Glob(filepath.Join(aside, "*"))
	for _, name := range append(names, aside) { // CopyFS has let everybody read them
		info, err := os.Stat(name)
		s.must(err)
		s.must(os.Chmod(name, info.Mode()&0o700))
	}
	s.off()
	s.must(errors.Join(os.RemoveAll(s.dir.Store()), os.Rename(aside, s.dir.Store())))
}
