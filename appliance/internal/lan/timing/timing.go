// Package timing sets the clock by NTP, which needs no right date and no Tor.
package timing

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"
)

const (
	// A board's clock drifts a second or two in this time. It is drawn, so that boxes do not ask in step.
	shortestRest, longestRest = 6 * time.Hour, 10 * time.Hour
	// The pause after a failure doubles up to earlyPause, and after earlyTime up to longestPause.
	firstPause, earlyPause, longestPause = 4 * time.Second, 64 * time.Second, 15 * time.Minute
	earlyTime                            = 30 * time.Minute

	// An error below negligible is left. One server may correct up to smallStep. Servers agree if within agreement.
	negligible, smallStep, agreement = 500 * time.Millisecond, 10 * time.Second, 5 * time.Second
	// longestLife bounds a date from above, as Built does from below.
	longestLife = 60 * 365 * 24 * time.Hour
	// kissRest is how long a server that asks to be left alone is (RFC 5905 section 7.4).
	kissRest = 24 * time.Hour
)

const (
	remedy    = " Name a time server under [network] in unseenet-box.toml on the card."
	silent    = "No time server answers. Check that the router is online and lets NTP out." + remedy
	alone     = "Only one time server answers, which is too few to set the date by. If you trust it, choose it." + remedy
	disagreed = "The time servers disagree, so the box leaves its clock alone." + remedy
	unsettled = "The time servers say that the clock is wrong, but the box cannot set it."
)

func pool() []string {
	return []string{"0.pool.ntp.org.", "1.pool.ntp.org.", "2.pool.ntp.org.", "3.pool.ntp.org."}
}

// Network is the one that the box is in. It is zero while there is none.
type Network struct {
	Address  netip.Prefix
	Gateway  netip.Addr
	DNS, NTP []netip.Addr
}

// Result is the outcome of asking.
type Result struct {
	// Timed is when the clock was last found right.
	Timed time.Time
	// Detail is for the owner, after a failure.
	Detail string
}

// Keeper keeps the time.
type Keeper struct {
	// Chosen are the owner's servers. With any, no others are asked.
	Chosen []string
	Built  time.Time
	Now    func() time.Time
	// SetClock is nil where the clock is only to be checked.
	SetClock func(time.Time) error
	Resolve  func(ctx context.Context, host string, resolvers []netip.Addr) []netip.Addr
	// Query says how far the server is ahead of Now.
	Query  func(ctx context.Context, server netip.Addr) (time.Duration, error)
	Report func(Result)
	Log    *slog.Logger

	timed  time.Time
	kissed map[netip.Addr]time.Time
}

// Run asks as soon as there is a network, and then rarely, until ctx ends.
func (k *Keeper) Run(ctx context.Context, networks <-chan Network) {
	var network Network
	var due <-chan time.Time
	var failingSince time.Time
	pause, resting := firstPause, false
	for {
		select {
		case <-ctx.Done():
			return
		case network = <-networks:
			if resting {
				continue
			}
			pause, failingSince = firstPause, time.Time{}
		case <-due:
		}
		if resting = false; !network.Address.IsValid() {
			continue
		}
		detail := k.check(ctx, network)
		if ctx.Err() != nil {
			return
		}
		k.Report(Result{k.timed, detail})
		if resting = detail == ""; resting {
			due, pause, failingSince = time.After(shortestRest+rand.N(longestRest-shortestRest)), firstPause, time.Time{}
			continue
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		due = time.After(pause)
		if pause = min(2*pause, longestPause); time.Since(failingSince) < earlyTime {
			pause = min(pause, earlyPause)
		}
	}
}

// check returns what kept it from finding or making the clock right.
func (k *Keeper) check(ctx context.Context, network Network) string {
	offset, detail := k.measure(ctx, network)
	switch {
	case detail != "":
		return detail
	case k.SetClock == nil && offset.Abs() > smallStep:
		return unsettled
	case k.SetClock != nil && offset.Abs() > negligible:
		if err := k.SetClock(k.Now().Add(offset)); err != nil {
			k.Log.Error("cannot set the clock", "why", err)
			return unsettled
		}
		k.Log.Info("set the clock", "by", offset.Round(time.Millisecond))
	}
	k.timed = k.Now().Round(0).UTC()
	return ""
}

// measure asks one server after another, the nearest first, until it knows enough.
func (k *Keeper) measure(ctx context.Context, network Network) (time.Duration, string) {
	hosts := k.Chosen
	if len(hosts) == 0 {
		for _, server := range network.NTP {
			hosts = append(hosts, server.String())
		}
		hosts = append(hosts, pool()...)
	}
	var asked []netip.Addr
	var offsets []time.Duration
	for _, host := range hosts {
		servers := slices.DeleteFunc(k.Resolve(ctx, host, network.DNS), func(a netip.Addr) bool {
			return slices.Contains(asked, a) || time.Now().Before(k.kissed[a])
		})
		if len(servers) == 0 || ctx.Err() != nil {
			continue
		}
		server := servers[rand.N(len(servers))]
		asked = append(asked, server)
		offset, ok := k.ask(ctx, server)
		if !ok {
			continue
		}
		offsets = append(offsets, offset)
		if len(offsets) == 1 && (offset.Abs() <= smallStep || len(k.Chosen) == 1) {
			return offset, ""
		}
		agreeing := slices.DeleteFunc(slices.Clone(offsets), func(other time.Duration) bool { return (other - offset).Abs() > agreement })
		if len(agreeing) >= 2 && 2*len(agreeing) > len(offsets) {
			return agreeing[0], ""
		}
	}
	return 0, []string{silent, alone, disagreed}[min(len(offsets), 2)]
}

func (k *Keeper) ask(ctx context.Context, server netip.Addr) (time.Duration, bool) {
	offset, err := k.Query(ctx, server)
	if errors.Is(err, errKiss) {
		if len(k.kissed) == 0 || len(k.kissed) >= 64 {
			k.kissed = map[netip.Addr]time.Time{}
		}
		k.kissed[server] = time.Now().Add(kissRest)
	}
	age := k.Now().Add(offset).Sub(k.Built)
	return offset, err == nil && age >= 0 && age < longestLife
}
