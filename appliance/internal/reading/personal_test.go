package reading

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// serving is a library whose node has one manifest. No real node can be made to take one without a lifetime.
func serving(m *article.Article) *Library {
	answer := func(conn net.Conn) {
		defer conn.Close()
		fmt.Fprint(conn, "200 \r\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			switch line := lines.Text(); line {
			case "CAPABILITIES":
				fmt.Fprint(conn, "101 \r\nUNSEENET-MANIFESTS 1\r\n.\r\n")
			case "GROUP " + m.Group:
				fmt.Fprintf(conn, "211 1 1 1 %s\r\n", m.Group)
			case ".":
				fmt.Fprintf(conn, "296 \r\n220 0 %s %s\r\n%s.\r\n", m.ID, m.Group, m.Raw)
			case "QUIT":
				return
			}
		}
	}
	return New(Options{Now: time.Now, Connect: func(ctx context.Context) (*onntp.Client, error) {
		return onntp.Dial(ctx, func(context.Context, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go answer(theirs)
			return ours, nil
		}, "", time.Minute)
	}})
}

func TestRFC0029Section3AFeedWithoutExpiresIsNotRead(t *testing.T) {
	owner := articletest.Key("owner")
	feed := articletest.Manifest(t, owner, "feed", time.Now(), `"type":"channel","view":"feed"`)
	body, err := canon.Parse([]byte(feed.Body))
	if err != nil {
		t.Fatal(err)
	}
	endless := articletest.Sign(t, owner, manifest.Draft(feed.Group, body.Without("expires"), time.Now()))
	for served, want := range map[*article.Article]error{feed: nil, endless: onntp.ErrNoGroup} {
		l := serving(served)
		if err := l.LookUp(t.Context(), feed.Group); err != nil {
			t.Fatal(err)
		}
		if err := l.Visit(t.Context(), feed.Group, nil, func(*Visit) error { return nil }); !errors.Is(err, want) {
			t.Errorf("opening %s gives %v, not %v", served.Body, err, want)
		}
	}
}
