//go:build slow

package tor_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/appliance"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
	"unseenet-box/updates"
	"unseenet-box/updates/updatestest"
)

func TestAnUpdateComesFromAnOnionAddress(t *testing.T) {
	t.Parallel()
	n, publisher := network(t), updatestest.NewPublisher(t)
	bundle := publisher.Bundle("1.1.0")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(bundle))
	}))
	defer server.Close()
	service := filepath.Join(t.TempDir(), "service")
	defer n.Run(t, "publisher", "SocksPort 0", "HiddenServiceDir "+service, "HiddenServicePort 80 "+server.Listener.Addr().String())()

	box := &appliance.Box{
		Data: t.TempDir(), Cost: vault.FastCost(), Out: io.Discard, Err: io.Discard, Log: slog.New(slog.DiscardHandler), Now: time.Now, Random: rand.Reader,
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			if !strings.HasPrefix(address, "127.0.0.1:") || address == server.Listener.Addr().String() {
				t.Errorf("%s was dialled directly", address)
				return nil, errors.New("no")
			}
			return onntp.Direct(ctx, address)
		},
	}
	box.Board.Boot = t.TempDir()
	must(t, os.WriteFile(filepath.Join(box.Board.Boot, "claim-code.txt"), []byte("a code of mine"), 0o600))
	init := box.PretendFirmware(updatestest.NewCard(t, "1.0.0", publisher.Lists()).Start())
	run := appliance.RunOptions{Listen: rig.FreeAddr(t), HTTP: rig.FreeAddr(t), Tor: string(n.Wrap(t, "")), Child: []string{rig.Binary(t), "node"}}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		if err := box.Run(t.Context(), run); err != nil && t.Context().Err() == nil {
			t.Error(err)
		}
	})
	rig.Eventually(t, "the box reports that it is well", patience, func() bool { return init.Health() != nil && *init.Health() == updates.Health{} })
	owner, screen := rig.SetUp(t, "http://"+run.HTTP, url.Values{"code": {"a code of mine"}}), "http://"+run.HTTP+"/settings/updates"

	step(t, "the box looks, until both Tors are up")
	n.AwaitBootstrap(t, "publisher")
	rig.Send(t, owner, screen+"/address", url.Values{"address": {contentOf(filepath.Join(service, "hostname"))}})
	rig.Eventually(t, "the release is found", patience, func() bool {
		page := rig.AwaitPage(t, owner, screen, "Look now", patience)
		if strings.Contains(page, "The last look failed") {
			rig.Send(t, owner, screen+"/look", nil)
			time.Sleep(time.Second) // the pace of an owner
		}
		return strings.Contains(page, "Version 1.1.0 is out.")
	})
	step(t, "it fetches")
	rig.Eventually(t, "the release is staged", patience, func() bool {
		page := rig.AwaitPage(t, owner, screen, "Look now", patience)
		if strings.Contains(page, "Install it now") {
			rig.Send(t, owner, screen+"/fetch", url.Values{"version": {"1.1.0"}})
		}
		return strings.Contains(page, "Version 1.1.0 is ready to be tried.")
	})
	if health := *init.Health(); health != (updates.Health{}) {
		t.Errorf("with Tor up, the box reports %+v", health)
	}
}
