package appliance

import (
	"context"
	"errors"
	"fmt"
	"os"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/node"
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
	// A mistake in --config is told before a folder is made or a passphrase asked for.
	settings, file, err := b.settings()
	if err != nil {
		return err
	}
	if err := b.checkRoutes(settings, file, o); err != nil {
		return err
	}
	claim, err := b.takeFolder(ctx)
	if err != nil {
		return err
	}
	defer claim.Close()
	// UN-RFC 0005 section 1 forbids this only as a default.
	if !listen.loopback() {
		b.warn(fmt.Sprintf("--listen %s lets other machines read and post here, without Tor and without encryption", listen))
	}
	if o.HTTP != Off {
		return (&host{box: b, options: o, claim: claim, listen: listen, http: http}).run(ctx)
	}
	k, _, err := b.keys()
	if err != nil {
		return err
	}
	if b.Config == "" {
		if settings, file, err = b.ownSettings(k); err == nil {
			err = b.checkRoutes(settings, file, o)
		}
		if err != nil {
			return err
		}
	}
	return b.runBare(ctx, o, listen, k, settings, file)
}

// takeFolder claims the folder, after making it or finishing a reset or a restore.
func (b *Box) takeFolder(ctx context.Context) (*os.File, error) {
	if content, _ := b.folder().Content(); content != folder.Unsettled { // makeFolder tells of any error
		if err := b.makeFolder(); err != nil {
			return nil, err
		}
	}
	claim, err := b.claim(ctx)
	if err != nil {
		return nil, err
	}
	if err := b.folder().Settle(); err != nil {
		return nil, errors.Join(err, claim.Close())
	}
	return claim, nil
}

// runBare is the node alone, in this process. It needs no claim by an owner.
func (b *Box) runBare(ctx context.Context, o RunOptions, listen endpoint, k keyring.Keys, settings node.Settings, file []byte) error {
	b.sayNodeKey(k)
	order := b.nodeOrder(o, k, file)
	if !o.NoTor {
		if err := b.rememberBridges(len(settings.Tor().Bridges) > 0); err != nil {
			return err
		}
		t, stop, err := b.startTor(ctx, settings, o.Tor, k)
		if err != nil {
			return err
		}
		defer stop()
		order.Tor = t.orderFor(settings)
	}
	listener, err := listen.listen()
	if err != nil {
		return err
	}
	return b.serveNode(ctx, order, listener, b.sayListening)
}

// These two lines are unseenet-node's.

func (b *Box) sayNodeKey(k keyring.Keys) {
	b.say(fmt.Sprintf("Node key: %s  (give it to the operators you peer with)", k.Node().Public()))
}

func (b *Box) sayListening(address string) { b.say("ONNTP listening on " + address) }

func (o RunOptions) endpoints() (listen, http endpoint, err error) {
	if listen, err = parseEndpoint("--listen", o.Listen, DefaultListen); err != nil || o.HTTP == Off {
		return listen, http, err
	}
	http, err = parseEndpoint("--http", o.HTTP, DefaultHTTP+", or "+Off)
	return listen, http, err
}
