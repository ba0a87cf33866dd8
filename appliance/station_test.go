package appliance

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/vault"
)

// testHost is a box with all its parts and without Tor, whose node never comes up.
type testHost struct {
	*host
	t   *testing.T
	dir folder.Folder
}

func newTestHost(t *testing.T) testHost {
	b := &Box{Data: t.TempDir(), Cost: vault.FastCost(), Out: io.Discard, Err: io.Discard, Log: slog.New(slog.DiscardHandler), Now: time.Now, Random: rand.Reader}
	here := endpoint{Host: "127.0.0.1", Port: "0"}
	h := testHost{&host{box: b, options: RunOptions{NoTor: true, Child: []string{"false", "node"}}, listen: here, http: here}, t, b.folder()}
	var err error
	h.claim, err = b.takeFolder(t.Context())
	h.must(err)
	h.log = b.keepLog()
	h.page, err = h.openPage()
	h.must(err)
	var serving sync.WaitGroup
	serving.Go(func() { _ = h.page.serve(t.Context()) })
	t.Cleanup(func() { serving.Wait(); h.claim.Close() })
	return h
}

func (h testHost) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// begin runs a life. end stops it, and does what it asked to have done afterwards.
func (h testHost) begin() (s *station, end func()) {
	h.t.Helper()
	h.must(h.openKeys(h.t.Context()))
	s, err := h.newStation()
	h.must(err)
	ctx, stop := context.WithCancel(h.t.Context())
	begun := make(chan struct{})
	s.background(func(context.Context) { close(begun) })
	var running sync.WaitGroup
	running.Go(func() { _ = s.run(ctx) })
	<-begun
	end = sync.OnceFunc(func() {
		stop()
		running.Wait()
		h.must((*s.between.Load())())
	})
	h.t.Cleanup(end)
	return s, end
}

func TestAPlainRestartDoesNotUndoAResetThatWasPromised(t *testing.T) {
	h := newTestHost(t)
	old, end := h.begin()
	h.must(old.alone(func() error {
		old.restart(nil)
		return old.stageReset("", nil)
	}))
	end()
	if next, _ := h.begin(); next.keys.Box == old.keys.Box {
		t.Error("the box kept its keys")
	}
}

func TestARequestThatOutlastsItsStationChangesNothing(t *testing.T) {
	h := newTestHost(t)
	old, end := h.begin()
	end()
	_, restoring := old.restore(t.Context(), strings.NewReader(""), "")
	for what, err := range map[string]error{
		"reset": old.reset(""), "restore": restoring, "lock": old.setLock(t.Context(), "a long passphrase"), "join": old.join(t.Context()),
	} {
		if err == nil || !strings.Contains(err.Error(), "restarting") {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestAPortThatIsTakenDuringARestartIsWaitedFor(t *testing.T) {
	h := newTestHost(t)
	_, end := h.begin()
	end()
	var other net.Listener
	rig.Eventually(t, "the port is free", time.Minute, func() bool { // any connection on this machine may have drawn it
		other, _ = net.Listen("tcp", h.listen.String())
		return other != nil
	})
	defer other.Close()
	s, _ := h.begin()
	rig.Eventually(t, "the page can say why", time.Minute, func() bool { return strings.Contains(s.state().Node.Why, "in use by another program") })
	other.Close()
	rig.Eventually(t, "the node is started", time.Minute, func() bool { return strings.Contains(s.state().Node.Why, "exit status 1") })
}

func TestADeviceWaitsForANodeThatTakesUpNewSettings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{box: &Box{Dial: func(context.Context, string) (net.Conn, error) { return nil, nil }}, options: RunOptions{NoTor: true}}
		s := &station{host: h, engine: &engine{host: h}}
		time.AfterFunc(time.Second, func() { s.engine.note(supervise.Status{Address: "127.0.0.1:1119"}) })
		if _, err := s.dialNodeForDevice(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestLockingABoardInItsSetupKeepsKeysThatHaveBeenOnTheNetwork(t *testing.T) {
	h := newTestHost(t)
	h.box.Board.Boot = t.TempDir()
	h.must(h.dir.NoteTor()) // and its records are gone, so it begins its setup again
	s, end := h.begin()
	h.must(s.setLock(t.Context(), "a long passphrase"))
	end()
	file, err := keyring.Load(h.dir, h.box.Log)
	h.must(err)
	if k, err := file.Open("a long passphrase", 1<<20); err != nil || !file.Locked || k.Box != s.keys.Box {
		t.Errorf("the keys are others, or not locked (%v)", err)
	}
}

func TestALockThatFailsLeavesTheBoxAsItWas(t *testing.T) {
	h := newTestHost(t)
	s, _ := h.begin()
	twin := h.dir.Keys()[1]
	h.must(os.Remove(twin))
	h.must(os.MkdirAll(filepath.Join(twin, "in the way"), 0o700))
	refusal := s.setLock(t.Context(), "a long passphrase")
	if file, err := keyring.Load(h.dir, h.box.Log); refusal == nil || err != nil || file.Locked {
		t.Errorf("the owner was told %v, and the box is locked: %v (%v)", refusal, file.Locked, err)
	}
}

func TestADamagedProfileJoinsOnlyABoxThatHasUsedTor(t *testing.T) {
	for _, used := range []bool{false, true} {
		h := newTestHost(t)
		s, end := h.begin()
		h.must(s.records.Write("profile", []byte("damaged")))
		end()
		if used {
			h.must(h.dir.NoteTor())
		}
		h.options.NoTor = false // nothing runs any more
		if h.must(s.loadChoices()); s.chosen.profile != (profile{Role: homeRole, Joined: used}) {
			t.Errorf("Tor was used: %v, and the profile is %+v", used, s.chosen.profile)
		}
	}
}

func TestBridgesAreForgottenNeitherInTheSetupNorByAFailedSave(t *testing.T) {
	h := newTestHost(t)
	s, _ := h.begin()
	h.box.markBridges(true)
	save := func() error {
		_, err := s.saveSettings(t.Context(), func([]byte) ([]byte, error) { return []byte("[node]\nname = 'attic'\n"), nil })
		return err
	}
	h.must(s.change(t.Context(), func(c *choices) error { c.Lost = "no bridges"; return nil }))
	if h.must(save()); !h.box.bridged() || s.state().Lost == "" {
		t.Error("the setup has ended them")
	}
	h.must(s.join(t.Context()))
	s.records.Close()
	if save() == nil || !h.box.bridged() {
		t.Error("settings that were not saved have ended them")
	}
}

func TestABoxWithASafetyCopyIsNotBlank(t *testing.T) {
	h := newTestHost(t)
	s, _ := h.begin()
	restore := func() string {
		_, err := s.restore(t.Context(), strings.NewReader(""), "")
		return fmt.Sprint(err)
	}
	h.must(os.MkdirAll(filepath.Join(h.dir.SafetyCopies(), "kept"), 0o700))
	if refusal := restore(); strings.Contains(refusal, "safety copies") {
		t.Errorf("with empty folders: %s", refusal)
	}
	h.must(os.WriteFile(filepath.Join(h.dir.SafetyCopies(), "kept", "copy"), []byte("sealed"), 0o600))
	if refusal := restore(); !strings.Contains(refusal, "safety copies") {
		t.Errorf("with a copy: %s", refusal)
	}
}
