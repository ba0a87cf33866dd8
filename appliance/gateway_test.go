package appliance

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/appliance/internal/web"
	screens "unseenet-box/appliance/internal/web/gateway"
	"unseenet-box/gateway"
	"unseenet-box/hw"
	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

const keyPassphrase = "five words make it good"

// testGateway is the real gateway behind its screens, in this process.
type testGateway struct {
	t *testing.T
	*gatewaying.Manager
	box       *Box
	kept      *records.Folder
	routes    *web.Routes
	community atomic.Bool
	starts    atomic.Int32
	last      atomic.Pointer[supervise.Options]
	stop      func()
}

func newGatewayBox(t *testing.T) *Box {
	return &Box{Data: t.TempDir(), Cost: vault.FastCost(), Out: io.Discard, Err: io.Discard, Log: slog.New(slog.DiscardHandler), Now: time.Now, Random: rand.Reader}
}

// startGateway reaches neither a node nor a relay.
func startGateway(t *testing.T, b *Box, community bool) *testGateway {
	return startGatewayAt(t, b, community, "127.0.0.1:1119", noNetwork)
}

func startGatewayAt(t *testing.T, b *Box, community bool, node string, dial onntp.Dialer) *testGateway {
	g := &testGateway{t: t, box: b, routes: web.NewRoutes()}
	g.community.Store(community)
	k, _, err := b.keys()
	g.must(err)
	g.kept, err = b.openRecords(k)
	g.must(err)
	g.Manager = gatewaying.New(gatewaying.Options{
		Records: g.kept, Folder: b.folder().Gateway(), Community: g.community.Load, Node: func() string { return node },
		Clock: func(context.Context) (time.Time, error) { return time.Now(), nil }, DockBusy: func() bool { return false },
		Process: func(ctx context.Context, o supervise.Options) error {
			g.last.Store(&o)
			g.starts.Add(1)
			world := gateway.Options{Now: time.Now, DialNode: dial, DialOut: dial}
			return gatewaying.Serve(ctx, hurried(t, o.Order), o.Files[0], world, func(bool) *slog.Logger { return b.Log })
		},
		Cost: b.Cost, Now: b.Now, Random: b.Random, Log: b.Log,
	})
	screens.Add(g.routes, screens.Options{Manager: g.Manager, Now: time.Now, CheckPassword: func(_ *http.Request, password string) error {
		return map[bool]error{false: errors.New("that is not the box's password")}[password == rig.Password]
	}})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { g.Run(ctx) })
	g.stop = func() { cancel(); running.Wait() }
	t.Cleanup(g.stop)
	return g
}

// hurried takes the waits and the postage out of an order, which the page has no fields for.
func hurried(t *testing.T, line []byte) []byte {
	var order struct{ Options gateway.Options }
	unread := json.Unmarshal(line, &order)
	c := &order.Options.Config
	c.Interval, c.ExportDelayMax, c.PowBits, c.ExportMinPow = 1, 0, 6, 6
	line, err := json.Marshal(order)
	if err = errors.Join(unread, err); err != nil {
		t.Error(err)
	}
	return line
}

func (g *testGateway) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// want sends a form, or gets the page if there is none. The words are in the page, or in where it leads.
func (g *testGateway) want(path string, form url.Values, status int, words string) string {
	g.t.Helper()
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == nil]
	r, w := httptest.NewRequest(method, "/settings/gateway"+path, strings.NewReader(form.Encode())), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	g.routes.ServeHTTP(w, r)
	if all := w.Body.String() + w.Header().Get("Location"); w.Code != status || !strings.Contains(all, words) {
		g.t.Fatalf("%s %s gives %d, and not %d with %q:\n%s", method, path, w.Code, status, words, all)
	}
	return w.Body.String()
}

func gatewayDetails() url.Values {
	return url.Values{"name": {"Club"}, "operator": {articletest.Key("ann").Public().String()}, "policy": {"Text only."}, "per-hour": {"10"}, "duties": {"on"}}
}

