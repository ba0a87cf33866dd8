package appliance

import (
	"cmp"
	"context"
	"sync"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/node"
)

// boxTor is the Tor of a box that runs. It belongs to the process that has the keys, so the
// node's may end without the loss of a circuit.
type boxTor struct {
	*tor.Supervisor
	order torOrder
}

func (t boxTor) orderFor(s node.Settings) torOrder {
	t.order.Direct, t.order.status = directPeers(s), t.Status
	return t.order
}

func (b *Box) torOptions(s node.Settings, program string) tor.Options {
	t := s.Tor()
	return tor.Options{
		Program: cmp.Or(program, t.Program), TransportProgram: t.TransportProgram, Bridges: t.Bridges,
		Control: t.Control, Socks: t.Socks, Password: t.Password, Patience: t.Patience,
		User: b.users.Tor, Client: b.users.Node, Places: tor.Places(), Now: b.Now, Random: b.Random, Log: b.Log,
	}
}

// startTor does not wait for Tor: the node serves this machine whatever becomes of it.
func (b *Box) startTor(ctx context.Context, s node.Settings, program string, k keyring.Keys) (t boxTor, stop func(), err error) {
	o := b.torOptions(s, program)
	o.Data, o.State = b.Data, b.folder().Tor()
	_ = b.folder().NoteTor() // a disk that takes nothing must not stop the box
	if o.Socks.IsSet() && !o.Control.IsSet() {
		b.warn("[tor] has socks but no control, so the box has no onion address")
	} else {
		key := k.OnionKey()
		t.order.Address = key.Address()
		o.Service = &tor.Service{Key: *key, Address: t.order.Address}
	}
	// The line is unseenet-node's. It goes to the owner's terminal, and not to the log.
	announce := sync.OnceFunc(func() { b.say("Node is reachable at " + t.order.Address) })
	o.Changed = func(status tor.Status) {
		if status.Published {
			announce()
		}
	}
	// A node that is down misses one report, and hears the next within a minute.
	ask := func(request control.Request) control.Answer {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		answer, _ := control.Ask(ctx, b.folder().Runtime(), request)
		return answer
	}
	o.Consensus = func(validAfter time.Time) {
		ask(control.Request{Action: control.Witness, Subject: "Tor's consensus", Time: validAfter})
	}
	o.ClockInDoubt = func() bool { return ask(control.Request{Action: control.Measure}).Clock.Doubt != "" }
	if t.Supervisor, err = tor.New(o); err != nil {
		return t, nil, err
	}
	t.order.Door, t.order.visitors = t.Door(), t.Visitors()
	// Tor outlasts the signal, so that the node can finish what it is sending.
	return t, b.runTor(context.WithoutCancel(ctx), t.Supervisor), nil
}

func (b *Box) runTor(ctx context.Context, s *tor.Supervisor) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
		if err := s.Close(); err != nil {
			b.Log.Warn("Tor's scratch folder cannot be removed", "error", err)
		}
	}
}
