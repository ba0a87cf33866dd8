package inn

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"strings"
	"testing"
	"time"
)

// Post is what a person writes. Only Groups is needed.
type Post struct {
	// Groups is the Newsgroups header.
	Groups, From, Subject, Body string
	ID                          string
	Date                        time.Time
	References                  []string
	// Headers are further lines, such as "X-No-Archive: yes".
	Headers []string
	// Locked adds a Cancel-Lock, which Key opens.
	Locked bool
}

// Post hands articles to innd as a peer does, whatever their dates, and gives their Message-IDs.
func (s *Server) Post(t testing.TB, posts ...Post) (ids []string) {
	t.Helper()
	conn := dial(t, s.FeedAddr)
	defer conn.Close()
	for _, p := range posts {
		id := cmp.Or(p.ID, fmt.Sprintf("<%d.%s@example.org>", s.posted.Add(1), port(s.Addr)))
		lines := append([]string{
			"Path: peer.example.org!not-for-mail",
			"From: " + cmp.Or(p.From, "user-a <user-a@example.org>"),
			"Newsgroups: " + p.Groups,
			"Subject: " + cmp.Or(p.Subject, "A thread"),
			"Message-ID: " + id,
			"Date: " + cmp.Or(p.Date, time.Now()).Format(time.RFC1123Z),
			"Injection-Date: " + time.Now().Format(time.RFC1123Z),
		}, p.Headers...)
		if len(p.References) > 0 {
			lines = append(lines, "References: "+strings.Join(p.References, " "))
		}
		if p.Locked {
			lines = append(lines, "Cancel-Lock: "+s.canlock(t, "-l", id))
		}
		ask(t, conn, 335, "IHAVE "+id)
		w := conn.DotWriter()
		_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n\n"+cmp.Or(p.Body, "Some text."))
		must(t, cmp.Or(err, w.Close()))
		_, _, err = conn.ReadCodeLine(235)
		must(t, err)
		ids = append(ids, id)
	}
	return ids
}

// Key is the Cancel-Key of a Locked post, as Debian's canlock makes it.
func (s *Server) Key(t testing.TB, id string) string {
	t.Helper()
	return s.canlock(t, "-k", id)
}

func (s *Server) canlock(t testing.TB, flag, id string) string {
	t.Helper()
	cmd := s.command("canlock", "-a", "sha256", flag, id)
	cmd.Stdin = strings.NewReader("the secret of the people who post")
	output, err := cmd.Output()
	must(t, err)
	return strings.TrimSpace(string(output))
}

// Cancel sends a cancel with a Cancel-Key, or without one if key is empty.
func (s *Server) Cancel(t testing.TB, groups, id, key string) {
	t.Helper()
	headers := []string{"Control: cancel " + id}
	if key != "" {
		headers = append(headers, "Cancel-Key: "+key)
	}
	s.Post(t, Post{Groups: groups, Subject: "cmsg cancel " + id, Headers: headers})
}

// Articles gives all that a reader finds in a group, each with its headers and with LF for its line ends.
func (s *Server) Articles(t testing.TB, group string) (articles []string) {
	t.Helper()
	conn := dial(t, s.Addr)
	defer conn.Close()
	if o := s.options; o.User != "" {
		ask(t, conn, 381, "AUTHINFO USER "+o.User)
		ask(t, conn, 281, "AUTHINFO PASS "+o.Password)
	}
	ask(t, conn, 211, "LISTGROUP "+group)
	numbers, err := conn.ReadDotLines()
	must(t, err)
	for _, number := range numbers {
		if ask(t, conn, 0, "ARTICLE "+number) == 220 { // else it has just been cancelled
			text, err := conn.ReadDotBytes()
			must(t, err)
			articles = append(articles, string(text))
		}
	}
	return articles
}

func dial(t testing.TB, address string) *textproto.Conn {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	must(t, err)
	must(t, socket.SetDeadline(time.Now().Add(5*patience)))
	conn := textproto.NewConn(socket)
	_, _, err = conn.ReadCodeLine(20)
	must(t, err)
	return conn
}

// ask takes any answer if want is zero.
func ask(t testing.TB, conn *textproto.Conn, want int, command string) int {
	t.Helper()
	must(t, conn.PrintfLine("%s", command))
	code, _, err := conn.ReadCodeLine(want)
	must(t, err)
	return code
}
