package tor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/torconf"
)

func TestAScratchFolderIsShortPrivateAndTakenOver(t *testing.T) {
	place, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(place)
	data, long := t.TempDir(), filepath.Join(place, strings.Repeat("a", 90))
	planted := filepath.Join(place, scratchPrefix(data)+"0")
	for _, dir := range []string{long, planted} {
		if err := os.Mkdir(dir, 0o750); err != nil {
			t.Fatal(err)
		}
	}
	places := []string{"/nowhere", long, place}
	first, err := openScratch(places, scratchPrefix(data))
	if err != nil || filepath.Dir(first.path) != place || first.path == planted {
		t.Fatalf("%v, %v", first, err)
	}
	for folder, want := range map[string]bool{data: true, data + "/.": true, "": true, place: false} {
		if door, found := FindDoor(places, folder); found != want || found && string(door) != first.path {
			t.Errorf("for %q: %q", folder, door)
		}
	}
	first.lock.Close() // as a kill does
	if door, found := FindDoor(places, data); found {
		t.Errorf("a dead box has the door %s", door)
	}
	second, err := openScratch(places, scratchPrefix(data))
	if err != nil || second.path != first.path || second.close() != nil {
		t.Errorf("%v, %v", second, err)
	}
	if _, err := openScratch(places[:2], "a"); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Error(err)
	}
}

func TestNoSettingAddsALineToTheTorrc(t *testing.T) {
	bridges, err := torconf.ParseBridges(`meek_lite 192.0.2.1:80 url=https://a.test/#"\`)
	if err != nil {
		t.Fatal(err)
	}
	s := &Supervisor{Options: Options{Bridges: bridges, TransportProgram: "/bin/true"}, scratch: &scratch{path: "/s"}, state: "/a\nSocksPort 1"}
	torrc, err := s.torrc()
	for _, want := range []string{`DataDirectory "/a\012SocksPort 1"`, `Bridge "meek_lite 192.0.2.1:80 url=https://a.test/#\042\134"`, "UseBridges 1", `ClientTransportPlugin "meek_lite exec /bin/true"`} {
		if err != nil || !strings.Contains(torrc, want+"\n") {
			t.Errorf("%v; %s is not in:\n%s", err, want, torrc)
		}
	}
	s.TransportProgram = "/nowhere"
	if _, err := s.torrc(); err == nil || troubleOf(err, None).cause != NoTransport {
		t.Error(err)
	}
}

func TestLastWordsLeadToNoBridge(t *testing.T) {
	bridges, _ := torconf.ParseBridges("192.0.2.7:443")
	for said, want := range map[string]string{
		"Dec 25 17:00:00.000 [notice] Hello\nDec 25 17:00:00.000 [err] Reading config failed\n": "Reading config failed",
		"[warn] No 192.0.2.7:443 nor [2001:db8::7]:443 nor $" + strings.Repeat("AB", 20):        "No [hidden] nor [hidden] nor $[hidden]",
		"[warn] Managed proxy: no such host front.test\n":                                       "it complained of a bridge",
	} {
		words := &lastWords{bridges: bridges}
		fmt.Fprint(words, strings.Repeat("[notice] and so on\n", 1000), said)
		if got := words.String(); got != want {
			t.Errorf("%q", got)
		}
	}
}
