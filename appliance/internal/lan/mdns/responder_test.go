package mdns

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	dns "golang.org/x/net/dns/dnsmessage"
)

const attic = "attic.local."

var (
	first    = netip.MustParsePrefix("192.168.1.100/24")
	second   = netip.MustParsePrefix("192.168.1.101/24")
	phone    = netip.MustParseAddrPort("192.168.1.7:5353")
	stranger = netip.MustParseAddr("198.51.100.7")
)

type sent struct {
	dns.Message
	at       time.Time
	from, to netip.AddrPort
}

// segment is a network on a clock of its own. Every multicast reaches all its boxes, the sender too, as by a reflector.
type segment struct {
	t       *testing.T
	now     time.Time
	boxes   []*responder
	sent    []sent
	renames int
	// liar claims every name that is probed for.
	liar bool
}

func newSegment(t *testing.T, addresses ...netip.Prefix) *segment {
	s := &segment{t: t, now: time.Unix(0, 0)}
	for _, a := range addresses {
		s.add(a)
	}
	return s
}

func (s *segment) add(a netip.Prefix) *responder {
	r := newResponder("attic", func(on Link, to netip.AddrPort, m dns.Message) {
		s.sent = append(s.sent, sent{m, s.now, netip.AddrPortFrom(on.Address.Addr(), port), to})
	}, func(string) string {
		s.renames++
		return fmt.Sprint("attic-", s.renames)
	})
	r.setLinks([]Link{{1, a}}, s.now)
	s.boxes = append(s.boxes, r)
	return r
}

func (s *segment) tell(from netip.AddrPort, multicast bool, m dns.Message) {
	packet, err := m.Pack()
	if err != nil {
		s.t.Fatal(err)
	}
	for _, r := range s.boxes {
		r.hear(datagram{1, from, multicast, packet}, s.now)
	}
}

// pass returns what was sent since the last call.
func (s *segment) pass(d time.Duration) (all []sent) {
	for end := s.now.Add(d); ; {
		next := end
		for _, r := range s.boxes {
			if again := r.act(s.now); !again.IsZero() && again.Before(next) {
				next = again
			}
		}
		batch := s.sent
		s.sent, all = nil, append(all, batch...)
		for _, p := range batch {
			if p.to == group {
				s.tell(p.from, true, p.Message)
			}
			if s.liar && !p.Response {
				s.tell(phone, true, response(p.Questions[0].Name.String(), phone.Addr(), recordTTL))
			}
		}
		if len(batch) == 0 {
			if s.now.Equal(end) {
				return all
			}
			s.now = next
		}
	}
}

func query(name string, kind dns.Type, class dns.Class) dns.Message {
	return dns.Message{Header: dns.Header{ID: 7}, Questions: []dns.Question{{Name: dns.MustNewName(name), Type: kind, Class: class}}}
}

func TestThreeProbesAndTwoAnnouncementsAndNoMoreDespiteTheEcho(t *testing.T) {
	s := newSegment(t, first)
	all := s.pass(24 * time.Hour)
	var story []string
	for _, p := range all {
		story = append(story, fmt.Sprint(p.at.Sub(all[0].at), " ", p.Response))
	}
	if want := []string{"0s false", "250ms false", "500ms false", "750ms true", "1.75s true"}; !slices.Equal(story, want) || s.renames > 0 {
		t.Errorf("sent %v, want %v; %d renames", story, want, s.renames)
	}
	s.boxes[0].goodbye()
	if last := s.pass(time.Minute); len(last) != 1 || last[0].Answers[0].Header.TTL != 0 {
		t.Errorf("the goodbye is %+v", last)
	}
}

func TestItsOtherLinkAndItsOldAddressAreNoRivals(t *testing.T) {
	s := newSegment(t, first)
	s.pass(time.Minute)
	s.boxes[0].setLinks([]Link{{1, second}, {2, netip.MustParsePrefix("10.0.0.5/8")}}, s.now)
	count := 0
	for range 100 {
		s.tell(phone, true, response(attic, first.Addr(), recordTTL))
		count += len(s.pass(100 * time.Millisecond))
	}
	if count != 10 || s.renames > 0 {
		t.Errorf("%d packets, %d renames", count, s.renames)
	}
}

func TestOfTwoWithOneNameOneRenamesOnce(t *testing.T) {
	for delay := time.Duration(0); delay < 3*time.Second; delay += 50 * time.Millisecond {
		s := newSegment(t, first)
		s.pass(delay)
		s.add(second)
		count := len(s.pass(time.Hour))
		if s.renames != 1 || count > 20 || !s.boxes[0].holds() || !s.boxes[1].holds() || delay > time.Second && s.boxes[0].label != "attic" {
			t.Errorf("%v apart: %d renames, %d packets, the first is %s", delay, s.renames, count, s.boxes[0].label)
		}
	}
}

func TestTwoNetworksThatAreJoinedSettleTheName(t *testing.T) {
	s := newSegment(t, first)
	s.pass(time.Minute)
	apart := s.boxes
	s.boxes = nil
	s.add(second)
	s.pass(time.Minute)
	s.boxes = append(s.boxes, apart...)
	s.tell(phone, true, query(attic, dns.TypeA, dns.ClassINET))
	if s.pass(time.Minute); s.renames != 1 || !s.boxes[0].holds() || !s.boxes[1].holds() {
		t.Errorf("%d renames", s.renames)
	}
}

