package system

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/hw"
	"unseenet-box/hw/hwtest"
	"unseenet-box/updates"
)

// root stands at init's end, and notes what it is asked.
type root struct {
	mu    sync.Mutex
	asked []string
}

var rootStatus = Status{Network: lan.Status{Trouble: lan.NoAddress, Name: "oak"}, Notes: []string{"The card was repaired."}}

func (r *root) note(what string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = append(r.asked, what)
	return nil
}

func (r *root) Status(context.Context) (Status, error)           { return rootStatus, nil }
func (r *root) Report(_ context.Context, h updates.Health) error { return r.note("report " + h.Fault) }
func (r *root) Reboot(context.Context) error                     { return r.note("reboot") }
func (r *root) PowerOff(context.Context) error                   { return r.note("power off") }
func (r *root) Forget(context.Context) error                     { return r.note("forget") }

// slots take a bundle that is a version, a line's end and ballast, and then "end".
type slots struct{ *root }

func (slots) Status(context.Context) (updates.Status, error) { panic("a fault in the slots") }
func (s slots) Discard(context.Context) error                { return s.note("discard") }
func (s slots) Trust(_ context.Context, list []byte) error   { return s.note("trust " + string(list)) }

func (slots) Check(_ context.Context, bundle io.Reader) (updates.Release, error) {
	head := make([]byte, 4)
	if _, _ = io.ReadFull(bundle, head); string(head) != "2.0\n" {
		return updates.Release{}, errors.New("it is older")
	}
	return updates.Release{Version: "2.0"}, nil
}

func (s slots) Install(ctx context.Context, bundle io.Reader) (updates.Release, error) {
	release, err := s.Check(ctx, bundle)
	if err != nil {
		return release, err
	}
	if rest, _ := io.ReadAll(bundle); !bytes.HasSuffix(rest, []byte("end")) {
		return updates.Release{}, errors.New("it is cut short")
	}
	return release, nil
}

