package desk_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// tripwire is a connection that tells of each thing that has been sent on it.
type tripwire struct {
	net.Conn
	sent func()
}

func (c tripwire) Write(p []byte) (int, error) {
	defer c.sent()
	return c.Conn.Write(p)
}

// The steps on the stick itself are cut on a real file system, in the disk suite.
func TestAStickPulledAtEachStepWithTheNodeIsFinishedByTheNextDocking(t *testing.T) {
	var left atomic.Int32
	var pull atomic.Pointer[func()]
	h := home(t, desktest.Options{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := onntp.Direct(ctx, address)
		return tripwire{conn, func() {
			if left.Add(-1) == 0 {
				(*pull.Load())()
			}
		}}, err
	}})
	for step := int32(1); ; step++ {
		name := fmt.Sprint("ann", step)
		s := stickOf(h, false, name)
		h.Wait(400 * days)
		plugged, elsewhere, pulled := s.Plug().Plugged, t.TempDir()+"/pocket", make(chan error, 1)
		pull.Store(new(func() { pulled <- os.Rename(s.Root, elsewhere); plugged.Pull() }))
		left.Store(step)
		b := h.Browser()
		b.Unlock(s, desktest.Passphrase)
		h.Until("the docking is over", func() bool { return !h.Queue.View("").Busy || s.View().Phase == desk.Settled && len(pulled) == 0 })
		if left.Swap(-1) > 0 {
			if step < 10 {
				t.Fatalf("a docking has only %d steps", step)
			}
			return
		}
		h.Must(<-pulled)
		b.Get("/me/").Says("taken out before the box had finished")

		s = h.StickAt(elsewhere)
		h.Open(s).Eject().Says("synced, saved and locked")
		s.Pull()
		for _, group := range []string{"inbox", "state"} {
			served := h.Served(articletest.Key(name), group)
			if served.Expires.Sub(h.Now()) != manifest.MaxLifetime || !s.Look("groups", served.Group, "manifest").Equal(served.Fields) {
				t.Fatalf("after a pull at step %d, the %s expires %v, or the vault has another", step, group, served.Expires)
			}
		}
	}
}
