package dock

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/onntp"
)

// homeBox is a box whose source is the world's node. It asks that only for a client, and never pulls.
type homeBox struct {
	*world
	address string
	cutOff  atomic.Bool
}

func (w *world) homeBox() *homeBox {
	b := &homeBox{world: w}
	b.address = w.serve(articletest.CheapNode+"[network]\nsources = [\"source:119\"]\n", b.dialSource)
	return b
}

func (b *homeBox) dialSource(ctx context.Context, _ string) (net.Conn, error) {
	if b.cutOff.Load() || onntp.Circuit(ctx) != "key "+keyA().Public().Fingerprint() {
		return nil, errors.New("the cable is out")
	}
	return onntp.Direct(ctx, b.world.address)
}

func (b *homeBox) dock(path, want string) Report {
	b.Helper()
	o := b.options(path)
	o.Node, o.Dial = b.address, onntp.Direct
	r := b.run(b.Context(), o)
	if got := outcomes(r); got != want {
		b.Fatalf("got  %s\nwant %s\n%s%v", got, want, r.Text(b.now()), r.Error)
	}
	return r
}

func TestAStaleBoxUndoesNoEdit(t *testing.T) {
	w := newWorld(t)
	b, path := w.homeBox(), w.stick(identity("a", inUse, local), w.profile(keyA(), 1, "old"))
	b.dock(path, "a: profile current")
	w.profile(keyA(), 2, "edited elsewhere")
	w.wait(700 * days)

	b.cutOff.Store(true)
	r := b.dock(path, "a: !unreachable !unreachable")
	if w.says(r, "may be out of date", "the cable is out"); r.Written {
		t.Error("the vault was written")
	}
	b.cutOff.Store(false)
	b.dock(path, "a: profile renewed")
	w.expires(path, keyA(), "profile", 3, 730*days)
	w.is(w.served(keyA(), "profile").Fields.Get("profile").Get("about"), `"edited elsewhere"`)
}

func TestWhatOnlyTheBoxStillHasGoesBackToTheNetwork(t *testing.T) {
	w := newWorld(t)
	contact := func(name string) string {
		return fmt.Sprintf(`"contacts":{%q:{"name":%q,"at":"2027-01-01T00:00:00Z"}}`, articletest.Key(name).Public(), name)
	}
	b, drawer := w.homeBox(), w.stick(identity("a", inUse), w.profile(keyA(), 1, "old"))
	w.profile(keyA(), 2, "new")
	w.publishState(keyA(), 5, contact("on the box"))
	b.dock(w.stick(identity("a", inUse)), "a: profile current, state current")

	w.newNode(articletest.CheapNode)
	w.publishState(keyA(), 1, contact("in the network"))
	w.wait(2 * time.Hour)
	b.dock(drawer, "a: profile restored, state published")
	w.is(w.served(keyA(), "profile").Fields.Get("profile").Get("about"), `"new"`)
	w.expires(drawer, keyA(), "state", 6, 730*days)
	for _, name := range []string{"on the box", "in the network"} {
		w.is(w.state(keyA()).Get("contacts").Get(articletest.Key(name).Public().String()).Get("name"), `"`+name+`"`)
	}
}

func TestAStateThatWasLostWithinTheHourIsRestored(t *testing.T) {
	w := newWorld(t)
	b, path := w.homeBox(), w.stick(identity("a", inUse))
	b.dock(path, "a: state published")
	w.newNode(articletest.CheapNode)
	w.wait(20 * time.Minute)
	b.dock(path, "a: state restored")
	w.expires(path, keyA(), "state", 1, 730*days-20*time.Minute)
}

func TestAPictureIsRenewedThroughABoxThatKeepsNone(t *testing.T) {
	w := newWorld(t)
	w.newNode(articletest.CheapNode + "avatars = \"accept\"\n")
	b, path := w.homeBox(), w.stick(identity("a", inUse, local), w.publish(keyA(), "avatar", `"type":"channel"`))
	w.wait(700 * days)
	b.dock(path, "a: avatar renewed")
	w.expires(path, keyA(), "avatar", 2, 730*days)
}

func TestEachIdentityHasACircuit(t *testing.T) {
	w := newWorld(t)
	o := w.options(w.stick(identity("a") + "," + identity("b")))
	var circuits []string
	o.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		circuits = append(circuits, onntp.Circuit(ctx))
		return w.dial(ctx, address)
	}
	if w.run(t.Context(), o); len(circuits) != 2 || circuits[0] == circuits[1] || slices.Contains(circuits, "") {
		t.Errorf("got %q", circuits)
	}
}

func TestNothingIsSignedByAClockThatIsAhead(t *testing.T) {
	w := newWorld(t)
	o := w.options(overdue(w))
	o.Now = func() time.Time { return w.now().Add(time.Hour + time.Second) }
	if r := w.run(t.Context(), o); outcomes(r) != "a: !clock" || r.Written || len(w.posted) > 0 {
		t.Error(outcomes(r))
	}
}
