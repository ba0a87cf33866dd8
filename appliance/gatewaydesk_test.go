//go:build slow

package appliance

import (
	"bytes"
	"crypto/rand"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/reading/readingtest"
	"unseenet-box/gateway"
	"unseenet-box/hw"
	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
	"unseenet-box/internal/onntp"
)

// The relay's ports are free only in a namespace of this package's own.
func TestMain(m *testing.M) {
	relay.Install()
	rig.Isolate(m)
}

func (g *testGateway) await(what string, holds func(gateway.Status, gateway.GroupStatus) bool) gateway.Status {
	g.t.Helper()
	var v gatewaying.View
	defer func() {
		if g.t.Failed() {
			g.t.Logf("%+v\n%+v", v, v.Status)
		}
	}()
	rig.Eventually(g.t, what, 2*time.Minute, func() bool {
		v = g.Look(g.t.Context())
		return v.Status != nil && len(v.Status.Groups) == 1 && !v.Job.Working && holds(*v.Status, v.Status.Groups[0])
	})
	return *v.Status
}

// do follows an action's link, fills its form in with pairs of names and values, and waits for the group key.
func (g *testGateway) do(action, group string, fields ...string) {
	g.t.Helper()
	path, form := "/do/"+action+"?"+url.Values{"group": {group}}.Encode(), url.Values{}
	for pair := range slices.Chunk(fields, 2) {
		form.Set(pair[0], pair[1])
	}
	g.want(path, nil, http.StatusOK, "<form")
	g.want(path, form, http.StatusSeeOther, "/settings/gateway")
	g.await(action, func(gateway.Status, gateway.GroupStatus) bool { return true })
	if failure := g.View().Job.Failure; failure != "" {
		g.t.Fatalf("%s: %s", action, failure)
	}
}

