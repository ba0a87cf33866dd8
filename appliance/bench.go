package appliance

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"unseenet-box/appliance/internal/speed"
	"unseenet-box/internal/machine"
)

// Bench measures this machine and the disk of the data folder, and says what they can carry.
// The folder need not exist, and a box may be running in it.
func (b *Box) Bench(ctx context.Context) error {
	b.say(fmt.Sprintf("unseenet-box %s on %s/%s. This takes up to a minute.\n", Version, runtime.GOOS, runtime.GOARCH))
	concluding := false
	return b.trySpeed(ctx, func(f speed.Finding) {
		if f.Estimate && !concluding {
			b.say("\nWhat it can carry, by estimate:")
		}
		concluding = f.Estimate
		b.say(fmt.Sprintf("%-12s %s", f.Name, strings.ReplaceAll(f.Text, ". ", fmt.Sprintf(".\n%13s", ""))))
	})
}

func (b *Box) trySpeed(ctx context.Context, say func(speed.Finding)) error {
	return speed.Measure(ctx, speed.Options{Dir: b.nearestFolder(), Trial: speed.Trial, SpareKiB: machine.SpareKiB, Say: say})
}
