package mdns

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	dns "golang.org/x/net/dns/dnsmessage"
	"golang.org/x/time/rate"
)

// The specification's numbers (sections 6, 8.1, 8.2 and 8.3).
const (
	port                  = 5353
	probes, announcements = 3, 2
	probeGap              = 250 * time.Millisecond
	multicastGap          = time.Second
)

// Ours.
const (
	// roundGap is the least time between the starts of two rounds of probes.
	roundGap = 5 * time.Second
	// A new name is drawn at random, so whoever claims that too claims every name. The box waits for them to stop.
	renameGap, contestedPause = 24 * time.Hour, time.Minute
	// pastAddresses is how many of its own the box knows again, in a reflector's echo or another machine's cache.
	pastAddresses             = 16
	unicastRate, unicastBurst = 20, 40
)

var group = netip.AddrPortFrom(netip.AddrFrom4([4]byte{224, 0, 0, 251}), port)

// responder is the protocol, without sockets.
type responder struct {
	label  string
	send   func(on Link, to netip.AddrPort, m dns.Message)
	rename func(old string) string

	links   []*onLink
	own     []netip.Addr
	unicast *rate.Limiter
	// step counts the probes and then the announcements of this round. next is when the next is due.
	step                 int
	next, round, renamed time.Time
}

type onLink struct {
	Link
	// said is when the records were last multicast, and due when they are owed again.
	said, due time.Time
}

func newResponder(label string, send func(Link, netip.AddrPort, dns.Message), rename func(string) string) *responder {
	return &responder{label: label, send: send, rename: rename, unicast: rate.NewLimiter(unicastRate, unicastBurst)}
}

func (r *responder) name() string { return r.label + ".local." }

// holds is true once the probes have met nobody.
func (r *responder) holds() bool { return r.step > probes }

// setLinks probes anew if there is a new link or address (section 8).
func (r *responder) setLinks(links []Link, now time.Time) {
	old := r.links
	r.links = nil
	for _, l := range links {
		if i := slices.IndexFunc(old, func(o *onLink) bool { return o.Link == l }); i >= 0 {
			r.links = append(r.links, old[i])
			continue
		}
		r.links = append(r.links, &onLink{Link: l})
		r.own = slices.DeleteFunc(r.own, func(a netip.Addr) bool { return a == l.Address.Addr() })
		r.own = append(r.own[max(0, len(r.own)+1-pastAddresses):], l.Address.Addr())
		r.step, r.next = 0, now.Add(rand.N(probeGap))
	}
}