func submitTo(t *testing.T, n *readingtest.Node, own gateway.PublicKey, author keys.Private, group, text string) {
	to, err := keys.ParsePublic(string(own))
	if err != nil {
		t.Fatal(err)
	}
	inner := article.Message{Body: string(articletest.Post(t, author, group, time.Now(), text).Raw)}.With("Content-Type", "message/unseenet")
	letter := inbox.Letter{Inbox: manifest.GroupID(manifest.InboxName, to), To: to, Form: inbox.OneEnvelope, Inner: inner, Sender: &author}
	draft, oneTime, err := letter.Seal(rand.Reader, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	n.Take(articletest.Sign(t, oneTime, draft))
}

func TestTheGatewaysPageSeesEachActionThrough(t *testing.T) {
	type (
		all = gateway.Status
		one = gateway.GroupStatus
	)
	nostr, node, bob := relay.Start(t, relay.SDK), readingtest.Start(t, "", nil), articletest.Key("bob")
	nostr.Group(t, "garden")
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	start := func(b *Box) *testGateway {
		b.Log = logger
		return startGatewayAt(t, b, true, node.Address, onntp.Direct)
	}
	first, second, details := start(newGatewayBox(t)), start(newGatewayBox(t)), gatewayDetails()
	details.Set("abuse", "club@example.org")
	page := "/group?" + url.Values{"source": {nostr.URL + "'garden"}}.Encode()

	// With the key on the box, the group is published unasked.
	first.want("/details", details, http.StatusSeeOther, "/add")
	first.want("/add", url.Values{"network": {"nostr"}, "relay": {nostr.URL}, "id": {"garden"}, "direction": {"both"}, "all": {"on"}}, http.StatusSeeOther, "/key")
	first.want("/key", url.Values{"place": {"box"}}, http.StatusSeeOther, "")
	s := first.await("the group is served", func(_ all, g one) bool { return g.Admitted && !first.View().Unpublished() })
	group := s.Groups[0].Group
	said := nostr.Say(t, "garden", "cy", "The beans are up")
	submitTo(t, node, s.Key, bob, group, "So are mine")
	first.await("both cross", func(_ all, g one) bool { return g.Imported == 1 && g.Exported == 1 && g.Exports == 0 })
	held := nostr.Holds(t, "garden")
	export := held[slices.IndexFunc(held, func(e nostrevent.Event) bool { return e.Has("unseenet") })]
	lookUp := url.Values{"id": {export.ID}}
	first.want("/complaints", lookUp, http.StatusOK, bob.Public().String())

	first.do("retract", group, "id", export.ID)
	rig.Eventually(t, "the relay drops the export", time.Minute, func() bool { return len(nostr.Holds(t, "garden")) == 1 })
	first.do("opt-out", "", "id", nostrevent.Npub(said.PubKey))
	first.await("the import is cancelled", func(_ all, g one) bool { return g.Cancelled == 1 })
	first.do("ban", group, "key", bob.Public().String(), "reason", "spam")
	submitTo(t, node, s.Key, bob, group, "Buy beans")
	first.await("the banned key is refused", func(_ all, g one) bool { return g.Refused == 1 })
	first.want(page, nil, http.StatusOK, "Lift the ban")
	first.do("unban", group, "key", bob.Public().String())

	details.Set("name", "<i>Second</i>")
	second.want("/details", details, http.StatusSeeOther, "/add")
	second.want("/add", url.Values{"network": {"nostr"}, "relay": {nostr.URL}, "id": {"garden"}, "join": {group}}, http.StatusSeeOther, "")
	request := func() gateway.Petition {
		pending := func(p gateway.Petition) bool { return p.State == "pending" }
		s := first.await("a request", func(s all, _ one) bool { return slices.ContainsFunc(s.Petitions, pending) })
		return s.Petitions[slices.IndexFunc(s.Petitions, pending)]
	}
	asked := request()
	first.want("/requests", nil, http.StatusOK, "&lt;i&gt;Second")
	first.do("refuse", group, "id", asked.ID, "reason", "<b>Not yet")
	second.await("the refusal", func(_ all, g one) bool { return g.Refusal != "" })
	second.want(page, nil, http.StatusOK, "&lt;b&gt;Not yet")
	second.do("ask-again", group)
	first.want("/do/approve?"+url.Values{"group": {group}}.Encode(), nil, http.StatusOK, "whose operator you know")
	first.do("approve", group, "id", request().ID)
	second.await("admission", func(_ all, g one) bool { return g.Admitted && len(g.Gateways) == 2 })

	var file bytes.Buffer
	from, passphrase := *first.box, func() (string, error) { return keyPassphrase, nil }
	from.Out = &file
	first.must(from.Backup(t.Context(), BackupOptions{To: "-", WithoutPosts: true, Passphrase: passphrase}))
	spare := newGatewayBox(t)
	first.must(spare.Restore(t.Context(), &file, passphrase))
	restored := startGateway(t, spare, true) // it can learn nothing from the node or the relay
	restored.awaitRunning()
	for _, words := range []string{bob.Public().String(), "Taken back", nostrevent.Npub(said.PubKey)} {
		restored.want("/complaints", lookUp, http.StatusOK, words)
	}

	board, stick, arrived := &hwtest.Board{}, t.TempDir(), make(chan struct{})
	go board.Hardware("").Sticks.Watch(t.Context(), func(s hw.Stick) { second.Arrived(s); close(arrived) })
	board.Plug("KEYS", stick)
	<-arrived
	second.want("/key", keyForm("stick", ""), http.StatusSeeOther, "/key")
	heir := second.View().Owner
	first.do("hand-over", group, "key", heir, "password", rig.Password)
	second.await("the offer", func(_ all, g one) bool { return g.Offer != nil })
	second.want(page, nil, http.StatusOK, "Take the group over")
	second.do("accept", group, "passphrase", keyPassphrase)
	second.await("the new owner", func(_ all, g one) bool { return string(g.Owner) == heir })
	second.do("remove-gateway", group, "key", string(s.Key), "passphrase", keyPassphrase)
	first.await("the removal", func(_ all, g one) bool { return !g.Admitted })
	first.want(page, nil, http.StatusOK, "has removed this gateway")
	second.want("/pause", url.Values{"paused": {"on"}}, http.StatusSeeOther, "")
	second.want("/key", keyForm("file", heir), http.StatusUnprocessableEntity, "cannot be replaced")

	first.stop()
	second.stop()
	sealed, err := os.ReadFile(filepath.Join(stick, second.View().KeyFile()))
	second.must(err)
	key, err := gateway.OpenKey(sealed, gateway.GroupKey, keyPassphrase)
	second.must(err)
	record, err := second.kept.Read("gateway")
	second.must(err)
	left := slices.Concat(log.Bytes(), record)
	files, _ := filepath.Glob(filepath.Join(second.box.folder().Gateway(), "*"))
	for _, path := range files {
		content, _ := os.ReadFile(path) // some are folders
		left = append(left, content...)
	}
	for _, secret := range []string{keyPassphrase, "group_key", string(key[:]), nostrevent.Secret(key).Hex()} {
		if len(files) == 0 || bytes.Contains(left, []byte(secret)) {
			t.Errorf("the log, the record or one of %v has %q", files, secret)
		}
	}
}
