package desk_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/hw"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

const days = manifest.Day

func home(t *testing.T, o desktest.Options) *desktest.Home {
	t.Parallel()
	return desktest.New(t, o)
}

// stickOf has identities of those names, each with an inbox that is new. The first has the state, unless that is local.
func stickOf(h *desktest.Home, local bool, names ...string) *desktest.Stick {
	var entries []string
	for _, name := range names {
		h.Post(articletest.Manifest(h, articletest.Key(name), "inbox", h.Now(), `"type":"inbox"`))
		if local {
			entries = append(entries, desktest.Identity(name, `"state":"local"`))
		} else {
			entries = append(entries, desktest.Identity(name))
		}
	}
	return h.Stick(strings.Join(entries, ","))
}

// serials is like "2 1": those of the inboxes on the node.
func serials(h *desktest.Home, names ...string) string {
	var all []string
	for _, name := range names {
		all = append(all, fmt.Sprint(h.Served(articletest.Key(name), "inbox").Serial))
	}
	return strings.Join(all, " ")
}

func expect[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func shows(h *desktest.Home, p hw.Pattern) {
	h.Helper()
	h.Until(fmt.Sprint("the light shows ", p), func() bool { return h.Board.Light() == p })
}

// subscribe is an edit of the state, made as another program would make it.
func subscribe(group string) func(*vault.Vault) error {
	return func(v *vault.Vault) error {
		doc, _ := canon.Parse(v.Copy().Plaintext())
		edited, err := vault.Parse(doc.With("subscribed", canon.Array(append(doc.Get("subscribed").Items(), canon.String(group))...)).Ordered())
		if err == nil {
			base, _ := vault.Parse(doc.Ordered())
			v.Redo(base, edited)
		}
		return err
	}
}

func subscribed(h *desktest.Home, name string) int {
	field, _ := h.Served(articletest.Key(name), "state").Fields.Get("state").Str()
	s, err := state.Open(field, articletest.Key(name))
	h.Must(err)
	return len(s.Lists[state.Subscribed])
}

const groupOne, groupTwo = "one@aaaaaaaaaaaaaaaa", "two@aaaaaaaaaaaaaaaa"

// gate holds a desk in a hook until the test lets it go on.
type gate struct{ reached, open chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 99), make(chan struct{})} }

