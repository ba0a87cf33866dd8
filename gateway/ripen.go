package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
)

// Ripen takes the gateway key to a level from 0 to 4, and the group key if it is given, and publishes their chains.
// It needs no journal, so a gateway may run meanwhile.
func Ripen(ctx context.Context, o Options, to int, say func(line string)) error {
	level := ripen.Level(to)
	o = o.complete()
	if o.Config.Node == "" {
		return o.Config.Check()
	}
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	n, err := connect(o, refuse)
	if err != nil {
		return err
	}
	defer n.Close()
	one := func(label Label, key Key, file string) error {
		by := home.Signer{Key: key.private(), ChainFile: config.ChainFile(file)}
		before, err := home.Ripeness(key.public(), by.ChainFile)
		if err != nil {
			return err
		}
		say(fmt.Sprintf("%s key %s: level %s", label, key.public(), before.Chain.Level()))
		var told time.Time
		err = n.Ripen(ctx, by, level, func(s ripening.Status) {
			if s.Speed > 0 && o.Now().Sub(told).Abs() >= time.Minute {
				told = o.Now()
				say("  " + s.Line(level))
			}
		})
		after, unknown := home.Ripeness(key.public(), by.ChainFile)
		if err != nil && ctx.Err() != nil && unknown == nil {
			return fmt.Errorf("stopped with the %s key at t = %s, which is kept beside %s; the same command goes on from there", label, humanize.Comma(int64(after.Done())), file)
		}
		if err = cmp.Or(err, unknown); err == nil {
			say(fmt.Sprintf("%s key: level %s, published", label, after.Chain.Level()))
		}
		return err
	}
	if err = one(GatewayKey, o.Keys.Gateway, o.Config.GatewayKey); err == nil && o.GroupKey.IsSet() {
		err = one(GroupKey, o.GroupKey, o.Config.GroupKey)
	}
	if errors.Is(context.Cause(ctx), errHidden) {
		return errHidden
	}
	return err
}