func (g *testGateway) setUp() {
	g.t.Helper()
	g.want("/details", gatewayDetails(), http.StatusSeeOther, "/add")
}

func (g *testGateway) awaitRunning() *gateway.Status {
	g.t.Helper()
	var v gatewaying.View
	rig.Eventually(g.t, "the gateway answers", time.Minute, func() bool { v = g.Look(g.t.Context()); return v.Status != nil })
	return v.Status
}

func keyForm(place, was string) url.Values {
	return url.Values{"place": {place}, "was": {was}, "passphrase": {keyPassphrase}, "again": {keyPassphrase}}
}

func TestAHomeBoxRunsNoGatewayAndSaysWhy(t *testing.T) {
	b := newGatewayBox(t)
	first := startGateway(t, b, true)
	first.setUp()
	first.stop()

	g := startGateway(t, b, false) // as when its role was lost to a damaged card
	g.want("", nil, http.StatusOK, "UN-RFC 0023 section 6.3")
	for pattern := range g.routes.All() {
		method, path, _ := strings.Cut(pattern, " /settings/gateway/")
		if form := map[string]url.Values{"POST": gatewayDetails()}[method]; path != "" {
			g.want("/"+path, form, http.StatusNotFound, "No gateway on a Home box")
		}
	}
	if g.stop(); g.Pause(false) == nil || g.starts.Load() > 0 || len(screens.News(g.View(), time.Now()).Notices) > 0 {
		t.Errorf("it was started %d times, or can be changed", g.starts.Load())
	}
}

func TestAStationHasAGatewayOnlyOnceItHasJoinedAsACommunity(t *testing.T) {
	h := newTestHost(t)
	s, _ := h.begin()
	for p, status := range map[profile]int{{}: 404, {Role: homeRole, Joined: true}: 404, {Role: communityRole}: 404, {Role: communityRole, Joined: true}: 200} {
		s.mu.Lock()
		s.chosen.profile = p
		s.mu.Unlock()
		w := httptest.NewRecorder()
		if s.routes.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/settings/gateway/details", nil)); w.Code != status {
			t.Errorf("%+v: %d", p, w.Code)
		}
	}
}

func TestAGatewayIsSetUpOnlyWithItsDutiesAndKeepsWhatWasTyped(t *testing.T) {
	g := startGateway(t, newGatewayBox(t), true)
	g.want("", nil, http.StatusOK, "A gateway is not hidden")
	g.want("/add", url.Values{}, http.StatusSeeOther, "/settings/gateway")
	for field, words := range map[string]string{"duties": "tick the box", "operator": "not a public key", "per-hour": "whole number", "name": "a name"} {
		form := gatewayDetails()
		form.Del(field)
		if page := g.want("/details", form, http.StatusUnprocessableEntity, words); !strings.Contains(page, "Text only.") || g.View().SetUp {
			t.Errorf("without %s the policy is lost, or it is set up", field)
		}
	}
	g.setUp()
	key := g.awaitRunning().Key
	form := gatewayDetails()
	form.Set("name", "Library")
	if g.want("/details", form, http.StatusSeeOther, ""); g.awaitRunning().Key != key {
		t.Error("a new name made a new key")
	}
	g.want("/pause", url.Values{"paused": {"on"}}, http.StatusSeeOther, "")
	g.want("", nil, http.StatusOK, "switched off")
	g.want("/do/stop", url.Values{"key": {string(key)}}, http.StatusUnprocessableEntity, "is not running")
}