func (g gate) wait(ctx context.Context) error {
	g.reached <- struct{}{}
	select {
	case <-g.open:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestProgressThenWhatChangedThenSafeToRemove(t *testing.T) {
	g := newGate()
	h := home(t, desktest.Options{Parts: []desk.Part{func(d *desk.Desk) {
		d.AfterSync(func(ctx context.Context, r *desk.Round) error {
			d.Step("Fetching <private> posts")
			d.Tell(r.Identities[0].Name, "Two private posts came.")
			return g.wait(ctx)
		})
	}}})
	s := stickOf(h, false, "ann")
	h.Wait(400 * days)
	b := h.Browser()
	b.Unlock(s.Plug(), desktest.Passphrase)
	<-g.reached
	b.Get("/me/").Says(`Looking up "ann"`, "Fetching <private> posts", "Leave the stick in").Lacks("Safe to remove", "<private>")
	shows(h, hw.StickBusy)
	close(g.open)
	b.Settle().Get("/me/").Says("Safe to remove", "Renewed: inbox.", "Two private posts came.", "in 730 days")
	shows(h, hw.SafeToRemove)
	expect(t, s.Look("groups", manifest.GroupID("inbox", articletest.Key("ann").Public()), "manifest", "serial").Equal(canon.Int(2)), true)
	b.Eject().Says("Safe to remove")
	expect(t, s.Plugged.Ejected(), true)
	expect(t, b.Get("/me/").Path, "/sticks")
	s.Pull()
	shows(h, hw.Dark)
}

func TestRFC0044Section7_1ChangesAreWrittenAfterAQuietMinuteAFewTimesADay(t *testing.T) {
	h := home(t, desktest.Options{Quiet: 20 * time.Millisecond})
	s := stickOf(h, false, "ann")
	b := h.Open(s)
	for i := 1; i <= 4; i++ {
		h.Wait(2 * time.Hour)
		h.Must(b.Desk.Change(subscribe(fmt.Sprintf("g%d@aaaaaaaaaaaaaaaa", i))))
		h.Until("the change is saved", func() bool { return b.Desk.Overview().Phase == desk.Settled })
		expect(t, s.Look("subscribed").Len(), i)
		expect(t, subscribed(h, "ann"), min(i, 2)) // the docking made the day's first write
	}
	b.Eject()
	expect(t, subscribed(h, "ann"), 4)
}

func TestAChangeIsWrittenOnEjectingAndANoteCausesNoWriteOfItsOwn(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann")
	b := h.Open(s)
	writes := s.Plugged.Writes()
	h.Must(b.Desk.Note(subscribe(groupOne)))
	b.Settle().Get("/me/").Says("Safe to remove")
	h.Must(b.Desk.Change(subscribe(groupTwo)))
	b.Settle().Get("/me/").Says("Not safe to remove yet")
	shows(h, hw.StickBusy)
	expect(t, s.Plugged.Writes(), writes)

	failure := errors.New("no")
	expect(t, b.Desk.Change(func(v *vault.Vault) error { _ = subscribe("three@aaaaaaaaaaaaaaaa")(v); return failure }), failure)
	b.Eject().Says("Your latest changes are on the stick") // the state was written within the hour
	expect(t, s.Look("subscribed").Len(), 2)
	expect(t, b.Desk.Change(subscribe(groupOne)), desk.ErrClosed)
}

func TestAStateThatIsKeptLocalIsNotSaidToReachOtherDevices(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, true, "ann")
	b := h.Open(s)
	h.Must(b.Desk.Change(subscribe(groupOne)))
	b.Eject().Says("Safe to remove").Lacks("other devices")
	expect(t, s.Look("subscribed").Len(), 1)
}

func TestAChangeDuringASyncIsKept(t *testing.T) {
	g := newGate()
	h := home(t, desktest.Options{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		_ = g.wait(ctx)
		return onntp.Direct(ctx, address)
	}})
	s := h.Stick(desktest.Identity("ann"), `"subscribed":["`+groupOne+`"]`)
	b := h.Browser()
	b.Unlock(s.Plug(), desktest.Passphrase)
	<-g.reached
	h.Must(b.Desk.Change(subscribe(groupTwo)))
	close(g.open)
	b.Settle()
	expect(t, subscribed(h, "ann"), 1)
	h.Wait(2 * time.Hour)
	b.Eject().Says("Sent to your other devices: 1 group.")
	expect(t, subscribed(h, "ann"), 2)
}

func TestWorkPostsAsAnIdentityAndItsFailureLeadsBack(t *testing.T) {
	var posted atomic.Pointer[article.Article]
	h := home(t, desktest.Options{Parts: []desk.Part{func(d *desk.Desk) {
		d.Handle("POST /me/write", func(w http.ResponseWriter, r *http.Request) {
			id, _ := d.Chosen()
			draft := articletest.Draft(r.PostFormValue("group"), d.Now(), "hello", "From: "+id.Name, "Subject: hi")
			d.Begin(w, r, desk.Work{Title: "Sending", Then: "/me/pairing", Done: "Sent.", Back: "/me/again", Do: func(ctx context.Context) error {
				a, err := d.Post(ctx, dock.Post{Draft: draft, Key: id.Key})
				posted.Store(a)
				return err
			}})
		})
	}}})
	group := articletest.Manifest(t, articletest.Key("owner"), "alt.test", h.Now(), `"min_pow":9`)
	h.Post(group)
	b := h.Open(stickOf(h, true, "ann", "bob"))
	b.Post("/me/identity", "identity", articletest.Key("bob").Public().Fingerprint()).Says("As “bob”")
	write := func(group string) desktest.Page {
		b.Post("/me/write", "group", group)
		b.Settle()
		number := 1
		for _, ok := b.Desk.Progress(number + 1); ok; _, ok = b.Desk.Progress(number + 1) {
			number++
		}
		return b.Get(fmt.Sprint("/me/work/", number))
	}
	expect(t, write(group.Group).Path, "/me/pairing")
	raw, err := h.Client().Article(posted.Load().ID.String())
	h.Must(err)
	a, err := article.Read(raw)
	h.Must(err)
	expect(t, a.Get("From")+" "+strings.Fields(a.Get("Proof-Of-Work"))[1], "bob bits=15;")

	write(groupOne).Says("does not carry the group", `href="/me/again"`)
	h.Doubt.Store(true)
	write(group.Group).Says("doubts its clock")
}

