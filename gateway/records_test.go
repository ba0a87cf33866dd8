package gateway

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/gateway/internal/journal"
)

func TestABackupHasWhatWasRecordedAfterTheJournalWasDamaged(t *testing.T) {
	o := options(t, hometest.NewNode(t, ""))
	c := &o.Config
	c.Usenet.Server, c.GroupOwner, c.Groups = "news.invalid", Key{3}.public().String(), []Group{{Network: "usenet", ID: "rec.tea"}}
	err := with(t.Context(), o, func(_ context.Context, g *gateway) error {
		if err := os.Truncate(c.Journal(), 2*int64(os.Getpagesize())); err != nil {
			return err
		}
		if _, err := g.save(); !errors.Is(err, journal.ErrDamaged) {
			t.Errorf("the damage gives %v", err)
		}
		if err := engine.Restore(g.journal, engine.Records{Group: g.groups()[0].id, OptedOut: []string{"ann@example.org"}}); err != nil {
			return err
		}
		saved, err := g.save()
		if !strings.Contains(string(saved), "ann@example.org") {
			t.Errorf("the backup is %s", saved)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
