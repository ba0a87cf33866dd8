package mdns

import (
	"net/netip"
	"slices"
	"strings"

	dns "golang.org/x/net/dns/dnsmessage"
)

const (
	typeNSEC dns.Type = 47
	// topBit asks for a unicast answer in a question's class, and flushes caches in a record's (sections 5.4 and 10.2).
	topBit dns.Class = 1 << 15
	// In seconds (sections 10 and 6.7).
	recordTTL, legacyTTL = 120, 10
)

// heard is what a packet says of one name.
type heard struct {
	dns.Header
	questions []dns.Question
	// records are a response's, or a query's known answers. proposed are a probe's.
	records, proposed []record
}

type record struct {
	kind dns.Type
	ttl  uint32
	data []byte
}

// read passes over all other names, even those that the parser refuses for a dot within a label.
func read(packet []byte, name string) (h heard, ok bool) {
	var p dns.Parser
	var err error
	if h.Header, err = p.Start(packet); err != nil || h.OpCode != 0 || h.RCode != 0 { // sections 18.3 and 18.11
		return h, false
	}
	ours := func(n dns.Name, class dns.Class) bool {
		class &^= topBit
		return n.Length == uint8(len(name)) && strings.EqualFold(n.String(), name) && (class == dns.ClassINET || class == dns.ClassANY)
	}
	for {
		q, err := p.Question()
		if err != nil && p.SkipQuestion() != nil {
			break
		} else if err == nil && ours(q.Name, q.Class) {
			h.questions = append(h.questions, q)
		}
	}
	section := func(header func() (dns.ResourceHeader, error), skip func() error) (records []record) {
		for {
			r, err := header()
			if err == nil && ours(r.Name, r.Class) {
				body, err := p.UnknownResource()
				if err != nil {
					return records
				}
				records = append(records, record{r.Type, r.TTL, body.Data})
			} else if skip() != nil {
				return records
			}
		}
	}
	h.records = section(p.AnswerHeader, p.SkipAnswer)
	h.proposed = section(p.AuthorityHeader, p.SkipAuthority)
	h.records = append(h.records, section(p.AdditionalHeader, p.SkipAdditional)...)
	return h, true
}

func addressRecord(name string, a netip.Addr, class dns.Class, ttl uint32) dns.Resource {
	return dns.Resource{Header: dns.ResourceHeader{Name: dns.MustNewName(name), Class: class, TTL: ttl}, Body: &dns.AResource{A: a.As4()}}
}

// nothingElse says that the name has an A record alone, so that nobody waits for AAAA (section 6.1).
func nothingElse(name string, class dns.Class, ttl uint32) dns.Resource {
	var next []byte
	for label := range strings.SplitSeq(name, ".") {
		next = append(append(next, byte(len(label))), label...)
	}
	return dns.Resource{
		Header: dns.ResourceHeader{Name: dns.MustNewName(name), Class: class, TTL: ttl},
		Body:   &dns.UnknownResource{Type: typeNSEC, Data: slices.Concat(next, []byte{0, 1, 0x80 >> dns.TypeA})},
	}
}

func probe(name string, a netip.Addr) dns.Message {
	return dns.Message{
		Questions:   []dns.Question{{Name: dns.MustNewName(name), Type: dns.TypeALL, Class: dns.ClassINET}},
		Authorities: []dns.Resource{addressRecord(name, a, dns.ClassINET, recordTTL)},
	}
}

// response has both records, whichever was asked for.
func response(name string, a netip.Addr, ttl uint32) dns.Message {
	return dns.Message{
		Header:  dns.Header{Response: true, Authoritative: true},
		Answers: []dns.Resource{addressRecord(name, a, dns.ClassINET|topBit, ttl), nothingElse(name, dns.ClassINET|topBit, ttl)},
	}
}

func wantsAddress(q dns.Question) bool { return q.Type == dns.TypeA || q.Type == dns.TypeALL }

// legacyResponse is for a resolver that knows only DNS (section 6.7).
func legacyResponse(name string, a netip.Addr, id uint16, q dns.Question) dns.Message {
	m := dns.Message{Header: dns.Header{ID: id, Response: true, Authoritative: true}, Questions: []dns.Question{q}}
	if wantsAddress(q) {
		m.Answers = []dns.Resource{addressRecord(name, a, dns.ClassINET, legacyTTL)}
	} else {
		m.Additionals = []dns.Resource{nothingElse(name, dns.ClassINET, legacyTTL)}
	}
	return m
}
