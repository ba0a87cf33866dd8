package appliance

import (
	"context"
	"fmt"
	"net"
)

// Where the box listens unless it is told otherwise, and the word for not at all.
const (
	DefaultListen = "127.0.0.1:1119"
	DefaultHTTP   = "127.0.0.1:8119"
	Off           = "off"
)

// RunOptions say how a box serves.
type RunOptions struct {
	Listen string
	// HTTP is the page's address, or Off for a bare node in this process.
	HTTP  string
	NoTor bool
	// Tor is the program to start, before the one in the settings.
	Tor string
	// Child is the command line that leads to RunChild, and Env its environment.
	Child, Env []string
}

// Run serves until ctx ends. A folder that holds nothing becomes a new box.
func (b *Box) Run(ctx context.Context, o RunOptions) error {
	listen, http, err := o.endpoints()
	if err != nil {
		return err
	}
	settings, file, err := b.settings()
	if err != nil {
		return err
	}
	if err := b.checkRoutes(settings, o); err != nil {
		return err
	}
	if err := b.makeFolder(); err != nil {
		return err
	}
	claim, err := b.claim(ctx)
	if err != nil {
		return err
	}
	defer claim.Close()
	var page net.Listener
	if o.HTTP != Off {
		if page, err = http.listen(); err != nil {
			return err
		}
		defer page.Close()
	}
	k, locked, err := b.keys()
	if err != nil {
		return err
	}

	b.say(fmt.Sprintf("Node key: %s  (give it to the operators you peer with)", k.Node().Public()))
	// UN-RFC 0005 section 1 forbids this only as a default.
	if !listen.loopback() {
		b.warn(fmt.Sprintf("--listen %s lets other machines read and post here, without Tor and without encryption", listen))
	}
	order := nodeOrder{Data: []byte(b.Data), Listen: listen, Settings: file, BoxKey: k.Box, NodeSeed: k.NodeSeed}
	if len(o.Child) > 0 {
		order.Self = o.Child[0]
	}
	facts := pageFacts(settings, k, locked, listen)
	if !o.NoTor {
		t, stop, err := b.startTor(ctx, settings, o.Tor, k)
		if err != nil {
			return err
		}
		defer stop()
		order.Tor = t.order
		facts.Tor = func() string { return t.Status().String() }
	}
	started := func(address string) { b.say("ONNTP listening on " + address) }
	if page == nil {
		return b.serveNode(ctx, order, started)
	}
	child, err := b.supervisor(o, order, claim, func(address string) {
		started(address)
		b.say(fmt.Sprintf("The box's page is at http://%s/", page.Addr()))
	})
	if err != nil {
		return err
	}
	return b.servePage(ctx, page, child, facts)
}

func (o RunOptions) endpoints() (listen, http endpoint, err error) {
	if listen, err = parseEndpoint("--listen", o.Listen, DefaultListen); err != nil || o.HTTP == Off {
		return listen, http, err
	}
	if http, err = parseEndpoint("--http", o.HTTP, DefaultHTTP+", or "+Off); err == nil && !http.loopback() {
		err = fmt.Errorf("--http %s would show the box's groups to other machines, and the page has no login yet; "+
			"keep it on 127.0.0.1, and reach it from elsewhere with: ssh -L %s:127.0.0.1:%[2]s THIS-MACHINE", http, http.Port)
	}
	return listen, http, err
}
