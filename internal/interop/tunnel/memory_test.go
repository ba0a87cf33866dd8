//go:build slow

package tunnel_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tailscale/wireguard-go/device"

	"unseenet-box/internal/articletest"
)

// ceilingMiB is what the tunnel may add to the process that it runs in.
const ceilingMiB = 40

func (b *box) mib(name string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.Pid()))
	must(b.t, err)
	kib, _ := strconv.Atoi(find(b.t, name+`:\s+(\d+)`, string(status)))
	return float64(kib) / 1024
}

func memory(t *testing.T, l *lan) {
	b, h, f := connected(t, l)
	key := articletest.Key("owner")
	m := articletest.Manifest(t, key, "alt.test", time.Now(), "")
	large := articletest.Post(t, key, m.Group, time.Now(), strings.Repeat(strings.Repeat("x", 99)+"\n", 550))
	c := h.client(f)
	must(t, c.Post(m.Raw))
	must(t, c.Post(large.Raw))

	idle := b.mib("VmRSS")
	measure := func(what string, load func()) {
		must(t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", b.Pid()), []byte("5"), 0)) // resets the peak
		began := time.Now()
		load()
		peak := b.mib("VmHWM")
		t.Logf("%s: %.1f s; RSS %.1f MiB idle, %.1f MiB at the peak", what, time.Since(began).Seconds(), idle, peak)
		if peak > idle+ceilingMiB {
			t.Errorf("%s took more than %d MiB", what, ceilingMiB)
		}
	}
	// transfer sends the same on 24 connections, and reads all answers.
	transfer := func(commands string, atLeast int) {
		var all sync.WaitGroup
		for range 24 {
			s := h.session(f)
			must(t, s.SetDeadline(time.Now().Add(5*patience))) // for all 24, which share the tunnel
			all.Go(func() { _, _ = io.WriteString(s, commands+"QUIT\r\n") })
			all.Go(func() {
				defer s.Close()
				if got, err := io.ReadAll(s.in); len(got) < atLeast || !bytes.HasSuffix(got, []byte("205 bye\r\n")) {
					t.Errorf("got %d octets, %v", len(got), err)
				}
			})
		}
		all.Wait()
	}
	measure("26 MB down", func() { transfer(strings.Repeat("ARTICLE "+large.ID.String()+"\r\n", 20), 20*55000) })
	measure("24 MB up", func() { transfer(strings.Repeat(strings.Repeat("x", 100_000)+"\r\n", 10), 10) })
	measure("100,000 false handshakes", func() {
		// A revoked device still knows the box's public key.
		public, err := base64.StdEncoding.DecodeString(f.value(t, "PublicKey"))
		must(t, err)
		var macs device.CookieGenerator
		macs.Init(device.NoisePublicKey(public))
		initiation := bytes.Repeat([]byte{9}, device.MessageInitiationSize)
		copy(initiation, []byte{device.MessageInitiationType, 0, 0, 0})
		macs.AddMacs(initiation)
		udp, err := net.Dial("udp", "127.0.0.1:"+b.port)
		must(t, err)
		defer udp.Close()
		for range 100_000 {
			_, _ = udp.Write(initiation)
		}
		h.session(f)
	})
}
