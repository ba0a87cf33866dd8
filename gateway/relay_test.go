//go:build slow

package gateway

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// The relay's ports are free only in a namespace of this package's own.
func TestMain(m *testing.M) {
	relay.Install()
	rig.Isolate(m)
}

func TestAutoCreateMakesTheGroupAndWhatTheReferencePassedOverStays(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	n, r, author := hometest.NewNode(t, ""), relay.Start(t, relay.SDK), articletest.Key("author")
	r.Group(t, "tea")
	o := options(t, n)
	o.Keys.Nostr, o.GroupKey, o.DialOut = Key{2}, Key{3}, nil
	c, own := &o.Config, o.Keys.Gateway.public()
	c.AutoCreate, c.GroupOwner, c.Directory, c.ExportDelayMax, c.ExportMinPow = true, o.GroupKey.public().String(), "", 0, 6
	group := manifest.GroupID("nostr.tea", o.GroupKey.public())
	for _, direction := range []string{"import", "both"} {
		c.Groups = []Group{{Network: "nostr", Relay: r.URL, ID: "tea", Way: Way{Direction: direction, Start: "new"}}}
		must(Once(t.Context(), o))
		m, err := n.Connect(author).Manifest(t.Context(), group)
		if must(err); !m.Fields.Get("gateway").Get("direction").Is(direction) {
			t.Fatalf("for %s: %s", direction, m.Fields.Canonical())
		}
	}

	refused := articletest.Post(t, author, group, time.Now(), "over the limit")
	n.Submit(author, refused, own)
	client, err := onntp.Dial(t.Context(), n.Dial, "", time.Minute)
	must(err)
	defer client.Close()
	inbox := manifest.GroupID(manifest.InboxName, own)
	read, err := client.Group(inbox)
	must(err)
	n.Submit(author, articletest.Post(t, author, group, time.Now(), "written again"), own)
	c.State += "2" // with it comes a new journal
	db, err := sql.Open("sqlite", c.State)
	must(err)
	_, err = db.ExecContext(t.Context(), fmt.Sprintf(`CREATE TABLE cursor (network, source, high); INSERT INTO cursor VALUES ('unseenet', '%s', %d)`, inbox, read.High))
	must(err)
	must(db.Close())
	must(Once(t.Context(), o))
	must(Once(t.Context(), o))
	answer, err := Do(t.Context(), o, Request{Action: ShowStatus})
	must(err)
	sent, aside := r.Holds(t, "tea"), answer.Status.Groups[0].SetAside
	if len(sent) != 1 || !strings.Contains(sent[0].Content, "written again") || len(aside) != 1 || aside[0].ID != refused.ID.String() {
		t.Errorf("sent %+v, and set aside %+v", sent, aside)
	}
}

func TestNetworksThatHangHoldUpNoOther(t *testing.T) {
	r := relay.Start(t, relay.SDK)
	r.Group(t, "tea")
	r.Say(t, "tea", "cy", "The kettle is on")
	for name, serve := range map[string]func(context.Context, Options) error{"run": Run, "once": Once} {
		o := options(t, hometest.NewNode(t, ""))
		o.GroupKey, o.Keys.MatrixToken = Key{3}, "token"
		o.DialOut = func(ctx context.Context, address string) (net.Conn, error) {
			if strings.Contains(address, "silent.invalid") {
				near, far := net.Pipe()
				t.Cleanup(func() { _ = far.Close() })
				return near, nil
			}
			return onntp.Direct(ctx, address)
		}
		c, way := &o.Config, Way{Direction: "import", Start: "all"}
		c.AutoCreate, c.GroupOwner, c.Directory = true, o.GroupKey.public().String(), ""
		c.Matrix.Homeserver, c.Matrix.User, c.Usenet.Server = "http://silent.invalid", "@gateway:silent.invalid", "silent.invalid"
		c.Groups = []Group{
			{Network: "matrix", ID: "#tea:silent.invalid", Way: way}, {Network: "usenet", ID: "rec.tea", Way: way}, {Network: "nostr", Relay: r.URL, ID: "tea", Way: way},
		}
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { ended <- serve(ctx, o) }()
		var s Status
		rig.Eventually(t, name+" imports from Nostr", time.Minute, func() bool { // the others give up after two
			answer, err := Ask(ctx, c.Socket(), Request{Action: ShowStatus})
			s = answer.Status
			return err == nil && s.Groups[2].Imported == 1
		})
		if s.Desk != "" || s.Groups[0].Admitted || s.Groups[1].Admitted {
			t.Errorf("%s did not find the others hanging: %+v", name, s)
		}
		if stop(); (<-ended == nil) != (name == "run") {
			t.Errorf("%s ends wrongly", name)
		}
	}
}
