package gateway

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vectors"
)

func options(t *testing.T, n *hometest.Node) Options {
	operator := articletest.Key("operator").Public()
	o := Options{Config: DefaultConfig(t.TempDir()), Keys: Keys{Gateway: Key{1}}, DialNode: n.Dial}
	o.Config.Node, o.Config.PowBits = "node:119", 0
	o.Config.Operator, o.Config.Contact = operator.String(), manifest.GroupID(manifest.InboxName, operator)
	o.DialOut = func(_ context.Context, address string) (net.Conn, error) {
		t.Errorf("%s was dialled", address)
		return nil, errors.New("not named")
	}
	return o
}

func TestOneGatewayRunsOnAJournalAndItsRecordsComeBack(t *testing.T) {
	n := hometest.NewNode(t, "")
	o, spammer := options(t, n), articletest.Key("spammer").Public()
	var child Options
	if handed, err := json.Marshal(o); err != nil || json.Unmarshal(handed, &child) != nil || child.Keys != o.Keys {
		t.Fatalf("the options do not reach a child: %v", err)
	}
	child.DialNode = n.Dial
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, child) }()
	err := ErrNotRunning
	for ; errors.Is(err, ErrNotRunning) && len(ended) == 0; time.Sleep(time.Millisecond) {
		_, err = Ask(ctx, o.Config.Socket(), Request{Action: Stop, Key: " " + spammer.String() + "\n"})
	}
	if second := Run(ctx, o); err != nil || !errors.Is(second, ErrInUse) {
		t.Errorf("the first: %v; the second: %v", err, second)
	}
	backup, err := Ask(ctx, o.Config.Socket(), Request{Action: Save})
	stop()
	if err := errors.Join(err, <-ended); err != nil {
		t.Fatal(err)
	}

	restored := options(t, n)
	restored.Saved = backup.Saved
	if got, err := Do(t.Context(), restored, Request{Action: ShowStatus}); err != nil || len(got.Status.Stopped) != 1 || got.Status.Stopped[0] != shown(spammer) {
		t.Errorf("got %+v, %v", got.Status, err)
	}
}

func TestNothingReachesTheNodeWhileTheClockIsInDoubt(t *testing.T) {
	n := hometest.NewNode(t, "")
	o, doubt := options(t, n), errors.New("it is 1970")
	var believed atomic.Bool
	o.Clock = func() error {
		if believed.Load() {
			return nil
		}
		return doubt
	}
	hasInbox := func() bool {
		_, err := n.Connect(articletest.Key("reader")).Manifest(t.Context(), manifest.GroupID(manifest.InboxName, o.Keys.Gateway.public()))
		return err == nil
	}
	if err := Once(t.Context(), o); !errors.Is(err, doubt) || hasInbox() {
		t.Errorf("in doubt: %v", err)
	}
	believed.Store(true)
	if err := Once(t.Context(), o); err != nil || !hasInbox() {
		t.Errorf("believed: %v", err)
	}
}

func TestRipenGoesOnFromTheReferencesChainAndPublishesIt(t *testing.T) {
	var nearly struct {
		Seed     vectors.Hex `json:"seed_hex"`
		Segments json.RawMessage
	}
	text, err := os.ReadFile("internal/home/testdata/nearly-ripe.json")
	if err := errors.Join(err, json.Unmarshal(text, &nearly)); err != nil {
		t.Fatal(err)
	}
	n := hometest.NewNode(t, "")
	o := options(t, n)
	o.Keys.Gateway = Key(nearly.Seed)
	key := o.Keys.Gateway.public()
	err = os.WriteFile(o.Config.GatewayKey+".state.json", fmt.Appendf(nil,
		`{"v":1,"data":{"key":"%s","groups":{},"ripening":{"%[1]s":{"segments":%s,"published":0}}}}`, key, nearly.Segments), 0o600)
	var last string
	if err := errors.Join(err, Ripen(t.Context(), o, 0, func(line string) { last = line })); err != nil || last != "gateway key: level 0, published" {
		t.Errorf("%q, %v", last, err)
	}
	if _, err := n.Connect(articletest.Key("reader")).Manifest(t.Context(), manifest.GroupID(manifest.RipeName, key)); err != nil {
		t.Error(err)
	}
}

func TestAProxyIsHandedTheRelaysName(t *testing.T) {
	for url, asked := range map[string]func(net.Conn) string{
		"http://me:word@proxy:3128": func(conn net.Conn) string {
			request, err := http.ReadRequest(bufio.NewReader(conn))
			if err != nil || request.Header.Get("Proxy-Authorization") != "Basic bWU6d29yZA==" {
				return "no password"
			}
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			return request.Host
		},
		"socks5://proxy:3128": func(conn net.Conn) string {
			request := make([]byte, 256)
			_, _ = conn.Read(request)
			_, _ = conn.Write([]byte{5, 0})
			_, _ = conn.Read(request)
			_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
			return string(request)
		},
	} {
		heard := make(chan string, 1)
		dial, err := outward(func(_ context.Context, address string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() { heard <- address + " " + asked(far); _ = far.Close() }()
			return near, nil
		}, url)
		if err == nil {
			_, err = dial(t.Context(), "relay.example.org:443")
		}
		if got := <-heard; err != nil || !strings.HasPrefix(got, "proxy:3128 ") || !strings.Contains(got, "relay.example.org") {
			t.Errorf("%s: %q, %v", url, got, err)
		}
	}
}

