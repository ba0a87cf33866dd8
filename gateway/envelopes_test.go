package gateway

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

// olderNode hides that the node takes two envelopes.
type olderNode struct{ net.Conn }

func (c olderNode) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if i := bytes.Index(p[:n], []byte("UNSEENET-SEALEDBOX2")); i >= 0 {
		p[i] = 'X'
	}
	return n, err
}

func TestRFC0044Section6_1LettersHaveTwoEnvelopesOnlyWhereBothEndsCan(t *testing.T) {
	n := hometest.NewNode(t, "")
	older, err := home.Connect(home.Options{Key: articletest.Key("gateway"), Dial: func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := n.Dial(ctx, address)
		return olderNode{conn}, err
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer older.Close()
	newer := n.Connect(articletest.Key("gateway"))
	for i, c := range []struct {
		sender *home.Client
		offers bool
		want   string
	}{{newer, true, "sealedbox2"}, {newer, false, "sealedbox"}, {older, true, "sealedbox"}} {
		inbox := articletest.Manifest(t, articletest.Key(fmt.Sprint(i)), "inbox", time.Now(), fmt.Sprint(`"type":"inbox","min_pow":0,"sealedbox2":`, c.offers))
		n.Post(inbox)
		if a, err := c.sender.Seal(t.Context(), inbox.Group, article.Message{Body: "no"}); err != nil || a.Get("Encrypted") != c.want {
			t.Errorf("case %d: %v, %v", i, a, err)
		}
	}
}
