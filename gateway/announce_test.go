package gateway

import (
	"context"
	"net"
	"slices"
	"syscall"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
)

func TestRFC0038Section6_2AGatewayAnnouncesItsSettingsWhenItStarts(t *testing.T) {
	n, owner := hometest.NewNode(t, ""), articletest.Key("owner")
	directory := articletest.Manifest(t, owner, "home.gateways", time.Now(), `"view":"data"`)
	n.Post(directory)
	o := options(t, n)
	o.Config.Directory, o.Config.Name, o.Config.Policy = directory.Group, "The club's", "Be kind."
	o.DialOut = func(context.Context, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
	o.Config.Matrix.Homeserver, o.Config.Matrix.User, o.Keys.MatrixToken = "http://x.invalid", "@gateway:x.invalid", "token"
	o.Config.GroupOwner = owner.Public().String()
	trouble := Once(t.Context(), o) // the homeserver is down
	page, err := n.Connect(owner).Read(t.Context(), directory.Group, nil)
	if err != nil {
		t.Fatal(err)
	}
	a := page.Articles[len(page.Articles)-1]
	matrix := []gatewayed.Network{{Network: "matrix", Account: "@gateway:x.invalid", Import: true, Requests: true}}
	got, err := gatewayed.ParseAnnouncement(a)
	if err != nil || got.Key != o.Keys.Gateway.public() || got.Name != o.Config.Name || got.Policy != o.Config.Policy ||
		got.Operator.String() != o.Config.Operator || got.Contact != o.Config.Contact || !slices.Equal(got.Networks, matrix) {
		t.Errorf("%v, after %v, in\n%s", err, trouble, a.Raw)
	}
}