func TestAGroupKeyOnAStickIsAskedForAndNeverOnTheBox(t *testing.T) {
	g, board := startGateway(t, newGatewayBox(t), true), &hwtest.Board{}
	arrived := make(chan struct{})
	go board.Hardware("").Sticks.Watch(t.Context(), func(s hw.Stick) { g.Arrived(s); close(arrived) })
	g.setUp()
	g.want("/add", url.Values{"network": {"nostr"}, "relay": {"relay.example.org'garden"}}, http.StatusSeeOther, "/key")
	g.want("/key", keyForm("stick", ""), http.StatusUnprocessableEntity, "No stick is plugged")
	root := t.TempDir()
	stick := board.Plug("KEYS", root)
	<-arrived
	g.want("/key", keyForm("stick", ""), http.StatusSeeOther, "/key")
	g.want("/key", keyForm("stick", ""), http.StatusUnprocessableEntity, "nothing was changed")

	v := g.View()
	file, err := os.ReadFile(filepath.Join(root, v.KeyFile()))
	g.must(err)
	key, err := gateway.OpenKey(file, gateway.GroupKey, keyPassphrase)
	g.must(err)
	record, err := g.kept.Read("gateway")
	g.must(err)
	if string(key.Public()) != v.Owner || v.KeyOnBox || bytes.Contains(record, []byte("group_key")) || stick.Writes() != 1 || !stick.Ejected() {
		t.Errorf("%+v, after %d writes", v, stick.Writes())
	}
	g.awaitRunning()
	g.want("", nil, http.StatusOK, "Publish your groups")
	g.want("/do/create-groups", url.Values{"passphrase": {"another"}}, http.StatusUnprocessableEntity, "does not open the group key")
	g.want("/do/ban", url.Values{"passphrase": {keyPassphrase}, "key": {"ann"}}, http.StatusUnprocessableEntity, "no public key")
	if page := g.want("/do/stop", nil, http.StatusOK, "Stop a key"); strings.Contains(page, "passphrase") {
		t.Error("the key is asked for where it is not needed")
	}
	stick.Pull()
	g.want("/do/create-groups", url.Values{"passphrase": {keyPassphrase}}, http.StatusUnprocessableEntity, "No stick with the file")
}

func TestAGroupKeyLeavesTheBoxOnlyForThePasswordAndOnceItsCopyOpens(t *testing.T) {
	g := startGateway(t, newGatewayBox(t), true)
	g.setUp()
	g.want("/key", url.Values{"place": {"box"}}, http.StatusSeeOther, "")
	form := keyForm("file", g.View().Owner)
	g.want("/key", form, http.StatusUnprocessableEntity, "not the box&#39;s password")
	g.want("/key/file", nil, http.StatusGone, "")
	g.want("/do/hand-over?group=garden", url.Values{"key": {"x"}}, http.StatusUnprocessableEntity, "not the box&#39;s password")
	form.Set("password", rig.Password)
	g.want("/key", form, http.StatusSeeOther, "")
	key, err := g.OpenKey([]byte(g.want("/key/file", nil, http.StatusOK, "UNSVAULT1")), keyPassphrase)
	g.must(err)
	if g.ForgetKey(gateway.Key{1}) == nil || g.ForgetKey(key) != nil || g.View().KeyOnBox {
		t.Error("the wrong key took it off, or the right one did not")
	}
}

func TestAGroupKeyThatCannotBeSavedLeavesTheDownloadOfTheLast(t *testing.T) {
	g := startGateway(t, newGatewayBox(t), true)
	g.setUp()
	g.must(g.MakeKey(gatewaying.InFile, keyPassphrase))
	g.kept.Close()
	if g.MakeKey(gatewaying.InFile, keyPassphrase) == nil {
		t.Fatal("the key was saved")
	}
	_, file := g.Download()
	_, err := g.OpenKey(file, keyPassphrase)
	g.must(err)
}

