package desk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/vault"
)

// Pairing is the box's half: the vault's key, sealed under a secret that only the stick has.
type Pairing struct {
	ID     string
	Sealed []byte
	// Name is what the person called the stick, for the box's owner to know it by.
	Name  string
	Since time.Time
	// Stay is how long the stick usually stays in, or 0 to renew at once.
	Stay time.Duration
}

// pairings are those of the open stick. Desk.mu guards them, and pairing lets one change be made at a time.
type pairings struct {
	paired, ticket *Pairing
	pairing        sync.Mutex
}

var errNotPaired = errors.New("the stick is not paired with this box")

// match finds the order's pairing or ticket for which the stick has the secret.
func (d *Desk) match(path string, ticket bool) (*Pairing, vault.Key) {
	halves, _ := readHalves(path) // then the passphrase is asked for, and pairing says why
	for _, h := range halves {
		for _, p := range d.order.Pairings {
			if p.ID != h.ID || h.Ticket != ticket {
				continue
			}
			if key, err := vault.Unwrap(p.Sealed, keys.Secret(h.Secret)); err == nil {
				return &p, key
			}
		}
	}
	return nil, vault.Key{}
}

func (d *Desk) pairedKey(path string) (vault.Key, error) {
	var key vault.Key
	if d.paired, key = d.match(path, false); d.paired != nil {
		return key, nil
	}
	if d.ticket, key = d.match(path, true); d.ticket != nil {
		return key, nil
	}
	return key, errNotPaired
}

// unopened ends a pairing whose key no longer fits. It would still open old copies of the vault.
func (d *Desk) unopened(ctx context.Context, problem *dock.Problem) Outcome {
	switch {
	case problem.Code != dock.CodePassphrase:
		return Outcome{Problem: problem, Trouble: true}
	case d.Attended():
		return Outcome{Problem: problem}
	case d.paired == nil:
		return Outcome{NotPaired: true}
	}
	_, err := unpairCall.ask(ctx, d.run, d.paired.ID)
	if path, found := dock.Find(string(d.order.Root)); err == nil && found == nil {
		_ = d.changeHalves(path, without(d.paired)) // alone it opens nothing
	}
	return Outcome{NotPaired: true, PairingEnded: true}
}

// findPairings also clears the stick of tickets from other stays, and of what a cut has left.
func (d *Desk) findPairings(ctx context.Context) {
	path := d.docked.Path()
	paired, key := d.match(path, false)
	if d.paired = paired; paired != nil && key != d.docked.Key() {
		_ = d.Unpair(ctx, false) // the next docking tries again
	}
	if d.ticket, key = d.match(path, true); key != d.docked.Key() {
		d.ticket = nil
	}
	stale := func(h half) bool { return h.Ticket && (d.ticket == nil || h.ID != d.ticket.ID) }
	if halves, _ := readHalves(path); slices.ContainsFunc(halves, stale) || hasDrafts(path) {
		_ = d.changeHalves(path, stale) // no box has their other halves
	}
}

func without(p *Pairing) func(half) bool {
	return func(h half) bool { return p != nil && h.ID == p.ID }
}

func (d *Desk) changeHalves(path string, remove func(half) bool, add ...half) error {
	halves, err := readHalves(path)
	if err != nil {
		return err
	}
	halves = append(slices.DeleteFunc(halves, remove), add...)
	if len(add) > 0 && !add[0].Ticket && len(halves) > maxPairings {
		return fmt.Errorf("a stick can be paired with %d boxes; unpair it from every box, and then pair it with those that you still use", maxPairings)
	}
	return d.writeHalves(path, halves)
}

func (d *Desk) writeHalves(path string, halves []half) error {
	if d.Writable(func() error { return writeHalves(path, halves) }) != nil {
		return errors.New("the stick cannot be written; check that it is in, and not full")
	}
	return nil
}

// split makes the two halves.
func (d *Desk) split() (p Pairing, h half, err error) {
	const idSize = 10
	random := make([]byte, idSize+len(keys.Secret{}))
	if _, err := io.ReadFull(d.Random(), random); err != nil {
		return p, h, err
	}
	h = half{ID: keys.B32(random[:idSize]), Secret: random[idSize:]}
	p = Pairing{ID: h.ID, Since: d.Now()}
	p.Sealed, err = d.docked.Key().Wrap(d.Random(), keys.Secret(h.Secret))
	return p, h, err
}

// Paired gives the stick's pairing with this box, or nil, and the number of its other ones.
func (d *Desk) Paired() (here *Pairing, elsewhere int) {
	d.mu.Lock()
	here = d.paired
	d.mu.Unlock()
	halves, _ := readHalves(d.docked.Path()) // Pair says what is wrong
	return here, len(slices.DeleteFunc(halves, func(h half) bool { return h.Ticket || without(here)(h) }))
}

// Pair lets this box open the stick without its passphrase. It replaces an earlier pairing.
func (d *Desk) Pair(ctx context.Context, name string, stay time.Duration) error {
	if err := d.Unpair(ctx, false); err != nil {
		return err
	}
	d.pairing.Lock()
	defer d.pairing.Unlock()
	p, h, err := d.split()
	if err != nil {
		return err
	}
	p.Name, p.Stay = name, min(stay, MaxStay)
	// The stick's half goes first. If the rest is cut off, that is a secret which opens nothing.
	if err := d.changeHalves(d.docked.Path(), without(nil), h); err != nil {
		return err
	}
	if _, err := pairCall.ask(context.WithoutCancel(ctx), d.run, p); err != nil {
		_ = d.changeHalves(d.docked.Path(), without(&p))
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.paired = &p
	return nil
}

// Unpair ends the pairing with this box, and with everywhere also those with all others.
func (d *Desk) Unpair(ctx context.Context, everywhere bool) error {
	d.pairing.Lock()
	defer d.pairing.Unlock()
	d.mu.Lock()
	paired, staying := d.paired, d.staying()
	d.mu.Unlock()
	if paired != nil {
		if _, err := unpairCall.ask(context.WithoutCancel(ctx), d.run, paired.ID); err != nil {
			return err
		}
	} else if !everywhere {
		return nil
	}
	d.mu.Lock()
	if d.paired = nil; everywhere {
		d.ticket = nil
	}
	if staying && d.ticket == nil {
		d.until = time.Time{} // the box can no longer keep the moments, so the person is asked again
	}
	d.mu.Unlock()
	d.nudge()
	if everywhere {
		return d.writeHalves(d.docked.Path(), nil)
	}
	return d.changeHalves(d.docked.Path(), without(paired))
}

// issueTicket lets the box open a stick that is not paired during a stay, so that no process need hold its keys meanwhile.
func (d *Desk) issueTicket() error {
	d.pairing.Lock()
	defer d.pairing.Unlock()
	if d.currentTicket() != nil {
		return nil
	}
	p, h, err := d.split()
	if h.Ticket = true; err == nil {
		err = d.changeHalves(d.docked.Path(), without(nil), h)
	}
	if err == nil {
		d.mu.Lock()
		d.ticket = &p
		d.mu.Unlock()
	}
	return err
}

func (d *Desk) currentTicket() *Pairing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.ticket
}

func (d *Desk) voidTicket() {
	d.mu.Lock()
	ticket := d.ticket
	d.ticket = nil
	d.mu.Unlock()
	if ticket != nil {
		_ = d.changeHalves(d.docked.Path(), without(ticket)) // the box forgets its half, and the next docking clears this one
	}
}
