package tor

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func replyOf(text string) (reply, error) {
	return readReply(bufio.NewReaderSize(strings.NewReader(text), maxLine))
}

func TestReplies(t *testing.T) {
	r, err := replyOf("250-a=1\r\n250+b=\r\n250 in the data\r\n..\r\n.\r\n250 OK\r\n650 next")
	if err != nil || !reflect.DeepEqual(r, reply{250, []string{"a=1", "b=", "OK"}}) || r.value("a") != "1" {
		t.Errorf("%#v, %v", r, err)
	}
	for _, text := range []string{
		"HTTP/1.0 501 Tor is not an HTTP Proxy\r\n", "250\r\n", "\r\n", "250-a\r\n251 b\r\n", "+25 a\r\n",
		"250 " + strings.Repeat("a", maxLine), strings.Repeat("250-a\r\n", maxLines+1), "250+a\r\n" + strings.Repeat("a\r\n", maxLines),
	} {
		if _, err := replyOf(text); !errors.Is(err, errNotControl) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}

func TestFields(t *testing.T) {
	words, pairs := fields(`AUTH  "unix:/a b" METHODS=A,B COOKIEFILE="/bl\303\245 \"x\"\\\'" EMPTY= CUT="sho`)
	want := map[string]string{"METHODS": "A,B", "COOKIEFILE": `/blå "x"\'`, "EMPTY": "", "CUT": "sho"}
	if !reflect.DeepEqual(words, []string{"AUTH", "unix:/a b"}) || !reflect.DeepEqual(pairs, want) {
		t.Errorf("%q, %q", words, pairs)
	}
}

func FuzzControl(f *testing.F) {
	f.Add("250-status/bootstrap-phase=WARN BOOTSTRAP " + failing("NOROUTE", "no\n") + "\r\n250 OK\r\n")
	f.Add("650 STATUS_GENERAL WARN CLOCK_SKEW SKEW=-260000 SOURCE=CONSENSUS\r\n")
	f.Add("650 HS_DESC UPLOADED " + address + " UNKNOWN\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := quote(text)
		if words, _ := fields(quoted); len(words) != 1 || words[0] != text || strings.ContainsAny(quoted[1:len(quoted)-1], "\"\r\n\x00") {
			t.Errorf("%s came back as %q", quoted, words)
		}
		if r, err := replyOf(text); err == nil {
			w := &watch{Supervisor: &Supervisor{}}
			for _, line := range r.lines {
				w.hear(line)
			}
			if said := w.diagnose().Error() + r.Error(); strings.ContainsAny(said, "\r\n") {
				t.Errorf("%q", said)
			}
		}
	})
}

// The real Tor's side of each login is in the slow suite.
func TestACookieGoesOnlyToWhoKnowsIt(t *testing.T) {
	for size, want := range map[int]string{32: "does not know its own cookie", 33: "is no cookie"} {
		cookie := filepath.Join(t.TempDir(), "cookie")
		if err := os.WriteFile(cookie, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		ours, theirs := net.Pipe()
		go func() {
			lines := bufio.NewScanner(theirs)
			for _, answer := range []string{"250 AUTH METHODS=COOKIE,SAFECOOKIE COOKIEFILE=" + quote(cookie), "250 AUTHCHALLENGE SERVERHASH=00 SERVERNONCE=00"} {
				if lines.Scan() {
					fmt.Fprint(theirs, answer, "\r\n")
				}
			}
			theirs.Close()
		}()
		if err := newControl(ours).authenticate("", rand.Reader); err == nil || !strings.Contains(err.Error(), want) {
			t.Error(err)
		}
		ours.Close()
	}
}

func TestACommandIsOneLine(t *testing.T) {
	ours, theirs := net.Pipe()
	theirs.Close()
	if _, err := newControl(ours).ask("GETINFO version\r\nSIGNAL HALT"); err == nil || errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}

// Lines with other keywords are ignored (control-spec section 3.21), and every 2yz is a success (section 4).
func TestWhatALaterTorMaySayIsTolerated(t *testing.T) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	go func() {
		defer theirs.Close()
		lines := bufio.NewScanner(theirs)
		for _, answer := range []string{
			"250-PROTOCOLINFO 1\r\n250-AUTH METHODS=NEWER,NULL\r\n250-RPC METHODS=OTHER\r\n250 OK",
			"650-NEWS a\r\n650 MORE=1\r\n251 Operation was unnecessary",
		} {
			if lines.Scan() {
				fmt.Fprint(theirs, answer, "\r\n")
			}
		}
	}()
	if err := newControl(ours).authenticate("", rand.Reader); err != nil {
		t.Error(err)
	}
}
