package appliance

import (
	"context"
	"os"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/ownkey"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
)

// ProverCommand is the argument with which this program reaches RunProver.
const ProverCommand = "prover"

// tendKeys ripens, renews and announces the box's own keys, until ctx ends.
// The node key signs nothing unless the owner announces.
func (b *Box) tendKeys(ctx context.Context, r *running) {
	if !r.settings.Announces() {
		return
	}
	key := keys.FromSeed(r.order.NodeSeed)
	queue := b.newQueue(r.order.Self, confine.User{})
	if r.network.address == "" {
		b.Log.Warn("the node is not announced, for it has no onion address; run it with Tor, or leave announce out")
	} else {
		ownkey.New(ownkey.Options{
			Name: "node key", Key: key, Node: r.local, Dial: b.Dial, Ripener: queue,
			Now: r.now, Clock: r.clock, Timers: r.timers, Random: b.Random, Log: b.Log,
		}).Announce(r.node.Announcement)
	}
	if _, err := queue.Ripen(ctx, key.Public(), ripen.Level(r.settings.RipenTo())); err != nil && ctx.Err() == nil {
		b.Log.Warn("the node key has not reached ripen_to, and goes on at the next start", "error", err)
	}
}

func (b *Box) chains() ripening.Chains {
	return ripening.Chains{Dir: b.folder().Ripening(), Log: b.Log}
}

// newQueue has the program at self prove, as a user.
func (b *Box) newQueue(self string, user confine.User) *ripening.Queue {
	return ripening.NewQueue(b.chains(), func(ctx context.Context, order []byte, journal *os.File) (string, error) {
		// The environment may hold the box's passphrase.
		return supervise.Ask(ctx, supervise.Options{
			Name: "prover", Command: []string{self, ProverCommand}, User: user, Env: []string{}, Files: []*os.File{journal}, Stderr: b.Err, Order: order,
		})
	})
}
