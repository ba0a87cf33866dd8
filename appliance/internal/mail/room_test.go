package mail

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

func TestWhatFindsNoRoomStaysWithTheKeeperUntilSomeIsDeleted(t *testing.T) {
	var calls desk.Calls
	part := func(d *desk.Desk) {
		m := New(d)
		m.room = 25_000
		d.AfterSync(m.AfterSync)
	}
	h, ann, log := desktest.New(t, desktest.Options{Parts: []desk.Part{part}, Calls: &calls}), articletest.Key("ann"), slog.New(slog.DiscardHandler)
	kept, err := records.Open(records.Options{Dir: t.TempDir(), Random: rand.Reader, Log: log})
	h.Must(err)
	k, err := keeper.Open(keeper.Options{
		Dir: t.TempDir(), Records: kept, Random: rand.Reader, Log: log, Registrars: func() []string { return nil },
		Connect: func(ctx context.Context) (*onntp.Client, error) {
			return onntp.Dial(ctx, onntp.Direct, h.Node, time.Minute)
		},
		Clock: func() (time.Time, bool) { return h.Now(), true },
	})
	h.Must(err)
	k.Answer(&calls)
	h.Post(articletest.Manifest(t, ann, "inbox", h.Now(), `"type":"inbox","retention_days":30`))
	for range 3 {
		inner := article.Message{Body: strings.Repeat("x", 10_000)}.With("Subject", "long")
		draft, oneTime, err := inbox.Letter{Inbox: InboxOf(ann.Public()), To: ann.Public(), Form: inbox.OneEnvelope, Inner: inner}.Seal(rand.Reader, h.Now())
		h.Must(err)
		h.Post(articletest.Sign(t, oneTime, draft))
	}
	h.Must(k.Keep(t.Context(), keeper.Visit{Key: ann.Public()}, ""))
	h.Wait(100 * manifest.Day)

	b := h.Open(h.Stick(desktest.Identity("ann")))
	id, _ := b.Desk.Chosen()
	expect := func(onStick, held int) []Letter {
		t.Helper()
		view, err := New(b.Desk).View(id)
		h.Must(err)
		left, err := keeper.ListCall.Ask(t.Context(), b.Desk, ann.Public())
		if h.Must(err); len(view.Conversations[0].Letters) != onStick || len(left) != held {
			t.Fatalf("the stick has %d, and the keeper %d", len(view.Conversations[0].Letters), len(left))
		}
		return view.Conversations[0].Letters
	}
	b.Get("/me/").Says("2 private posts came", "delete some")
	h.Must(New(b.Desk).Delete(id, expect(2, 1)))
	h.Must(b.Desk.Dock())
	b.Settle()
	expect(1, 0)
}
