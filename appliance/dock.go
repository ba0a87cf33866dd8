package appliance

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/torconf"
)

// onionPatience is for the greeting of an onion service, which must first be looked up and met.
const onionPatience = 90 * time.Second

// SocksVariable names the variable by which the reference's client, too, is told of a running Tor.
const SocksVariable = "UNSEENET_TOR_SOCKS"

// DockOptions say what to dock, and where.
type DockOptions struct {
	// Path is a vault, or the root of a stick that holds one.
	Path string
	// Node is from DockNode.
	Node string
	// Tor is the program to start, and Socks the value of SocksVariable. They serve an onion address alone.
	Tor, Socks string
	Passphrase func() (string, error)
	Progress   func(step string)
	// JSON has the report written for programs, failures included.
	JSON bool
}

// DockNode reads the value of --node. Only an onion address may leave its port out.
func DockNode(text string) (string, error) {
	if strings.Contains(strings.ToLower(text), ".onion") {
		address, err := nodelist.ParseAddress(text)
		if err != nil {
			return "", fmt.Errorf("--node has no onion address: %w", err)
		}
		return address.HostPort(), nil
	}
	if _, port, err := net.SplitHostPort(text); err != nil || port == "" {
		return "", fmt.Errorf("--node takes HOST:PORT, like 127.0.0.1:1119, or an onion address, and not %q", text)
	}
	return text, nil
}

// Dock syncs and renews the identities in a vault, and reports to Out. If there is a data folder, it gets a safety copy.
func (b *Box) Dock(ctx context.Context, o DockOptions) (err error) {
	report := b.dock(ctx, o)
	text := []byte(report.Text(b.Now()))
	if o.JSON {
		if text, err = report.JSON(); err != nil {
			return err
		}
	}
	switch _, err := b.Out.Write(text); {
	case report.Error != nil:
		return errors.New(report.Error.Message)
	case !report.OK:
		return errors.New("not everything could be done; the report says what, and why")
	default:
		return err
	}
}

func (b *Box) dock(ctx context.Context, o DockOptions) dock.Report {
	options := dock.Options{
		Path: o.Path, Passphrase: o.Passphrase, SpareKiB: machine.SpareKiB(),
		Node: o.Node, Dial: b.Dial, Patience: dock.DirectPatience, IfUnreachable: "start the box, or name another node with --node",
		Now: b.Now, Random: b.Random, Progress: o.Progress,
	}
	if b.Data != "" {
		options.Copies = b.folder().SafetyCopies()
	}
	if onntp.IsOnion(o.Node) {
		dial, stop, err := b.dockTor(ctx, o)
		if err != nil {
			return dock.Unreachable(o.Node, err)
		}
		defer stop()
		options.Dial, options.Patience = dial, onionPatience
	}
	return dock.Run(ctx, options)
}

// dockTor finds a Tor, or else starts one. It never starts one beside a box's that is stalled,
// for that may have bridges which hide that Tor is used here.
func (b *Box) dockTor(ctx context.Context, o DockOptions) (dial onntp.Dialer, stop func(), err error) {
	settings, _, err := b.settings()
	if err != nil {
		return nil, nil, err
	}
	options, word := b.torOptions(settings, o.Tor), strings.ToLower(strings.TrimSpace(o.Socks))
	switch word {
	case "own":
		options.Control, options.Socks = torconf.Endpoint{}, torconf.Endpoint{}
	case "", "auto":
		door, found := tor.FindDoor(options.Places, b.Data)
		if !found {
			door, found = tor.FindDoor(options.Places, "")
		}
		if found {
			o.Progress("Using the running box's Tor")
			dial, err = door.Dialer(b.Random)
			return dial, func() {}, err
		}
	default:
		socks, err := torconf.ParseEndpoint(o.Socks)
		if err != nil {
			return nil, nil, fmt.Errorf("%s %w", SocksVariable, err)
		}
		o.Progress("Using the Tor of " + SocksVariable)
		dial, err = tor.DialerAt(socks, b.Random)
		return dial, func() {}, err
	}
	// The bridges that a box keeps are sealed, and the dock does not open its keys.
	if b.Data != "" && b.Config == "" && b.bridged() {
		return nil, nil, errors.New("this box last ran with bridges, and a Tor without them would be seen; " +
			"start the box and use its Tor, or give --config a file that names them")
	}
	o.Progress("Connecting to Tor, which can take a few minutes")
	return b.awaitTor(ctx, options)
}

// awaitTor gives a Tor one try, for somebody is waiting.
func (b *Box) awaitTor(ctx context.Context, options tor.Options) (dial onntp.Dialer, stop func(), err error) {
	settled := make(chan tor.Status, 1)
	options.Changed = func(status tor.Status) {
		if status.Up || status.Tries > 0 || status.Cause == tor.NoNetwork || status.Cause == tor.NoControl {
			select {
			case settled <- status:
			default:
			}
		}
	}
	s, err := tor.New(options)
	if err != nil {
		return nil, nil, err
	}
	stop = b.runTor(ctx, s)
	select {
	case status := <-settled:
		if dial, err = s.Door().Dialer(b.Random); !status.Up {
			err = errors.New(status.String())
		}
	case <-ctx.Done():
		err = errors.New("the wait for Tor was interrupted")
	case <-time.After(2 * options.Patience):
		err = errors.New(s.Status().String())
	}
	if err != nil {
		stop()
	}
	return dial, stop, err
}