func TestASecretIsTheSameHoweverItWasSavedAndIsNeverPrinted(t *testing.T) {
	path := t.TempDir() + "/token"
	for _, text := range []string{"syt_word", "syt_word\r\n", "\ufeff syt_word \n\n"} {
		err := os.WriteFile(path, []byte(text), 0o600)
		secret, unread := ReadSecret(path)
		shown := fmt.Sprintf("%v %+v %#v %q", secret, Keys{MatrixToken: secret}, Request{Password: secret}, secret)
		if err != nil || unread != nil || secret != "syt_word" || strings.Contains(shown, "syt_") {
			t.Errorf("%q gives %s, %v", text, shown, unread)
		}
	}
}

func TestAProxysAnswerDoesNotSwallowTheServersGreeting(t *testing.T) {
	near, far := net.Pipe()
	go func() {
		_, _ = http.ReadRequest(bufio.NewReader(far))
		_, _ = io.WriteString(far, "HTTP/1.1 200 OK\r\n\r\n200 hello\r\n")
		_ = far.Close()
	}()
	dial, _ := outward(func(context.Context, string) (net.Conn, error) { return near, nil }, "http://proxy")
	conn, err := dial(t.Context(), "news.example.org:119")
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := io.ReadAll(conn); string(got) != "200 hello\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestAProxysAnswerHasALimitAndWhatFollowsItHasNone(t *testing.T) {
	long := strings.Repeat("a", 2*maxProxyAnswer)
	through := func(answer string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			_, _ = http.ReadRequest(bufio.NewReader(far))
			_, _ = io.WriteString(far, answer) // the gateway may hang up
			_ = far.Close()
		}()
		dial, _ := outward(func(context.Context, string) (net.Conn, error) { return near, nil }, "http://proxy")
		return dial(t.Context(), "news.example.org:119")
	}
	if _, err := through("HTTP/1.1 200 OK\r\nVia: " + long + "\r\n\r\n"); err == nil || !strings.Contains(err.Error(), "longer than 64 KiB") {
		t.Errorf("a long answer gives %v", err)
	}
	conn, err := through("HTTP/1.1 200 OK\r\n\r\n" + long)
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := io.ReadAll(conn); string(got) != long {
		t.Errorf("%d of %d octets came through", len(got), len(long))
	}
}

func TestAnApprovedRoomIsCarriedWithoutARestartUntilItIsRefused(t *testing.T) {
	n := hometest.NewNode(t, "")
	o := options(t, n)
	o.DialOut = func(context.Context, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
	c := &o.Config
	c.Matrix.Homeserver, c.Matrix.User, c.GroupOwner, c.Directory, o.Keys.MatrixToken = "http://x.invalid", "@gateway:x.invalid", Key{3}.public().String(), "", "token"
	o.Saved = []byte(`{"v":1,"desk":{"invitations":[{"network":"matrix","room":"!tea","source":"#tea:x.invalid","group":"matrix.x.tea","state":"pending"}]}}`)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, o) }()
	defer func() { stop(); <-ended }()
	after := func(r Request) (s Status) {
		if _, err := Ask(ctx, c.Socket(), r); err != nil && !errors.Is(err, ErrNotRunning) {
			t.Fatal(err)
		}
		answer, _ := Ask(ctx, c.Socket(), Request{Action: ShowStatus})
		return answer.Status
	}
	var s Status
	for ; (s.Networks == nil || !s.Networks[0].Checked) && len(ended) == 0; time.Sleep(time.Millisecond) {
		s = after(Request{Action: ShowStatus})
	}
	if len(s.Invitations) != 1 || !strings.Contains(s.Networks[0].Trouble, "it is down, or the port is wrong") {
		t.Fatalf("%+v", s)
	}
	id := s.Invitations[0].ID
	for _, name := range []string{"cups", "pots"} {
		if s = after(Request{Action: Approve, ID: id, Name: name}); len(s.Groups) != 1 || s.Groups[0].Group != manifest.GroupID("matrix."+name, Key{3}.public()) {
			t.Errorf("approved: %+v", s.Groups)
		}
		if s = after(Request{Action: Refuse, ID: id}); len(s.Groups) != 0 {
			t.Errorf("refused: %+v", s.Groups)
		}
	}
}
