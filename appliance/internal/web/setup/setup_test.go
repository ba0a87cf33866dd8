package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/gate"
	"unseenet-box/appliance/internal/web/port"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/vault"
	"unseenet-box/node"
)

const (
	chosenPassword = "password=correct+horse&again=correct+horse"
	bridge         = "obfs4 192.0.2.1:443 0123456789ABCDEF0123456789ABCDEF01234567 cert=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA iat-mode=0"
)

// box is what outlasts a power cut, and the owner's browser.
type box struct {
	State
	t          *testing.T
	dir        string
	jar        http.CookieJar
	gate       *gate.Gate
	passphrase string
	// joinedWith are the settings that Tor started with.
	joinedWith *node.Settings
	readOnly   bool
}

func (b *box) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *box) settings() node.Settings {
	s, _, err := node.ParseSettings(b.Settings)
	b.must(err)
	return s
}

// means tells whether the saved settings say the same to a node as a file.
func (b *box) means(file string) bool {
	s, _, err := node.ParseSettings([]byte(file))
	b.must(err)
	return reflect.DeepEqual(b.settings(), s)
}

func (b *box) start() {
	log, routes, server := slog.New(slog.DiscardHandler), web.NewRoutes(), &gate.Server{}
	c, err := port.LoadCertificate(&machine.RecordInMemory{}, rand.Reader, log)
	b.must(err)
	server.Certificate.Store(c)
	kept, err := records.Open(records.Options{Dir: b.dir, Random: rand.Reader, Log: log})
	b.must(err)
	routes.Handle("GET /{$}", web.Owner, func(http.ResponseWriter, *http.Request) {})
	b.gate, err = gate.New(gate.Options{
		Server: server, Routes: routes, Records: kept, SetUp: func() bool { return b.joinedWith != nil }, Locked: func() bool { return b.Locked },
		Origins: func() []string { return []string{""} }, Cost: vault.Cost{Passes: 1, KiB: 8}, Now: time.Now, Random: rand.Reader, Log: log,
	})
	b.must(err)
	b.must(Add(Options{
		Routes: routes, Records: kept, Gate: b.gate, State: func() State { return b.State },
		SetRole: func(_ context.Context, community bool) error { b.Community = community; return nil },
		SetLock: func(_ context.Context, p string) error { b.passphrase, b.Locked = p, p != ""; return nil },
		Join:    func(context.Context) error { b.joinedWith = new(b.settings()); return nil },
		SaveSettings: func(_ context.Context, edit func([]byte) ([]byte, error)) (warnings []string, err error) {
			if b.readOnly {
				return nil, errors.New("the file cannot be written")
			}
			file, err := edit(b.Settings)
			if err == nil {
				_, warnings, err = node.ParseSettings(file)
			}
			if err == nil {
				b.Settings = file
			}
			return warnings, err
		},
	}))
}

// ask follows the redirects, and fails unless they end at the path with the words.
func (b *box) ask(method, path, form, end string, words ...string) {
	b.t.Helper()
	r, w := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(form)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, c := range b.jar.Cookies(r.URL) {
		r.AddCookie(c)
	}
	b.gate.ServeHTTP(w, r)
	b.jar.SetCookies(r.URL, (&http.Response{Header: w.Header()}).Cookies())
	if to := w.Header().Get("Location"); to != "" {
		b.ask(http.MethodGet, to, "", end, words...)
		return
	}
	for _, word := range append(words, "") {
		if path != end || !strings.Contains(w.Body.String(), word) {
			b.t.Fatalf("at %s, and not at %s with %q:\n%s", path, end, word, w.Body)
		}
	}
}

func (b *box) post(path, form, end string, words ...string) {
	b.t.Helper()
	b.ask(http.MethodPost, path, form, end, words...)
}

// boxAt has taken the steps before one, with the plainest choices.
func boxAt(t *testing.T, step int, settings string) *box {
	jar, _ := cookiejar.New(nil)
	b := &box{State: State{Tor: true, Settings: []byte(settings)}, t: t, dir: t.TempDir(), jar: jar}
	b.start()
	invitation, err := b.gate.Invitation()
	b.must(err)
	_, key, _ := strings.Cut(invitation, "?")
	b.post("/claim", key, "/setup/password", `href="/setup/restore"`)
	for done := passwordStep; done < step; done++ {
		b.post(pathOf(done), map[int]string{passwordStep: chosenPassword}[done], pathOf(done+1))
	}
	return b
}

