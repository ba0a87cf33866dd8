package updates_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"unseenet-box/internal/releasetest"
	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/sample"
	"unseenet-box/updates/updatestest"
)

// writeUpdate signs with the keys of a second list, which the box learns from the bundle.
func writeUpdate(t *testing.T, dir string) {
	first := sample.Extend(t, nil, 2, []byte{1, 2, 3}, nil)
	second := sample.Extend(t, first, 2, []byte{2, 3, 4}, []byte{1, 2})
	signed := sample.Bundle(t, second, sample.Slot(bundle.Release{Version: "1.1.0", Board: sample.Board}, 2048), 3, 4)
	sample.Must(t, errors.Join(os.WriteFile(filepath.Join(dir, "lists"), first.Text(), 0o600), os.WriteFile(filepath.Join(dir, "bundle"), signed, 0o600)))
}

func readUpdate(t *testing.T, dir string) []string {
	lists, unread := os.ReadFile(filepath.Join(dir, "lists"))
	signed, err := os.ReadFile(filepath.Join(dir, "bundle"))
	sample.Must(t, errors.Join(err, unread))
	card := updatestest.NewCard(t, "1.0.0", lists)
	_, err = card.Start().Install(t.Context(), bytes.NewReader(signed))
	sample.Must(t, err)
	status, err := card.Start().Status(t.Context())
	sample.Must(t, err)
	return append(releasetest.Values(t, "runs", status.Running), releasetest.Values(t, "publisher", status.Publisher)...)
}

func TestEveryReleasesUpdateInstalls(t *testing.T) {
	releasetest.Stored(t, "update", writeUpdate, map[string]releasetest.Reader{"update": readUpdate})
}
