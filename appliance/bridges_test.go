package appliance

import (
	"crypto/rand"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlySettingsWithoutBridgesEndThem(t *testing.T) {
	withConfig := Box{Data: t.TempDir(), Config: "node.toml"}
	without := Box{Data: withConfig.Data}
	for _, bridges := range []bool{false, true, true, false} {
		if err := withConfig.rememberBridges(bridges); err != nil {
			t.Fatal(err)
		}
		err := without.rememberBridges(false)
		if refused := err != nil && strings.Contains(err.Error(), "--config"); refused != bridges {
			t.Errorf("after a start with bridges %v: %v", bridges, err)
		}
	}
}

func TestTheDockStartsNoOpenTorForABoxThatHasBridges(t *testing.T) {
	b := Box{Data: t.TempDir(), Now: time.Now, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)}
	o := DockOptions{Socks: "own", Tor: filepath.Join(t.TempDir(), "absent"), Progress: func(string) {}}
	for bridges, want := range map[bool]string{false: "the program tor is missing", true: "last ran with bridges"} {
		b.markBridges(bridges)
		if _, _, err := b.dockTor(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with bridges %v: %v", bridges, err)
		}
	}
}
