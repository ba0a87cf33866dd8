package appliance

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/appliance/internal/machinetest"
	"unseenet-box/appliance/internal/system"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/gate"
	"unseenet-box/appliance/internal/web/settings"
	"unseenet-box/hw"
	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
	"unseenet-box/updates"
	"unseenet-box/updates/updatestest"
)

// flashed is a box on its firmware, with real slots behind the real line, and an owner.
type flashed struct {
	walk
	init      *machinetest.Machine
	publisher *updatestest.Publisher
	owner     *http.Client
	end       func()
}

func newFlashed(t *testing.T, pinned bool) flashed {
	h := newTestHost(t)
	f := flashed{init: &machinetest.Machine{}, publisher: updatestest.NewPublisher(t)}
	var lists []byte
	if pinned {
		lists = f.publisher.Lists()
	}
	slots := updatestest.NewCard(t, "1.0.0", lists).Start()
	l, err := net.Listen("unix", filepath.Join(h.dir.Runtime(), "init"))
	h.must(err)
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = system.Serve(t.Context(), l.(*net.UnixListener), system.Firmware{Machine: f.init, Updater: slots, Board: new(hwtest.Board).Hardware(t.TempDir())})
	})
	t.Cleanup(serving.Wait)
	firmware, err := system.Dial(t.Context(), l.Addr().String())
	h.must(err)
	h.box.firmware, h.box.Board = &firmware, firmware.Board
	h.must(os.WriteFile(filepath.Join(firmware.Board.Boot, gate.CodeFile), []byte("a code of mine"), 0o600))
	s, end := h.begin()
	h.machine.living.Store(s)
	f.walk, f.end = walk{h, s, h.page.origins()[0]}, end
	f.owner = rig.SetUp(t, f.base, url.Values{"code": {"a code of mine"}})
	return f
}

func (f flashed) holds(page string, words ...string) {
	f.t.Helper()
	for _, w := range words {
		if !strings.Contains(page, w) {
			f.t.Fatalf("%q is not in:\n%s", w, page)
		}
	}
}

func (f flashed) get(path string) string {
	f.t.Helper()
	_, page := f.ask(*f.owner, http.MethodGet, path)
	return page
}

func (f flashed) send(path string, form url.Values) string {
	f.t.Helper()
	response, err := f.owner.PostForm(f.base+path, form)
	f.must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	f.must(err)
	return string(page)
}