func TestNothingIsSignedWhileTheClockIsInDoubt(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann")
	h.Wait(400 * days)
	h.Doubt.Store(true)
	before, _ := os.ReadFile(s.Path)
	b := h.Open(s)
	b.Get("/me/").Says("doubts its clock", "not all was done", "Try again")
	after, _ := os.ReadFile(s.Path)
	expect(t, serials(h, "ann")+fmt.Sprint(string(before) == string(after)), "1true")
	h.Doubt.Store(false)
	b.Post("/me/sync")
	b.Settle().Get("/me/").Says("Renewed: inbox").Lacks("doubts")
}

func TestAPartAsksTheBoxAndItsFaultsCostNothing(t *testing.T) {
	const double desk.Call[int, int] = "double"
	calls := &desk.Calls{}
	double.Answer(calls, func(_ context.Context, n int) (int, error) {
		if n < 0 {
			return 0, errors.New("too small")
		}
		return 2 * n, nil
	})
	var cookies atomic.Value
	h := home(t, desktest.Options{Calls: calls, Parts: []desk.Part{func(d *desk.Desk) {
		d.BeforeSync(func(context.Context, *desk.Round) error { panic("a secret") })
		d.AtEject(func(context.Context) error { d.Tell("ann", "Goodbye."); return nil })
		d.Handle("GET /me/fault", func(http.ResponseWriter, *http.Request) { panic("a secret") })
		d.Handle("GET /me/said", func(w http.ResponseWriter, r *http.Request) {
			cookies.Store(r.Header.Get("Cookie"))
			web.Done(w, r, "/me/", "Noted.")
		})
	}}})
	b := h.Open(stickOf(h, false, "ann"))
	n, err := double.Ask(t.Context(), b.Desk, 21)
	h.Must(err)
	_, err = double.Ask(t.Context(), b.Desk, -1)
	expect(t, fmt.Sprint(n, " ", err), "42 too small")

	b.Get("/me/said").Says("Noted.", "a fault in its own program", "Published: state.").Lacks("a secret")
	expect(t, cookies.Load(), "")
	expect(t, b.Get("/me/fault").Lacks("a secret").Status, http.StatusInternalServerError)
	expect(t, b.Get("/me/nowhere").Status, http.StatusNotFound)
	b.Eject().Says("“ann”: Goodbye.")
	h.Browser().Get("/sticks").Lacks("Goodbye")
}

func TestEjectingTwiceDropsTheWorkAndStillSaves(t *testing.T) {
	g := newGate()
	h := home(t, desktest.Options{Parts: []desk.Part{func(d *desk.Desk) {
		d.BeforeSync(func(ctx context.Context, _ *desk.Round) error { return g.wait(ctx) })
	}}})
	s := stickOf(h, false, "ann")
	b := h.Browser()
	b.Unlock(s.Plug(), desktest.Passphrase)
	<-g.reached
	h.Must(b.Desk.Change(subscribe(groupOne)))
	b.Post("/me/eject").Says("Stop, and eject now")
	b.Eject().Says("not all was done")
	expect(t, s.View().State, sticks.Troubled)
	expect(t, s.Look("subscribed").Len(), 1)
}

func TestWhatAWorkChangesIsSavedBeforeTheStickIsSafe(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann")
	b := h.Open(s)
	_, err := b.Desk.Queue(desk.Work{Do: func(context.Context) error { return b.Desk.Note(subscribe(groupOne)) }})
	h.Must(err)
	b.Settle()
	expect(t, s.Look("subscribed").Len(), 1)
}

func TestALinkLeadsNoDeskOutOfItsStick(t *testing.T) {
	h := home(t, desktest.Options{})
	other, s := stickOf(h, false, "ann"), h.StickAt(t.TempDir())
	h.Must(os.Symlink(other.Root+"/Unseenet", s.Root+"/Unseenet"))
	h.Browser().Unlock(s.Plug(), desktest.Passphrase).Says("only a link")
	expect(t, exists(other.Path+".lock"), false)
}