func TestOneFalseClaimCostsNoName(t *testing.T) {
	s := newSegment(t, first)
	s.pass(time.Minute)
	s.tell(phone, true, response(attic, phone.Addr(), recordTTL))
	if all := s.pass(time.Minute); len(all) != 5 || s.renames > 0 {
		t.Errorf("%d packets, %d renames", len(all), s.renames)
	}
}

func TestWhoeverClaimsEveryNameGetsOneRenameAndAPacketAMinute(t *testing.T) {
	s := newSegment(t, first)
	s.liar = true
	if all := s.pass(time.Hour); len(all) > 62 || s.renames != 1 {
		t.Errorf("%d packets, %d renames", len(all), s.renames)
	}
	s.liar = false
	if s.pass(2 * time.Minute); !s.boxes[0].holds() {
		t.Error("the box has no name afterwards")
	}
}

func TestWhoIsAnsweredAndWhere(t *testing.T) {
	legacy, nobody := netip.AddrPortFrom(phone.Addr(), 40000), netip.AddrPort{}
	plain := query("ATTIC.local.", dns.TypeA, dns.ClassINET)
	knowing := func(ttl uint32) dns.Message {
		m := plain
		m.Answers = []dns.Resource{addressRecord(attic, first.Addr(), dns.ClassINET, ttl)}
		return m
	}
	for name, c := range map[string]struct {
		from      netip.AddrPort
		multicast bool
		query     dns.Message
		to        netip.AddrPort
	}{
		"the usual":                  {phone, true, plain, group},
		"AAAA":                       {phone, true, query(attic, dns.TypeAAAA, dns.ClassINET), group},
		"unicast wanted":             {phone, true, query(attic, dns.TypeA, dns.ClassINET|topBit), phone},
		"direct":                     {phone, false, plain, phone},
		"legacy":                     {legacy, true, plain, legacy},
		"known":                      {phone, true, knowing(100), nobody},
		"nearly forgotten":           {phone, true, knowing(10), group},
		"another name":               {phone, true, query("cellar.local.", dns.TypeA, dns.ClassINET), nobody},
		"services":                   {phone, true, query("_services._dns-sd._udp.local.", dns.TypePTR, dns.ClassINET), nobody},
		"from afar":                  {netip.AddrPortFrom(stranger, port), false, plain, nobody},
		"legacy with a forged start": {netip.AddrPortFrom(stranger, 40000), true, plain, nobody},
		"a claim from afar":          {netip.AddrPortFrom(stranger, port), false, response(attic, stranger, recordTTL), nobody},
		"a claim from another port":  {legacy, true, response(attic, stranger, recordTTL), nobody},
		"another's goodbye":          {phone, true, response(attic, stranger, 0), nobody},
	} {
		s := newSegment(t, first)
		s.pass(5 * time.Second)
		s.tell(c.from, c.multicast, c.query)
		all := s.pass(time.Minute)
		if len(all) > 0 != c.to.IsValid() || len(all) > 1 || len(all) == 1 && all[0].to != c.to {
			t.Errorf("%s: sent %+v", name, all)
		}
	}
}

func TestAFloodOfQuestionsGetsFewAnswers(t *testing.T) {
	for from, most := range map[netip.AddrPort]int{phone: 11, netip.AddrPortFrom(phone.Addr(), 40000): unicastBurst + 10*unicastRate} {
		s := newSegment(t, first)
		s.pass(time.Minute)
		count := 0
		for range 2000 {
			s.tell(from, true, query(attic, dns.TypeA, dns.ClassINET))
			count += len(s.pass(5 * time.Millisecond))
		}
		if count > most || count < 10 {
			t.Errorf("%d answers to %v in ten seconds", count, from)
		}
	}
}

// A service's name may have a dot within a label, and shares its packet with other questions.
const dotted = "\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00" + "\x05Mr. X\x05local\x00\x00\x21\x00\x01" + "\x05attic\xc0\x12\x00\x01\x00\x01"

func TestANameThatCannotBeParsedHidesNoOther(t *testing.T) {
	if h, _ := read([]byte(dotted), attic); len(h.questions) != 1 {
		t.Errorf("heard %+v", h)
	}
}

func FuzzHear(f *testing.F) {
	for _, m := range []dns.Message{probe(attic, stranger), response(attic, stranger, 1), query(attic, dns.TypeAAAA, dns.ClassINET)} {
		packet, _ := m.Pack()
		f.Add(packet, uint16(port))
	}
	f.Add([]byte(dotted), uint16(40000))
	f.Fuzz(func(t *testing.T, packet []byte, from uint16) {
		s := newSegment(t, first)
		s.pass(time.Minute)
		s.boxes[0].hear(datagram{1, netip.AddrPortFrom(phone.Addr(), from), true, packet}, s.now)
		if all := s.pass(time.Minute); len(all) > 5 || s.renames > 0 || !s.boxes[0].holds() {
			t.Errorf("one packet caused %d, and %d renames", len(all), s.renames)
		}
	})
}
