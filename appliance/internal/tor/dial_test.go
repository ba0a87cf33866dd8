package tor

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/onntp"
	"unseenet-box/internal/torconf"
)

type socksRequest struct{ password, name string }

// socksServer answers every request with the code, and passes on what it was asked (RFC 1928 and 1929).
func socksServer(t *testing.T, code byte) (torconf.Endpoint, <-chan socksRequest) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	requests := make(chan socksRequest, 1)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			read := func(n byte) []byte {
				octets := make([]byte, n)
				_, _ = io.ReadFull(conn, octets)
				return octets
			}
			var r socksRequest
			read(read(2)[1])
			_, _ = conn.Write([]byte{5, 2})
			read(read(2)[1])
			r.password = string(read(read(1)[0]))
			_, _ = conn.Write([]byte{1, 0})
			r.name = string(read(read(5)[4]))
			read(2)
			requests <- r
			_, _ = conn.Write([]byte{5, code, 0, 1, 0, 0, 0, 0, 0, 0})
			conn.Close()
		}
	}()
	return torconf.Endpoint{Network: "tcp", Address: l.Addr().String()}, requests
}

func TestRFC0005Section1NamesGoToTorAndEachLabelHasItsCircuit(t *testing.T) {
	socks, requests := socksServer(t, 0)
	first, _ := DialerAt(socks, rand.Reader)
	second, _ := DialerAt(socks, rand.Reader)
	password := func(dial onntp.Dialer, host, label string) string {
		conn, err := dial(onntp.WithCircuit(t.Context(), label), host+":119")
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
		r := <-requests
		if r.name != host || strings.Contains(r.password, label) {
			t.Errorf("%+v", r)
		}
		return r.password
	}
	const onion = address + ".onion"
	ada := password(first, onion, "ada's key")
	if password(first, onion, "ada's key") != ada {
		t.Error("one label has two circuits")
	}
	if password(first, onion, "bob's key") == ada || password(first, "localhost", "ada's key") == ada || password(second, onion, "ada's key") == ada {
		t.Error("another label, node or run has the same circuit")
	}
}

func TestTorsRefusalsArePutInWords(t *testing.T) {
	for code, want := range map[byte]string{0xF0: "it is down", 0xF6: "mistyped", 0xF4: "its key", 0xF7: "overloaded", 6: "overloaded", 4: "it is down", 5: "nothing listens", 1: "no circuit"} {
		socks, _ := socksServer(t, code)
		dial, _ := DialerAt(socks, rand.Reader)
		if _, err := dial(t.Context(), address+".onion:119"); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, onntp.ErrTorDown) || strings.Contains(err.Error(), address) {
			t.Errorf("%#x: %v", code, err)
		}
	}
	dial, _ := DialerAt(torconf.Endpoint{Network: "unix", Address: filepath.Join(t.TempDir(), "gone")}, rand.Reader)
	if _, err := dial(t.Context(), address+".onion:119"); !errors.Is(err, onntp.ErrTorDown) {
		t.Error(err)
	}
}

func TestATorThatFindsNoWayIsPutInWords(t *testing.T) {
	silent := torconf.Endpoint{Network: "unix", Address: filepath.Join(t.TempDir(), "socks")}
	l, err := net.Listen(silent.Network, silent.Address)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		if conn, err := l.Accept(); err == nil {
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = conn.Read(make([]byte, 1))
		}
	}()
	dial, _ := DialerAt(silent, rand.Reader)
	if _, err := dial(ctx, address+".onion:119"); err == nil || strings.Contains(err.Error(), silent.Address) {
		t.Error(err)
	}
}

func TestNoVisitorSeemsLocal(t *testing.T) {
	for _, control := range []torconf.Endpoint{{}, {Network: "tcp", Address: "127.0.0.1:9051"}} {
		s, err := New(Options{Control: control, Places: []string{os.TempDir()}, Service: &Service{}})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		l, err := Accept(s.Visitors())
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		target, _ := torconf.ParseEndpoint(s.target)
		tors, err := net.Dial(target.Network, target.Address)
		if err != nil {
			t.Fatal(err)
		}
		defer tors.Close()
		conn, err := l.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if _, isTCP := conn.RemoteAddr().(*net.TCPAddr); isTCP {
			t.Errorf("a visitor over %s comes from %v", target.Network, conn.RemoteAddr())
		}
	}
}
