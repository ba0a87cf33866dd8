package gateway

import (
	"context"
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

func TestRFC0023Section6_3AGatewayStopsBesideAHiddenNode(t *testing.T) {
	n := hometest.NewNode(t, "")
	n.Stop()
	n.Hidden = true
	n.Start()
	o := options(t, n)
	o.Config.Node, o.DialNode = n.Listen(), nil
	if err := Once(t.Context(), o); !errors.Is(err, errHidden) {
		t.Fatalf("one pass gives %v", err)
	}
	if err := Run(t.Context(), o); !errors.Is(err, errHidden) {
		t.Errorf("a run gives %v", err)
	}
	inbox := manifest.GroupID(manifest.InboxName, o.Keys.Gateway.public())
	if _, err := n.Connect(articletest.Key("reader")).Manifest(t.Context(), inbox); !errors.Is(err, home.ErrNoGroup) {
		t.Errorf("it has written to the node: %v", err)
	}
}

func TestRFC0023Section6_2AStoppedKeyIsRefusedAndAnotherIsNot(t *testing.T) {
	n, spammer, author := hometest.NewNode(t, ""), articletest.Key("spammer"), articletest.Key("author")
	o := options(t, n)
	own := o.Keys.Gateway.public()
	m := articletest.Manifest(t, articletest.Key("owner"), "usenet.rec.tea", time.Now(),
		`"type":"moderated","moderators":["`+own.String()+`"],"gateway":{"network":"usenet","direction":"both"}`)
	n.Post(m)
	o.DialOut = func(context.Context, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
	c := &o.Config
	c.Usenet.Server, c.Host, c.Abuse, c.ExportDelayMax = "news.invalid", "gateway.example.org", "abuse@example.org", 0
	c.Groups = []Group{{Network: "usenet", ID: "rec.tea", Join: m.Group, Way: Way{Direction: "both"}}}
	_, err := Do(t.Context(), o, Request{Action: Stop, Key: spammer.Public().String()})
	if err := errors.Join(err, n.Connect(o.Keys.Gateway.private()).Upkeep(t.Context())); err != nil {
		t.Fatal(err)
	}
	spam := articletest.Post(t, spammer, m.Group, time.Now(), "buy")
	n.Submit(spammer, spam, own)
	n.Submit(author, articletest.Post(t, author, m.Group, time.Now(), "hello"), own)

	trouble := Once(t.Context(), o) // the news server is down, so the other post waits
	answer, err := Do(t.Context(), o, Request{Action: ShowStatus})
	if err != nil {
		t.Fatal(err)
	}
	s := answer.Status.Groups[0]
	if s.Exports != 1 || len(s.SetAside) != 1 || s.SetAside[0].ID != spam.ID.String() || !strings.Contains(s.SetAside[0].Why, "by your key") {
		t.Errorf("%+v, after %v", s, trouble)
	}
}
