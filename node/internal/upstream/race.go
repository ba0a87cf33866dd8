package upstream

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/sources"
)

var (
	errBusy   = errors.New("this node is busy with other requests")
	errNobody = errors.New("this node knows of no other that carries the group")
	errSilent = errors.New("no answer came in time")
)

// other is a source, or a peer that is read as a stranger would read it.
type other struct {
	sources.Source
	peer bool
	// stranger marks a source that only its own announcement stands for. Anybody can run
	// such nodes (UN-RFC 0055 section 11), so its word counts only if no other's can be had.
	stranger bool
}

func withoutStrangers(others []other) []other {
	return slices.DeleteFunc(slices.Clone(others), func(o other) bool { return o.stranger })
}

// home is the source that last took something of a group, and may be the only one that has it yet.
type home struct {
	address string
	since   time.Time
}

func (u *Upstream) settle(group string, at other) { u.homes.Add(group, home{at.Address, time.Now()}) }

func (u *Upstream) isHome(o other, groups ...string) bool {
	return slices.ContainsFunc(groups, func(group string) bool {
		h, ok := u.homes.Peek(group)
		return ok && h.address == o.Address && time.Since(h.since) < homeFor
	})
}

// sourcesFor lists the sources of the first group, beginning with the groups' homes.
func (u *Upstream) sourcesFor(groups ...string) (list []other) {
	for _, source := range u.o.Sources.For(groups[0]) {
		list = append(list, other{Source: source, stranger: !u.o.Sources.Vouched(source)})
	}
	for _, group := range slices.Backward(groups) {
		if i := slices.IndexFunc(list, func(o other) bool { return u.isHome(o, group) }); i > 0 {
			first := list[i]
			list = slices.Insert(slices.Delete(list, i, i+1), 0, first)
		}
	}
	return list
}

// othersFor lists at most that many nodes to look groups up at. Peers come last, for they can guess who asks.
func (u *Upstream) othersFor(most int, groups ...string) []other {
	list := u.sourcesFor(groups...)
	for _, peer := range u.o.Settings.Peers {
		if peer.Pull != "" && slices.ContainsFunc(groups, peer.Accept.Match) {
			list = append(list, other{Source: sources.Source{Name: peer.Name, Address: peer.Address}, peer: true})
		}
	}
	return list[:min(most, len(list))]
}

// keyCircuit is for all that is sent in a key's name, and for nothing else.
func keyCircuit(fingerprint string) string { return "key " + fingerprint }

// outcome is how a talk ended.
type outcome struct {
	other
	err error
}

// race talks to one node after another, and gives each outcome as it comes. A node is
// joined by the next once it has taken stagger, so one that hangs or trickles keeps
// none from its turn. When the loop ends, so have all the talks.
func (u *Upstream) race(ctx context.Context, others []other, stagger time.Duration, talk func(context.Context, *visit) error) iter.Seq2[other, error] {
	return func(yield func(other, error) bool) {
		var talks sync.WaitGroup
		defer talks.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		outcomes := make(chan outcome, len(others))
		for rest, open := others, 0; ; {
			var next <-chan time.Time
			if len(rest) > 0 && ctx.Err() == nil {
				o := rest[0]
				talks.Go(func() { outcomes <- outcome{o, u.visit(ctx, o, talk)} })
				rest, open, next = rest[1:], open+1, time.After(stagger)
			}
			if open == 0 {
				return
			}
			select {
			case <-next:
			case got := <-outcomes:
				if open--; !yield(got.other, got.err) {
					return
				}
			}
		}
	}
}

// visit is one connection to another node.
type visit struct {
	*Upstream
	other
	client *onntp.Client
	// fresh are the groups that the node did not hold before.
	fresh []string
}

func (u *Upstream) visit(ctx context.Context, o other, talk func(context.Context, *visit) error) error {
	err := u.visitOnce(ctx, o, talk)
	// A full source's last seat may be this node's own, which is given up once that is reported.
	if answer, ok := errors.AsType[onntp.Answer](err); ok && answer.Code == 400 && idle.Sleep(ctx, time.Second) {
		return u.visitOnce(ctx, o, talk)
	}
	return err
}

func (u *Upstream) visitOnce(ctx context.Context, o other, talk func(context.Context, *visit) error) error {
	began, v := time.Now(), &visit{Upstream: u, other: o}
	var err error
	if v.client, err = onntp.Dial(ctx, u.o.Dial, o.Address, time.Minute); err == nil {
		u.prices.note(o, v.client)
		err = talk(ctx, v)
		v.client.Close()
		u.follow(onntp.Circuit(ctx), o, v.fresh)
	}
	failed := err != nil && article.ReasonOf(err) == ""
	givenUp := failed && ctx.Err() != nil
	if givenUp {
		err = errSilent
	}
	switch {
	case o.peer, errors.Is(err, onntp.ErrTorDown), givenUp && time.Since(began) < slow: // no fault of a source's
	case failed:
		u.o.Sources.Report(o.Source, err)
	default:
		u.o.Sources.Report(o.Source, nil)
	}
	return err
}

// outOfReach words a failure for a client, who may be a stranger and must learn no address from it.
func outOfReach(err error) error {
	if errors.Is(err, errBusy) || errors.Is(err, errNobody) {
		return err
	}
	if lookUp, ok := errors.AsType[*net.DNSError](err); ok {
		err = errors.New(lookUp.Err)
	} else if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	} else if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return fmt.Errorf("no other node is in reach (%s)", err.Error())
}
