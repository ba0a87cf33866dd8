package names

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

const (
	renew = "renew"
	// MaxHeld is for one key. The project's registrar gives it three.
	MaxHeld = 16
)

// Record is a vault's "naming", as the first client writes it. Its methods give changed copies.
//
//	names.registrars, names.claims  the registrar's keys, and its claim inbox
//	names.certs, names.revoked      what its group held; that client replaces both at each reading
//	seen.KEY                        certificates that stay
//	pending                         [name, action, date] of the last request for each name
//	refused.NAME                    [date, reason], which only the box writes
type Record struct{ canon.Value }

// Holding is a registered name that a key has, or had.
type Holding struct {
	// Certificate is the key's newest. It may have expired long ago.
	Certificate
	// Ended is set if that was revoked or given up, or another key's counts.
	Ended bool
	// Asked is when a renewal was last sent, and Refused when the registrar last refused one, for Reason.
	Asked, Refused time.Time
	Reason         string
}

// Outstanding tells whether an expiry is still the one that a renewal, sent at asked, was to move.
func Outstanding(asked, expires time.Time) bool {
	return !asked.IsZero() && asked.Add(Lifetime).Sub(expires) > Window
}

// Trusts tells whether key is a registrar's.
func (r Record) Trusts(key keys.Public) bool {
	return slices.ContainsFunc(r.Get("names").Get("registrars").Items(), func(v canon.Value) bool { return v.Is(key.String()) })
}

// Held gives a key's names, the last to expire first.
func (r Record) Held(key keys.Public) (held []Holding) {
	// The first client keeps everybody's certificates, so only those that matter are verified.
	var all []Certificate
	for _, item := range slices.Concat(r.Get("names").Get("certs").Items(), r.Get("seen").Get(key.String()).Items()) {
		if c, err := unverified(str(item)); err == nil {
			all = append(all, c)
		}
	}
	counts := func(c Certificate) bool { return r.Trusts(c.Registrar) && c.signed() }
	for _, c := range all {
		if c.Key != key || !counts(c) {
			continue
		}
		if i := slices.IndexFunc(held, func(h Holding) bool { return h.Name == c.Name }); i < 0 {
			held = append(held, Holding{Certificate: c})
		} else if c.compare(held[i].Certificate) > 0 {
			held[i].Certificate = c
		}
	}
	slices.SortFunc(held, func(a, b Holding) int { return cmp.Or(b.Expires.Compare(a.Expires), strings.Compare(a.Name, b.Name)) })
	held = held[:min(len(held), MaxHeld)]
	for i := range held {
		h := &held[i]
		h.Ended = slices.ContainsFunc(r.Get("names").Get("revoked").Items(), Revocation{h.Name, h.Serial}.value().Equal) ||
			slices.ContainsFunc(all, func(c Certificate) bool {
				return c.Name == h.Name && c.Key != key && c.compare(h.Certificate) > 0 && counts(c)
			})
		r.addRequest(h)
	}
	return held
}

func (r Record) addRequest(h *Holding) {
	for _, item := range r.Get("pending").Items() {
		request := item.Items()
		if len(request) != 3 || !request[0].Is(h.Name) {
			continue
		}
		switch sent := date(request[2]); str(request[1]) {
		case renew:
			h.Asked = sent
		case "release", "transfer": // the revocation may have left the registrar's list
			h.Ended = h.Ended || sent.After(h.Issued)
		}
	}
	if refusal := r.Get("refused").Get(h.Name).Items(); len(refusal) == 2 {
		h.Refused, h.Reason = date(refusal[0]), str(refusal[1])
	}
}

func (v Revocation) value() canon.Value {
	return canon.Array(canon.String(v.Name), canon.Int(v.Serial))
}

func (r Record) with(section, key string, value canon.Value) Record {
	return Record{r.With(section, r.Get(section).With(key, value))}
}

// WithRegistrar has trust follow the registrar's current manifest (UN-RFC 0019 section 12).
func (r Record) WithRegistrar(trusted []keys.Public, claims canon.Value) Record {
	var list []canon.Value
	for _, key := range trusted {
		list = append(list, canon.String(key.String()))
	}
	return r.with("names", "registrars", sorted(list)).with("names", "claims", claims)
}

func sorted(texts []canon.Value) canon.Value {
	slices.SortFunc(texts, func(a, b canon.Value) int { return strings.Compare(str(a), str(b)) })
	return canon.Array(slices.CompactFunc(texts, canon.Value.Equal)...)
}

// WithCertificate takes a trusted registrar's certificate for a name that own has or had, in place of those that
// it outdates. Each replica's is kept, since any of them may be the last to be trusted (UN-RFC 0019 section 6.1).
func (r Record) WithCertificate(c Certificate, own keys.Public) Record {
	if !r.Trusts(c.Registrar) {
		return r
	}
	add := func(list canon.Value) []canon.Value {
		var kept []canon.Value
		for _, item := range list.Items() {
			old, err := unverified(str(item))
			alike := err == nil && old.Name == c.Name && old.Key == c.Key
			if item.Is(c.String()) || alike && old.compare(c) > 0 && r.Trusts(old.Registrar) && old.signed() {
				return list.Items()
			}
			if !alike || old.compare(c) == 0 {
				kept = append(kept, item)
			}
		}
		return append(kept, canon.String(c.String()))
	}
	if c.Key == own {
		r = r.with("seen", own.String(), canon.Array(add(r.Get("seen").Get(own.String()))...))
	}
	return r.with("names", "certs", sorted(slices.Clone(add(r.Get("names").Get("certs")))))
}

// WithRevocation takes an entry of a trusted registrar's list.
func (r Record) WithRevocation(v Revocation) Record {
	list := r.Get("names").Get("revoked").Items()
	if slices.ContainsFunc(list, v.value().Equal) {
		return r
	}
	return r.with("names", "revoked", canon.Array(append(slices.Clone(list), v.value())...))
}

// WithRefusal takes a trusted registrar's answer.
func (r Record) WithRefusal(name string, at time.Time, reason string) Record {
	return r.with("refused", name, canon.Array(dateValue(at), canon.String(reason)))
}

// WithRenewal notes that one was sent. The first client then sends none for three days.
func (r Record) WithRenewal(name string, sent time.Time) Record {
	request := canon.Array(canon.String(name), canon.String(renew), dateValue(sent))
	return Record{r.With("pending", canon.Array(append(r.requestsBut(name), request)...))}
}

// WithoutRequest forgets the last request for a name.
func (r Record) WithoutRequest(name string) Record {
	return Record{r.With("pending", canon.Array(r.requestsBut(name)...))}
}

func (r Record) requestsBut(name string) []canon.Value {
	return slices.DeleteFunc(slices.Clone(r.Get("pending").Items()), func(v canon.Value) bool {
		request := v.Items()
		return len(request) > 0 && request[0].Is(name)
	})
}