// upload reads the answer only once all is sent, as a browser does.
func (f flashed) upload(content []byte, site string) string {
	f.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile("file", "box"+updates.Extension)
	_, _ = part.Write(content)
	f.must(form.Close())
	request, err := http.NewRequest(http.MethodPost, f.base+"/settings/updates/upload", &body)
	f.must(err)
	request.Header = http.Header{"Content-Type": {form.FormDataContentType()}, "Sec-Fetch-Site": {site}}
	for _, cookie := range f.owner.Jar.Cookies(request.URL) {
		request.AddCookie(cookie)
	}
	conn, err := net.Dial("tcp", request.URL.Host)
	f.must(err)
	defer conn.Close()
	request.Close = true
	// Another site is refused unread, so the connection may break after its answer.
	if err := request.Write(conn); site == "same-origin" {
		f.must(err)
	}
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func TestAnOwnerTrustsAPublisherUploadsAndRestarts(t *testing.T) {
	t.Parallel()
	f := newFlashed(t, false)
	const screen = "/settings/updates"
	f.holds(f.get(screen), "This box runs version 1.0.0.", "takes nobody’s updates yet")
	list := strings.ReplaceAll(string(f.publisher.Lists()), "\n", "\r\n") // as a form sends it
	f.holds(f.send(screen+"/trust", url.Values{"list": {list}, "password": {"a guess of mine"}}), "Nothing was changed")
	f.holds(f.send(screen+"/trust", url.Values{"list": {list}, "password": {rig.Password}}), "2 of the 3 keys", "whom you chose", "ed25519:")

	bundle := f.publisher.Bundle("1.1.0")
	tampered := bytes.Clone(bundle)
	tampered[len(tampered)/2] ^= 1
	f.holds(f.upload(tampered, "same-origin"), " 422 ", "The update was not installed")
	f.holds(f.upload(make([]byte, 16<<20), "same-origin"), " 422 ", "The update was not installed")
	f.holds(f.upload(bundle, "cross-site"), " 403 ")
	f.holds(f.send(screen+"/restart", nil), "No update is ready")
	f.holds(f.upload(bundle, "same-origin"), " 303 ")
	f.holds(f.get("/"), "Version 1.1.0 is ready", "version 1.0.0")
	f.holds(f.send(screen+"/restart", nil), "The box is restarting")
	rig.Eventually(t, "init is asked", time.Minute, func() bool { return slices.Equal(f.init.Asked(), []string{"Reboot"}) })
}

func TestTheMachineStaysOnWhileAStickIsWorkedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for how, want := range map[settings.Leaving]string{settings.Rebooting: "Reboot", settings.ShuttingDown: "PowerOff"} {
			init := &machinetest.Machine{}
			s := &station{host: &host{box: &Box{firmware: &system.Firmware{Machine: init}}}, light: &light{show: func(hw.Pattern) {}}}
			leave := func(stick hw.Pattern) error {
				s.light.set(stickVoice, stick)
				defer time.Sleep(2 * farewell)
				return s.leave(how)
			}
			if err := leave(hw.StickBusy); err == nil || len(init.Asked()) > 0 {
				t.Errorf("with a busy stick init is asked for %v (%v)", init.Asked(), err)
			}
			if err := leave(hw.SafeToRemove); err != nil || !slices.Equal(init.Asked(), []string{want}) {
				t.Errorf("afterwards it is asked for %v (%v)", init.Asked(), err)
			}
		}
	})
}

func TestAnAddressIsKeptAndNeverDialledWithoutTor(t *testing.T) {
	t.Parallel()
	f := newFlashed(t, true)
	f.box.Dial = func(_ context.Context, address string) (net.Conn, error) {
		t.Errorf("%s was dialled directly", address)
		return nil, errors.New("no")
	}
	const screen = "/settings/updates"
	f.holds(f.send(screen+"/address", url.Values{"address": {"http://files.example/u"}}), "must begin with https://")
	f.holds(f.send(screen+"/address", url.Values{"address": {" files.example/u "}}), `value="https://files.example/u"`)
	rig.AwaitPage(t, f.owner, f.base+"/", "updates are fetched only through Tor", time.Minute)
	if _, err := f.s.dialTor(t.Context(), f.page.at.String()); !errors.Is(err, onntp.ErrTorDown) {
		t.Errorf("a port that is open gives %v", err)
	}
	kept, err := f.s.allRecords()
	f.must(err)
	f.holds(string(kept["updates"]), "https://files.example/u")

	f.send("/settings/reset", url.Values{"box": {f.s.state().NodeKey}, "password": {rig.Password}})
	if f.end(); !slices.Equal(f.init.Asked(), []string{"Forget"}) {
		t.Errorf("a reset asked init for %v", f.init.Asked())
	}
}

