package appliance

import (
	"bytes"
	"crypto/rand"
	"io"
	"log/slog"
	"testing"
	"time"

	"unseenet-box/internal/vault"
)

// UN-RFC 0023 section 6.3. A box that has joined as Home gets the other role only by a reset.
func TestARestoreKeepsAHiddenNodesKeysFromTheCommunityRole(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ask := func() (string, error) { return "five words make it good", nil }
	for old, want := range map[profile]profile{
		{}:                                  {Role: homeRole, Joined: true},
		{Role: homeRole}:                    {Role: homeRole, Joined: true},
		{Role: communityRole, Joined: true}: {Role: communityRole, Joined: true},
	} {
		var file bytes.Buffer
		b := &Box{
			Data: t.TempDir(), Cost: vault.FastCost(), Out: &file, Err: io.Discard, Log: slog.New(slog.DiscardHandler), Now: time.Now, Random: rand.Reader,
		}
		k, _, err := b.keys()
		must(err)
		kept, err := b.openRecords(k)
		must(err)
		must(profileIn(kept).Save(old))
		must(b.Backup(t.Context(), BackupOptions{To: "-", Passphrase: ask}))

		b.Data, b.Out = t.TempDir(), io.Discard
		must(b.Restore(t.Context(), &file, ask))
		kept, err = b.openRecords(k)
		must(err)
		if got, err := profileIn(kept).Load(); got != want {
			t.Errorf("%+v came back as %+v, %v", old, got, err)
		}
	}
}