func connect(t *testing.T, board hw.Board) (Firmware, *root) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s")
	l, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	r := &root{}
	go func() { _ = Serve(t.Context(), l, Firmware{Machine: r, Updater: slots{r}, Board: board}) }()
	f, err := Dial(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return f, r
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func TestEachCallArrivesAsItself(t *testing.T) {
	f, r := connect(t, hw.Board{Boot: "/card"})
	ctx := t.Context()
	err := errors.Join(f.Report(ctx, updates.Health{Fault: "no Tor"}), f.Reboot(ctx), f.PowerOff(ctx), f.Forget(ctx),
		f.Updater.Discard(ctx), f.Updater.Trust(ctx, []byte("key\xff")))
	if want := []string{"report no Tor", "reboot", "power off", "forget", "discard", "trust key\xff"}; err != nil || !reflect.DeepEqual(r.asked, want) {
		t.Errorf("init was asked %q (%v)", r.asked, err)
	}
	if status, err := f.Status(ctx); err != nil || !reflect.DeepEqual(status, rootStatus) {
		t.Errorf("the status is %+v (%v)", status, err)
	}
	if f.Board != (hw.Board{Boot: "/card"}) {
		t.Errorf("a board without parts arrived as %+v", f.Board)
	}
}

func TestInitOutlivesAFaultAndAnOutsizeRequest(t *testing.T) {
	f, _ := connect(t, hw.Board{})
	if _, err := f.Updater.Status(t.Context()); err == nil || !strings.Contains(err.Error(), "a fault in the slots") {
		t.Errorf("a panic gave %v", err)
	}
	if err := f.Updater.Trust(t.Context(), make([]byte, 4*maxRequest)); err == nil || !strings.Contains(err.Error(), "1024 KiB") {
		t.Errorf("an outsize list gave %v", err)
	}
	if err := f.Updater.Trust(t.Context(), make([]byte, updates.MaxLists)); err != nil {
		t.Errorf("the longest lists gave %v", err)
	}
	if _, err := f.Status(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestABundleIsStreamedOnlyUntilInitHasHadEnough(t *testing.T) {
	f, _ := connect(t, hw.Board{})
	ballast := strings.Repeat("x", 8<<20)
	if release, err := f.Updater.Install(t.Context(), strings.NewReader("2.0\n"+ballast+"end")); err != nil || release.Version != "2.0" {
		t.Errorf("a good bundle gave %v, %v", release, err)
	}
	old := strings.NewReader("1.0\n" + ballast)
	if _, err := f.Updater.Install(t.Context(), old); err == nil || err.Error() != "it is older" || old.Len() < len(ballast)/2 {
		t.Errorf("an old bundle gave %v, with %d octets unread", err, old.Len())
	}
	good := strings.NewReader("2.0\n" + ballast)
	if release, err := f.Updater.Check(t.Context(), good); err != nil || release.Version != "2.0" || good.Len() < len(ballast)/2 {
		t.Errorf("a look gave %v, %v, with %d octets unread", release, err, good.Len())
	}
	cut := errors.New("the circuit closed")
	if _, err := f.Updater.Install(t.Context(), io.MultiReader(strings.NewReader("2.0\nxx"), iotest.ErrReader(cut))); !errors.Is(err, cut) {
		t.Errorf("a download that broke gave %v", err)
	}
}

func TestLightButtonAndSensorsCrossTheLine(t *testing.T) {
	board := &hwtest.Board{}
	f, _ := connect(t, board.Hardware(""))
	for _, p := range []hw.Pattern{hw.SafeToRemove, hw.Well, hw.StickBusy} {
		f.Board.LED.Show(p)
	}
	await(t, "the last pattern", func() bool { return board.Light() == hw.StickBusy })

	hot := hw.Reading{Celsius: 81.5, UnderVoltage: true}
	board.Sense(hot)
	if got, err := f.Board.Sensors.Read(); err != nil || got != hot {
		t.Errorf("the sensors say %+v (%v)", got, err)
	}

	presses := make(chan hw.Press, 2)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go f.Board.Button.Watch(ctx, func(p hw.Press) { presses <- p })
	await(t, "the watch", func() bool { return board.Press(hw.LongPress) })
	board.Press(hw.ShortPress)
	if first, second := <-presses, <-presses; first != hw.LongPress || second != hw.ShortPress {
		t.Errorf("the presses were %v and %v", first, second)
	}
}

func TestAStickCrossesTheLine(t *testing.T) {
	board := &hwtest.Board{}
	plugged := board.Plug("Mine\n\"", "/sticks/1")
	f, _ := connect(t, board.Hardware(""))
	arrivals := make(chan hw.Stick)
	go f.Board.Sticks.Watch(t.Context(), func(s hw.Stick) { arrivals <- s })
	s := <-arrivals
	if s.Label() != "Mine\n\"" || s.Root() != "/sticks/1" || !s.WasIn() {
		t.Errorf("the stick arrived as %+v", s)
	}
	full := errors.New("full")
	err := s.Write(func() error {
		if plugged.Writes() != 1 {
			t.Error("saving began before the stick was writable")
		}
		return full
	})
	if !errors.Is(err, full) {
		t.Errorf("a failed save gave %v", err)
	}
	if err := s.Eject(); err != nil || !plugged.Ejected() {
		t.Errorf("it was not ejected (%v)", err)
	}
	if err := s.Mount(); err != nil || plugged.Ejected() {
		t.Errorf("it was not mounted again (%v)", err)
	}
	plugged.Pull()
	<-s.Gone()
	if err := s.Write(func() error { t.Error("a pulled stick was saved to"); return nil }); !errors.Is(err, hw.ErrGone) {
		t.Errorf("a pulled stick gave %v", err)
	}
	board.Plug("Next", "/sticks/2")
	if next := <-arrivals; next.Label() != "Next" || next.WasIn() {
		t.Errorf("the next stick arrived as %+v", next)
	}
}

// pipe is a connection whose caller has said all that it will.
type pipe struct {
	net.Conn
	in  io.Reader
	out *bytes.Buffer
}

func (p pipe) Read(b []byte) (int, error)  { return p.in.Read(b) }
func (p pipe) Write(b []byte) (int, error) { return p.out.Write(b) }
func (p pipe) Close() error                { return nil }

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{`{"Call":"install"}2.0` + "\nend", `{"Call":"write","Stick":7}`, `{"Call":"show","Pattern":-1}`, `{"Call":"sticks"}`, `[`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, said []byte) {
		r, out := &root{}, &bytes.Buffer{}
		s := &server{Firmware: Firmware{Machine: r, Updater: slots{r}, Board: new(hwtest.Board).Hardware("")}}
		s.serve(t.Context(), pipe{in: bytes.NewReader(said), out: out})
		var a answer
		if err := json.Unmarshal(out.Bytes(), &a); err != nil || !a.Last || strings.Contains(a.Failure, "runtime error") {
			t.Errorf("%q was answered %q", said, out)
		}
	})
}

func TestABoxWithoutSlotsSaysSo(t *testing.T) {
	if _, err := new(server).carryOut(t.Context(), request{Call: callSlots}, nil); err == nil || !strings.Contains(err.Error(), "could not open its card") {
		t.Error(err)
	}
}