func TestThePageFollowsTheBoxsName(t *testing.T) {
	t.Parallel()
	f := newFlashed(t, true)
	seal := f.page.Certificate.Load().Seal("a browser")
	for _, name := range []string{"attic", "attic-2"} {
		f.init.Set(system.Status{Notes: []string{"the data partition was repaired"}, Network: lan.Status{Name: name, Addresses: []netip.Prefix{netip.MustParsePrefix("192.168.1.7/24")}}})
		f.followMachine(t.Context(), &timeServer{})
		f.holds(f.get("/"), "https://"+name+".local/", "https://192.168.1.7/", "The data partition was repaired.")
		if response, _ := f.ask(*f.owner, http.MethodGet, "/login", "Host", name+".local"); response.StatusCode == http.StatusForbidden {
			t.Errorf("%s is refused", name)
		}
		conn, err := tls.Dial("tcp", f.page.at.String(), &tls.Config{InsecureSkipVerify: true})
		f.must(err)
		leaf, trusted := conn.ConnectionState().PeerCertificates[0], x509.NewCertPool()
		trusted.AddCert(leaf)
		_, err = leaf.Verify(x509.VerifyOptions{DNSName: name + ".local", Roots: trusted})
		f.must(errors.Join(err, conn.Close()))
	}
	if response, _ := f.ask(*f.owner, http.MethodGet, "/login", "Host", "attic.local"); response.StatusCode != http.StatusForbidden {
		t.Error("the old name, which is another box's now, is served")
	}
	before := f.page.Certificate.Load().Fingerprint()
	if f.must(f.certify(f.page)); f.page.Certificate.Load().Fingerprint() != before || f.page.Certificate.Load().Seal("a browser") != seal {
		t.Error("the certificate changes without a new name, or browsers are no longer known")
	}
}

func TestTheFirmwaresScreensAreTheOwnersAndNameNoShell(t *testing.T) {
	t.Parallel()
	f := newFlashed(t, true)
	f.box.Log.Warn("the program tor is missing; install it (on Debian: apt install tor), or name it with --tor")
	shell := regexp.MustCompile(`\W--[a-z]{3}|terminal|apt install|\bsudo\b|unseenet-box [a-z]`)
	for pattern, route := range f.s.routes.All() {
		if route.Access != opened(pattern) {
			t.Errorf("%s has the level %d", pattern, route.Access)
		}
		path, get := strings.CutPrefix(strings.TrimSuffix(pattern, "{$}"), "GET ")
		download := strings.ContainsAny(path, ".{") || strings.HasSuffix(path, "/sample")
		if get && !download && route.Access != web.Tool && !strings.HasPrefix(path, "/read/") {
			if found := shell.FindString(f.get(path)); found != "" {
				t.Errorf("%s says %q", path, found)
			}
		}
	}
	f.holds(f.get("/settings/log"), "The program tor is missing.")
}

func TestInitHearsOfALockedBoxThatAwaitsItsOwnerOnTrial(t *testing.T) {
	t.Parallel()
	h, init, publisher := newTestHost(t), &machinetest.Machine{}, updatestest.NewPublisher(t)
	s, end := h.begin()
	h.must(s.setLock(t.Context(), "a long passphrase"))
	end()
	card := updatestest.NewCard(t, "1.0.0", publisher.Lists())
	_, err := card.Start().Install(t.Context(), bytes.NewReader(publisher.Bundle("1.1.0")))
	h.must(err)

	next := &host{box: h.box, page: h.page, options: RunOptions{Tor: "false"}}
	h.box.firmware = &system.Firmware{Machine: init, Updater: card.Start()}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { _ = next.openKeys(t.Context()) })
	running.Go(func() { next.mindMachine(t.Context()) })
	rig.Eventually(t, "init is told", time.Minute, func() bool {
		told := init.Health()
		return told != nil && told.Locked && told.AwaitsOwner && strings.HasPrefix(told.Fault, "Tor does not start: exit status 1")
	})
	if err := askPage(t.Context(), "http://"+rig.FreeAddr(t)); err == nil {
		t.Error("a port that is closed passes for the page")
	}
}

func TestATimeServerVouchesForMonthsAndNotForYears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server timeServer
		if _, ok := server.says(time.Now()); ok {
			t.Error("it vouches before it has been heard")
		}
		said := time.Now().AddDate(0, 6, 0)
		for range 2 {
			server.hear(said)
			time.Sleep(time.Hour)
		}
		if now, ok := server.says(time.Now()); !ok || now.Sub(said) != 2*time.Hour {
			t.Errorf("it says %v, %t", now, ok)
		}
		server.hear(said.AddDate(1, 0, 0))
		if _, ok := server.says(time.Now()); ok {
			t.Error("it vouches for a leap that would expire every post")
		}
	})
}