func TestWhoWroteEachExportComesBackFromABackup(t *testing.T) {
	author, group := articletest.Key("bob").Public().String(), "nostr.garden@"+articletest.Key("ann").Public().Fingerprint()
	old := startGateway(t, newGatewayBox(t), true)
	seed := fmt.Appendf(nil, `{"v":1,"groups":[{"v":1,"group":%q,"exports":[{"article":%q,"author":%q,"id":"abc123"}]}]}`, group, article.ID{1}, author)
	old.must(errors.Join(old.kept.Write("gateway-saved-1", seed[:20]), old.kept.Write("gateway-saved-2", seed[20:])))
	old.setUp()
	key := old.awaitRunning().Key
	rig.Eventually(t, "the journal alone has the record", time.Minute, func() bool {
		_, err := old.kept.Read("gateway-saved-2")
		return errors.Is(err, fs.ErrNotExist)
	})
	old.last.Load().Changed(supervise.Status{Why: "it crashed"})
	rig.Eventually(t, "it is started again without the backup", time.Minute, func() bool { return !bytes.Contains(old.last.Load().Order, []byte("abc123")) })
	old.awaitRunning()
	old.want("/do/stop", url.Values{"key": {author}}, http.StatusSeeOther, "")

	passphrase := func() (string, error) { return keyPassphrase, nil }
	for _, when := range []string{"running", "stopped"} {
		if when == "stopped" {
			old.stop()
		}
		var file bytes.Buffer
		from := *old.box
		from.Out = &file
		old.must(from.Backup(t.Context(), BackupOptions{To: "-", WithoutPosts: true, Passphrase: passphrase}))
		b := newGatewayBox(t)
		old.must(b.Restore(t.Context(), &file, passphrase))
		g := startGateway(t, b, true)
		if status := g.awaitRunning(); status.Key != key || len(status.Stopped) != 1 {
			t.Errorf("from a gateway that was %s: %+v", when, status)
		}
		g.want("/complaints", url.Values{"id": {" abc123 "}}, http.StatusOK, "1 post found")
		g.want("/complaints", url.Values{"id": {"abc"}}, http.StatusOK, "no record")
	}

	_, err := old.box.folder().Stage()
	old.must(errors.Join(err, old.box.folder().Commit()))
	if _, err := os.Stat(old.box.folder().Gateway()); err == nil {
		t.Error("a reset leaves the journal")
	}
}

func TestARoomApprovedByPostJoinsTheSettingsAndTheTokenIsOnlyInTheBackup(t *testing.T) {
	b := newGatewayBox(t)
	first := startGateway(t, b, true)
	first.setUp()
	first.stop()
	record, err := first.kept.Read("gateway")
	first.must(err)
	const account = `"matrix":{"homeserver":"https://x.invalid","user":"@gateway:x.invalid"},"matrix_token":"syt_word","groups":`
	group := "matrix.tea@" + articletest.Key("ann").Public().Fingerprint()
	approved := fmt.Appendf(nil, `{"v":1,"desk":{"invitations":[{"network":"matrix","room":"!a","source":"#tea:x.invalid","group":%q,"join":true,"state":"approved"}]}}`, group)
	first.must(errors.Join(first.kept.Write("gateway", bytes.Replace(record, []byte(`"groups":`), []byte(account), 1)), first.kept.Write("gateway-saved-1", approved)))

	g := startGateway(t, b, true)
	rig.Eventually(t, "the room is in the settings", time.Minute, func() bool { return len(g.View().Groups) == 1 })
	if got := g.View().Groups[0]; got != (gatewaying.Group{Network: "matrix", ID: "#tea:x.invalid", Join: group}) {
		t.Errorf("%+v", got)
	}
	g.awaitRunning()
	g.want("/forget", url.Values{"network": {"matrix"}}, http.StatusConflict, "still carries")
	if strings.Contains(g.want("/matrix", nil, http.StatusOK, "@gateway:x.invalid"), "syt_") {
		t.Error("the page has the token")
	}
	var file bytes.Buffer
	from, spare, passphrase := *b, newGatewayBox(t), func() (string, error) { return keyPassphrase, nil }
	from.Out = &file
	g.must(from.Backup(t.Context(), BackupOptions{To: "-", WithoutPosts: true, Passphrase: passphrase}))
	g.must(spare.Restore(t.Context(), &file, passphrase))
	if record, err = startGateway(t, spare, false).kept.Read("gateway"); !bytes.Contains(record, []byte("syt_word")) {
		t.Errorf("the backup lacks the token: %v", err)
	}
}
