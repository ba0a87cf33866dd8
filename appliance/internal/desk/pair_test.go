package desk_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/hw"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

func pairingFile(s *desktest.Stick) string {
	return filepath.Join(filepath.Dir(s.Path), "unseenet-box.pairing")
}

func exists(path string) bool { _, err := os.Stat(path); return err == nil }

// pair leaves the stick out.
func pair(h *desktest.Home, s *desktest.Stick, fields ...string) {
	h.Helper()
	b := h.Open(s)
	b.Post("/me/pairing", append(fields, "name", " the  blue one ")...).Says("Paired with this box", "“<bdi>the blue one</bdi>”", "Both together")
	b.Eject()
	s.Pull()
}

func TestAPairedStickIsDockedByPluggingItInAndShowsNothing(t *testing.T) {
	g, held := newGate(), atomic.Bool{}
	var orders atomic.Value
	h := home(t, desktest.Options{
		Parts: []desk.Part{func(d *desk.Desk) {
			d.AfterSync(func(ctx context.Context, _ *desk.Round) error {
				if d.Tell("", "A private word."); held.Load() && !d.Attended() {
					return g.wait(ctx)
				}
				return nil
			})
		}},
		Process: func(next desk.Process) desk.Process {
			return func(ctx context.Context, order []byte, screens, calls *os.File) error {
				orders.Store(bytes.Clone(order))
				return next(ctx, order, screens, calls)
			}
		},
	})
	s := stickOf(h, false, "annabel")
	b := h.Open(s)
	expect(t, b.Post("/me/pairing", "name", " ").Says("Give the stick a name").Status, http.StatusUnprocessableEntity)
	b.Post("/me/pairing", "name", "blue")
	s.Pull()
	h.Wait(400 * days)
	h.Restart()

	held.Store(true)
	s.Plug()
	<-g.reached
	shows(h, hw.StickBusy)
	expect(t, b.Get("/me/").Says("Docking").Lacks("annabel", "blue", "private word").Path, "/sticks")
	close(g.open)
	s.Becomes(sticks.Done)
	shows(h, hw.SafeToRemove)
	b.Get("/me/").Says("Safe to remove").Lacks("annabel", "blue", "private word")
	expect(t, serials(h, "annabel")+fmt.Sprint(s.Plugged.Ejected()), "2true")

	var order desk.Order
	h.Must(json.Unmarshal(orders.Load().([]byte), &order))
	expect(t, len(order.Passphrase), 0)
	h.Open(s).Get("/me/pairing").Says("Paired with this box")
}

func TestNeitherHalfOpensAnythingAlone(t *testing.T) {
	h := home(t, desktest.Options{})
	s, other := stickOf(h, false, "ann"), stickOf(h, false, "bob")
	pair(h, s)
	pair(h, other)
	stranger := desktest.New(t, desktest.Options{})
	pair(stranger, stickOf(stranger, false, "eve"))
	stranger.StickAt(s.Root).Plug().Becomes(sticks.Locked).Pull()

	// The right name with another secret, as a thief of the box could make it, and then no file.
	var file map[string]json.RawMessage
	content, err := os.ReadFile(pairingFile(s))
	h.Must(errors.Join(err, json.Unmarshal(content, &file)))
	forged := fmt.Sprintf(`{"v":1,"pairings":[{"id":%q,"secret":"%043d="}]}`, h.Queue.Pairings()[0].ID, 0)
	for _, text := range []string{forged, string(content[:len(content)/2]), `{"v":2}`, ""} {
		h.Must(os.WriteFile(pairingFile(s), []byte(text), 0o600))
		s.Plug().Becomes(sticks.Locked).Pull()
	}
	h.Must(os.Remove(pairingFile(s)))
	s.Plug().Becomes(sticks.Locked).Pull()
	expect(t, len(h.Queue.Pairings()), 2)

	// As an editor on Windows would save it.
	h.Must(os.WriteFile(pairingFile(s), append([]byte("\ufeff"), bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))...), 0o600))
	s.Plug().Becomes(sticks.Done)
}

func TestAStickIsPairedWithSeveralBoxesAndUnpairedFromOneOrAll(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann")
	cottage := desktest.New(t, desktest.Options{Node: h.Node})
	there := cottage.StickAt(s.Root)
	pair(h, s)
	pair(cottage, there)
	s.Plug().Becomes(sticks.Done)
	b := h.Open(s)
	b.Get("/me/pairing").Says("1 other pairing")
	b.Post("/me/pairing/end", "from", "here").Says("Pair with this box")
	s.Pull()
	expect(t, len(h.Queue.Pairings()), 0)
	s.Plug().Becomes(sticks.Locked).Pull()
	there.Plug().Becomes(sticks.Done).Pull()

	h.Open(s).Post("/me/pairing/end", "from", "all")
	s.Pull()
	expect(t, exists(pairingFile(s)), false)
	there.Plug().Becomes(sticks.Locked)
}

func TestTheOwnerUnpairsALostStick(t *testing.T) {
	h := home(t, desktest.Options{})
	s, owner := stickOf(h, false, "annabel"), h.Browser()
	pair(h, s)
	owner.Get("/settings/sticks").Says("the blue one", "1 January 2027").Lacks("annabel")
	owner.Post("/settings/sticks/unpair", "id", h.Queue.Pairings()[0].ID).Says("None yet")
	h.Restart()
	s.Plug().Becomes(sticks.Locked)
}

