package appliance

import (
	"context"
	"net"

	"golang.org/x/sync/errgroup"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

func pageFacts(settings node.Settings, k keyring.Keys, locked bool, listen endpoint) web.Facts {
	return web.Facts{
		Name: settings.Name, Version: Version, NodeKey: k.Node().Public().String(),
		Locked: locked, Shared: !listen.loopback(), Peers: len(settings.Peers),
	}
}

// servePage serves the page and keeps the node running, until ctx ends or either gives up.
func (b *Box) servePage(ctx context.Context, l net.Listener, child *supervise.Supervisor, facts web.Facts) error {
	page := web.New(web.Options{
		Facts: facts, Dial: b.Dial, Now: b.Now, Log: b.Log,
		Node: func() supervise.Status {
			status := child.Status()
			status.Address = fromHere(status.Address)
			return status
		},
		Measure: func(ctx context.Context) (control.Answer, error) {
			return control.Ask(ctx, b.folder().Runtime(), control.Request{Action: control.Measure})
		},
	})
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return page.Serve(ctx, l) })
	parts.Go(func() error { return child.Run(ctx) })
	return parts.Wait()
}
