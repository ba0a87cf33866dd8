package appliance

import (
	"context"
	"net"

	"unseenet-box/appliance/internal/tunnel"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/devices"
)

func (s *station) addTunnel() error {
	t := tunnel.New(tunnel.Options{
		Records: s.records, Node: s.dialNodeForDevice, Ending: s.ending, Networks: tunnel.Networks,
		Now: s.box.Now, Random: s.box.Random, Log: s.box.Log,
	})
	devices.Add(s.routes, devices.Options{Tunnel: t, Now: s.box.Now})
	s.home.tunnel = t.Status
	// The tunnel outlasts the page's last answers.
	needed, done := context.WithCancel(context.Background())
	s.background(func(context.Context) { t.Run(needed) })
	s.background(func(ctx context.Context) {
		defer done()
		if err := s.page.Serve(ctx, t.Listener(), web.ViaTunnel); err != nil && ctx.Err() == nil {
			s.box.Log.Error("the page cannot be served in the tunnel; restart the box", "error", err)
		}
		<-ctx.Done()
	})
	return nil
}

func (s *station) dialNodeForDevice(ctx context.Context) (net.Conn, error) {
	address, err := s.nodeForDesk(ctx) // which waits out a change of the settings
	if err != nil {
		return nil, err
	}
	return s.box.Dial(ctx, address)
}