// reseal changes the passphrase as another device would.
func reseal(h *desktest.Home, s *desktest.Stick, passphrase string) {
	file, err := vault.Seal(rand.Reader, passphrase, vault.Cost{Passes: 1, KiB: 8}, s.Look().Ordered())
	h.Must(errors.Join(err, os.WriteFile(s.Path, file, 0o600)))
}

func TestAChangedPassphraseEndsThePairing(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann")
	pair(h, s)
	reseal(h, s, "another")
	s.Plug().Becomes(sticks.Failed)
	shows(h, hw.NeedsAttention)
	b := h.Browser()
	b.Get("/sticks").Says("passphrase has been changed, which ended its pairing")
	expect(t, fmt.Sprint(len(h.Queue.Pairings()), exists(pairingFile(s))), "0 false")
	expect(t, b.Unlock(s, "another").Path, "/me/")
}

// A dirty stick is not opened unasked, so the box first meets the new passphrase when it is typed.
func TestAChangedPassphraseEndsThePairingAlsoWhenItIsTyped(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann")
	pair(h, s)
	reseal(h, s, "another")
	s.Condition = hw.Condition{Dirty: true}
	s.Plug().Becomes(sticks.Failed)
	expect(t, len(h.Queue.Pairings()), 1)
	expect(t, h.Browser().Unlock(s, "another").Path, "/me/")
	expect(t, fmt.Sprint(len(h.Queue.Pairings()), exists(pairingFile(s))), "0 false")
}

// cable is the way from the desks to the node.
type cable struct {
	out   atomic.Bool
	dials atomic.Int32
}

func (c *cable) dial(ctx context.Context, address string) (net.Conn, error) {
	if c.dials.Add(1); c.out.Load() {
		return nil, errors.New("the cable is out")
	}
	return onntp.Direct(ctx, address)
}

func TestAPairedDockingThatFailsIsTriedAgain(t *testing.T) {
	c := &cable{}
	h := home(t, desktest.Options{Dial: c.dial})
	s := stickOf(h, false, "ann")
	pair(h, s)
	h.Wait(400 * days)
	c.out.Store(true)
	s.Plug().Becomes(sticks.Troubled)
	shows(h, hw.NeedsAttention)
	h.Browser().Get("/sticks").Says("not all was done", "tries again by itself")
	c.out.Store(false)
	h.Wait(time.Minute)
	s.Becomes(sticks.Done)
	expect(t, serials(h, "ann"), "2")
}

func TestAPairedStickThatIsLeftInSendsWhatWasPutOff(t *testing.T) {
	h := home(t, desktest.Options{Idle: 15 * time.Minute})
	s := stickOf(h, false, "ann")
	b := h.Open(s)
	h.Must(errors.Join(b.Desk.Pair(t.Context(), "blue", 0), b.Desk.Change(subscribe(groupOne))))
	b.Settle()
	h.Wait(20 * time.Minute)
	s.Becomes(sticks.Done)
	expect(t, subscribed(h, "ann"), 0)
	h.Wait(2 * time.Hour)
	h.Until("the change is sent", func() bool { return subscribed(h, "ann") == 1 })
}

func TestAStickHasRoomForSixteenBoxes(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann")
	others := bytes.Repeat(fmt.Appendf(nil, `,{"id":"x","secret":"%043d="}`, 0), 16)[1:]
	h.Must(os.WriteFile(pairingFile(s), fmt.Appendf(nil, `{"v":1,"pairings":[%s]}`, others), 0o600))
	b := h.Open(s)
	b.Post("/me/pairing", "name", "blue").Says("can be paired with 16 boxes", `value="blue"`)
	expect(t, len(h.Queue.Pairings()), 0)
	b.Post("/me/pairing/end", "from", "all")
	b.Post("/me/pairing", "name", "blue").Says("Paired with this box")
}

// The box's own key is on its card, so what counts is what a record holds once that is used.
func TestTheBoxKeepsNothingButASealedKeyAndAName(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "annabel")
	pair(h, s)
	folder, err := records.Open(records.Options{Dir: h.Data, Key: [32]byte{1}})
	h.Must(err)
	names, err := folder.Names()
	h.Must(err)
	expect(t, fmt.Sprint(names), "[sticks]")
	record, err := records.Value[struct{ Pairings []map[string]json.RawMessage }]{Folder: folder, Name: "sticks", Version: 1}.Load()
	h.Must(err)
	expect(t, fmt.Sprint(slices.Sorted(maps.Keys(record.Pairings[0]))), "[ID Name Sealed Since Stay]")

	var sealed []byte
	var stick struct{ Pairings []struct{ Secret []byte } }
	half, err := os.ReadFile(pairingFile(s))
	file, fileErr := os.ReadFile(s.Path)
	h.Must(errors.Join(err, fileErr, json.Unmarshal(record.Pairings[0]["Sealed"], &sealed), json.Unmarshal(half, &stick)))
	secret := stick.Pairings[0].Secret
	expect(t, bytes.Contains(sealed, secret) || bytes.Contains(sealed, file[:33]) || bytes.Contains(half, []byte("blue")), false)
	key, err := vault.Unwrap(sealed, [32]byte(secret))
	h.Must(err)
	_, err = key.Open(file)
	h.Must(err)
}