func (r *responder) probeAgain(now time.Time, pause time.Duration) {
	r.step, r.next = 0, later(now.Add(pause), r.round.Add(roundGap))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// act sends what is due, and returns when to call it again, or zero.
func (r *responder) act(now time.Time) (again time.Time) {
	if !r.next.IsZero() && !now.Before(r.next) {
		if r.step++; r.step == 1 {
			r.round = now
		}
		for _, l := range r.links {
			if l.due = (time.Time{}); r.holds() {
				l.due = now
			} else {
				r.send(l.Link, group, probe(r.name(), l.Address.Addr()))
			}
		}
		switch {
		case !r.holds():
			r.next = now.Add(probeGap)
		case r.step < probes+announcements:
			r.next = now.Add(multicastGap)
		default:
			r.next = time.Time{}
		}
	}
	again = r.next
	for _, l := range r.links {
		switch {
		case l.due.IsZero() || !r.holds():
		case !now.Before(l.due):
			l.said, l.due = now, time.Time{}
			r.send(l.Link, group, response(r.name(), l.Address.Addr(), recordTTL))
		case again.IsZero() || l.due.Before(again):
			again = l.due
		}
	}
	return again
}

// datagram is a packet and how it came.
type datagram struct {
	index     int
	from      netip.AddrPort
	multicast bool
	data      []byte
}

func (r *responder) hear(d datagram, now time.Time) {
	i := slices.IndexFunc(r.links, func(l *onLink) bool { return l.Index == d.index })
	if i < 0 {
		return
	}
	l := r.links[i]
	near := l.Address.Contains(d.from.Addr())
	if !near && !d.multicast { // no router forwards the group's packets (section 11)
		return
	}
	h, ok := read(d.data, r.name())
	switch {
	case !ok:
	case h.Response:
		if d.from.Port() == port && slices.ContainsFunc(h.records, r.foreign) {
			r.conflict(now)
		}
	case len(h.questions) == 0:
	case len(h.proposed) > 0 && d.from.Port() == port:
		r.hearProbe(l, h.proposed, now)
	case !r.holds():
	case d.from.Port() != port:
		if near && r.unicast.AllowN(now, 1) {
			r.send(l.Link, d.from, legacyResponse(r.name(), l.Address.Addr(), h.ID, h.questions[0]))
		}
	case l.known(h):
	case near && (!d.multicast || h.questions[0].Class&topBit != 0 && now.Sub(l.said) < recordTTL*time.Second/4): // sections 5.4 and 5.5
		if r.unicast.AllowN(now, 1) {
			m := response(r.name(), l.Address.Addr(), recordTTL)
			m.ID = h.ID
			r.send(l.Link, d.from, m)
		}
	default:
		l.owe(now, multicastGap)
	}
}

// foreign is true of a claim to the name that the box did not make. An echo, from wherever it comes, has one of its own addresses.
func (r *responder) foreign(c record) bool {
	a, _ := netip.AddrFromSlice(c.data)
	return c.ttl > 0 && c.kind != typeNSEC && (c.kind != dns.TypeA || !slices.Contains(r.own, a))
}

// known is true if the asker has the answer already (section 7.1).
func (l *onLink) known(h heard) bool {
	has := func(kind dns.Type) bool {
		return slices.ContainsFunc(h.records, func(c record) bool {
			return c.kind == kind && c.ttl >= recordTTL/2 && (kind == typeNSEC || bytes.Equal(c.data, l.Address.Addr().AsSlice()))
		})
	}
	return !slices.ContainsFunc(h.questions, func(q dns.Question) bool {
		return wantsAddress(q) && !has(dns.TypeA) || !wantsAddress(q) && !has(typeNSEC)
	})
}

func (l *onLink) owe(now time.Time, gap time.Duration) {
	if due := later(now, l.said.Add(gap)); l.due.IsZero() || due.Before(l.due) {
		l.due = due
	}
}

// hearProbe defends the name, or yields for a while to a rival whose records sort later (section 8.2).
func (r *responder) hearProbe(l *onLink, proposed []record, now time.Time) {
	for i := range proposed {
		proposed[i].ttl = recordTTL // some probe with none
	}
	if !slices.ContainsFunc(proposed, r.foreign) {
		return
	}
	if r.holds() {
		l.owe(now, probeGap)
		return
	}
	earlier := func(c record) bool {
		return c.kind == dns.TypeA && bytes.Compare(c.data, l.Address.Addr().AsSlice()) < 0
	}
	if r.step > 0 && !slices.ContainsFunc(proposed, earlier) {
		r.step, r.next = 0, now.Add(multicastGap)
	}
}

// conflict tests a name that is held, and gives up one whose probes were answered (section 9).
func (r *responder) conflict(now time.Time) {
	switch {
	case r.step == 0: // it answers no probe of ours
	case r.holds():
		r.probeAgain(now, rand.N(probeGap))
	case r.renamed.IsZero() || now.Sub(r.renamed) >= renameGap:
		r.label, r.renamed = r.rename(r.label), now
		r.step, r.next = 0, now.Add(probeGap)
	default:
		r.probeAgain(now, contestedPause)
	}
}

// goodbye empties the neighbours' caches (section 10.1).
func (r *responder) goodbye() {
	for _, l := range r.links {
		if r.holds() {
			r.send(l.Link, group, response(r.name(), l.Address.Addr(), 0))
		}
	}
}