func TestNoStepIsSkippedAndAPowerCutLosesNone(t *testing.T) {
	for step := roleStep; step <= joinStep; step++ {
		b := boxAt(t, step, "")
		b.start()
		b.post("/setup/join", "", "/login")
		b.post("/login", chosenPassword, pathOf(step))
		b.post("/setup/password", "password=another+one&again=another+one", pathOf(step))
		if step < joinStep {
			b.post("/setup/join", "", pathOf(step))
		}
		b.post("/setup/role", "role=community", "/setup/lock")
		b.post("/login", chosenPassword, pathOf(max(step, lockStep)))
		if b.joinedWith != nil || !b.Community {
			t.Errorf("at step %d: %+v", step, b.State)
		}
	}
}

func TestTheLockIsNeverOtherThanTheOwnerBelieves(t *testing.T) {
	const herons = "&passphrase=seven+pale+herons&again=seven+pale+herons"
	b := boxAt(t, lockStep, "")
	for form, problem := range map[string]string{
		"mode=locked": "at least 12", "mode=locked&passphrase=seven+pale+herons&again=seven": "not the same", "mode=unattended" + herons: "chose Unattended",
	} {
		if b.post("/setup/lock", form, "/setup/lock", problem); b.Locked {
			t.Fatal(form)
		}
	}
	b.post("/setup/lock", "mode=locked"+herons, "/setup/carry")
	b.post("/setup/lock", "mode=locked", "/setup/carry")
	b.post("/setup/carry", "", "/setup/join")
	b.post("/setup/join", "", "/")
	b.post("/setup/lock", "mode=unattended", "/")
	b.post("/settings/access/lock", "mode=unattended&current=wrong", "/settings/access/lock", "not the box")
	if b.passphrase != "seven pale herons" {
		t.Fatalf("the passphrase is %q", b.passphrase)
	}
	if b.post("/settings/access/lock", "mode=unattended&current=correct+horse", "/settings/access", "Now unattended"); b.Locked {
		t.Error("it is still locked")
	}
}

func TestTopicsAreTakenAsPeopleTypeThem(t *testing.T) {
	b := boxAt(t, carryStep, "")
	b.post("/setup/carry", "carry=some&carries=+,", "/setup/carry", "at least one topic")
	b.post("/setup/carry", "carry=some&carries=alt.a@b", "/setup/carry", `value="alt.a@b"`, `id="carries-problem"`)
	for _, typed := range []string{"comp dk", "Comp, DK", "“comp dk”", " comp;\u00a0dk. "} {
		b.post("/setup/carry", "carry=some&files=on&carries="+url.QueryEscape(typed), "/setup/join")
		if !b.means("[node]\ncarries = 'comp,comp.*,dk,dk.*'\n[blobs]\nenabled = true") {
			t.Errorf("%q gives %s", typed, b.Settings)
		}
	}
	b.post("/setup/carry", "carry=all&carries=comp", "/setup/join")
	if !b.means("[node]\ncarries = '*'\n[blobs]\nenabled = false") {
		t.Errorf("everything is %s", b.Settings)
	}
}

func TestSettingsThatCannotBeWrittenAreOfferedAndKept(t *testing.T) {
	b := boxAt(t, carryStep, "[node]\ncarries = 'alt.*, !alt.test.*'\n[tor]\nbridges = ['"+bridge+"']\n")
	b.readOnly = true
	b.ask(http.MethodGet, "/setup", "", "/setup/carry", `value="some" checked`, `value="alt.* !alt.test.*"`)
	b.post("/setup/carry", "carry=all", "/setup/carry", "cannot be written")
	b.post("/setup/carry", "carry=some&carries=alt.*+!alt.test.*", "/setup/join", bridge)
	b.post("/setup/join", "bridges="+url.QueryEscape(bridge+"\r\n"), "/")
}

func TestTorStartsOnlyOnceItsBridgesAreSaved(t *testing.T) {
	b := boxAt(t, joinStep, "")
	b.post("/setup/join", "bridges=nonsense", "/setup/join", `id="bridges-problem"`)
	b.readOnly = true
	if b.post("/setup/join", "bridges="+url.QueryEscape(bridge), "/setup/join", "cannot be written"); b.joinedWith != nil {
		t.Fatal("it joined without them")
	}
	b.readOnly = false
	b.post("/setup/join", "bridges="+url.QueryEscape("Bridge "+strings.Replace(bridge, " cert", "\r\ncert", 1)+"\r\n"), "/")
	if bridges := b.joinedWith.Tor().Bridges; len(bridges) != 1 || bridges[0].Line() != bridge {
		t.Errorf("it joined with %s", b.Settings)
	}
}
