//go:build slow

package gateway_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/mail"
	"net/textproto"
	"strings"
	"sync/atomic"
	"testing"

	"unseenet-box/internal/interop/inn"
	"unseenet-box/internal/onntp"
)

// newsgroup is the far side on INN, with a tap at addr.
type newsgroup struct {
	*inn.Server
	t          *testing.T
	name, addr string
	hook       atomic.Pointer[func(parcel) bool]
	// fussy is a provider that answers CAPABILITIES with 480, and after the login hangs up at it.
	fussy atomic.Bool
}

func (s *scene) onUsenet(shared *inn.Server) *scene {
	n := &newsgroup{Server: shared, t: s.t, name: "local." + s.id}
	n.NewGroup(s.t, n.name, "y")
	n.addr = listen(s.t, n.serve)
	n.intercept(nil)
	s = s.on(n, "usenet."+n.name)
	s.news = n
	return s
}

func (n *newsgroup) enrol(g *gateway) {
	g.network, g.ownGroups = "usenet", map[string]string{"groups": fmt.Sprintf("[%q]", n.name)}
	g.section = map[string]string{
		"server": quote(n.addr), "groups": fmt.Sprintf("[{name = %q, group = %q}]", n.name, g.s.group), "direction": `"both"`, "start": `"all"`,
	}
}

func (n *newsgroup) write(lines ...line) []string {
	n.t.Helper()
	var posts []inn.Post
	for _, l := range lines {
		posts = append(posts, inn.Post{Groups: n.name, Body: l.text, Date: l.at, References: l.parents})
	}
	return n.Post(n.t, posts...)
}

// fromUnseenet gives the exports in the group, with their headers.
func (n *newsgroup) fromUnseenet() (all []*mail.Message) {
	n.t.Helper()
	for _, text := range n.Articles(n.t, n.name) {
		m, err := mail.ReadMessage(strings.NewReader(text))
		if must(n.t, err); !strings.HasSuffix(m.Header.Get("Message-ID"), "@example.org>") {
			all = append(all, m)
		}
	}
	return all
}

func (n *newsgroup) exports() (all []line) {
	n.t.Helper()
	for _, m := range n.fromUnseenet() {
		body, err := io.ReadAll(m.Body)
		must(n.t, err)
		all = append(all, line{id: m.Header.Get("Message-ID"), text: firstLine(string(body)), parents: strings.Fields(m.Header.Get("References"))})
	}
	return all
}

func (n *newsgroup) intercept(hook func(parcel) bool) { n.hook.Store(&hook) }

// rename has nothing to do: an article has its author's name in it.
func (*newsgroup) rename() {}

func (n *newsgroup) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", n.Addr)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server) // either may hang up
		_ = client.Close()
	}()
	for commands, signedIn := bufio.NewReader(client), false; err == nil; {
		var command string
		if command, err = commands.ReadString('\n'); err != nil {
			return
		}
		signedIn = signedIn || strings.HasPrefix(command, "AUTHINFO PASS")
		switch refused := n.fussy.Load() && strings.HasPrefix(strings.ToUpper(command), "CAPABILITIES"); {
		case refused && signedIn:
			_, _ = io.WriteString(client, "400 Unrecognized command\r\n") // and it hangs up
			return
		case refused:
			_, err = io.WriteString(client, "480 Authentication required\r\n")
		default:
			if _, err = io.WriteString(server, command); err == nil && command == "POST\r\n" {
				err = n.take(commands, server)
			}
		}
	}
}

func (n *newsgroup) take(commands *bufio.Reader, server net.Conn) error {
	raw, err := onntp.ReadBlock(commands, nil, 1<<20)
	if err != nil {
		return err
	}
	_, body, _ := bytes.Cut(raw, []byte("\r\n\r\n"))
	if hook := *n.hook.Load(); hook != nil && hook(parcel{firstLine(string(body)), func() { n.deliver(raw) }}) {
		return net.ErrClosed
	}
	return onntp.WriteBlock(server, raw)
}

// deliver posts an article as the gateway did. The server may have it already.
func (n *newsgroup) deliver(raw []byte) {
	n.t.Helper()
	conn, err := textproto.Dial("tcp", n.Addr)
	must(n.t, err)
	defer conn.Close()
	_, _, err = conn.ReadCodeLine(200)
	must(n.t, err)
	must(n.t, conn.PrintfLine("POST"))
	_, _, err = conn.ReadCodeLine(340)
	must(n.t, err)
	must(n.t, onntp.WriteBlock(conn.W, raw))
	must(n.t, conn.W.Flush())
	if _, answer, err := conn.ReadCodeLine(240); !strings.Contains(answer, "435") {
		must(n.t, err)
	}
}
