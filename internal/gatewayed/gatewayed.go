// Package gatewayed holds the formats of gatewayed groups (UN-RFC 0023) and of the gateway directory (UN-RFC 0038).
package gatewayed

import (
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// The directions.
const (
	Import = "import"
	Both   = "both"
)

// The stagger and its bounds (UN-RFC 0038 section 2).
const (
	DefaultStagger = 300 * time.Second
	MinStagger     = 60 * time.Second
	MaxStagger     = 3600 * time.Second
)

// Object is a manifest's gateway object (UN-RFC 0023 section 3.2). Its texts are a stranger's.
type Object struct {
	Network, Source, Direction, Host string
	// Operator is zero if the text is no key.
	Operator               keys.Public
	Contact, Abuse, Policy string
	// Requests is the inbox for join requests. No UN-RFC has it, but the first gateway writes and reads it.
	Requests string
	// Stagger is zero unless a valid one is given.
	Stagger time.Duration
}

// Of reads the gateway object of a manifest, if it has one that names a network.
func Of(m *manifest.Manifest) (Object, bool) {
	v := m.Fields.Get("gateway")
	var o Object
	for name, field := range o.texts() {
		*field = text(v, name)
	}
	o.Operator, _ = keys.ParsePublic(text(v, "operator"))
	if n, ok := v.Get("stagger").Int64(); ok && n >= int64(MinStagger/time.Second) && n <= int64(MaxStagger/time.Second) {
		o.Stagger = time.Duration(n) * time.Second
	}
	return o, o.Network != ""
}

// Over lays o over an earlier gateway object, or over the zero Value. Unknown fields stay, and empty ones go.
func (o Object) Over(v canon.Value) canon.Value {
	for name, field := range o.texts() {
		if v = v.Without(name); *field != "" {
			v = v.With(name, canon.String(*field))
		}
	}
	if v = v.Without("stagger"); o.Stagger != 0 {
		v = v.With("stagger", canon.Int(int64(o.Stagger/time.Second)))
	}
	return v.With("operator", canon.String(o.Operator.String()))
}

func (o *Object) texts() map[string]*string {
	return map[string]*string{
		"network": &o.Network, "source": &o.Source, "direction": &o.Direction, "host": &o.Host,
		"contact": &o.Contact, "abuse": &o.Abuse, "policy": &o.Policy, "requests": &o.Requests,
	}
}

func text(v canon.Value, name string) string {
	s, _ := v.Get(name).Str()
	return s
}

// Gateways lists a group's gateways by rank (UN-RFC 0038 section 2).
func Gateways(m *manifest.Manifest) []keys.Public { return ranked(m.Moderators) }

// Stagger is how much longer each rank waits than the one before.
func Stagger(m *manifest.Manifest) time.Duration {
	if o, _ := Of(m); o.Stagger != 0 {
		return o.Stagger
	}
	return DefaultStagger
}

// Pair is an origin pair. It counts only in an article by one of the group's gateways (UN-RFC 0038 section 4).
type Pair struct{ Network, ID string }

// PairOf gives the origin pair that an article claims.
func PairOf(m article.Message) (Pair, bool) {
	p := Pair{m.Get("Origin-Network"), m.Get("Origin-ID")}
	return p, p.Network != "" && p.ID != ""
}

// PortalGateways lists by rank the keys that a manifest allows to run a portal (UN-RFC 0023 section 3.5).
// Like the first gateway, it takes one key for a list of it.
func PortalGateways(m *manifest.Manifest, network, source string) (gateways []keys.Public) {
	for _, portal := range m.Fields.Get("portals").Items() {
		if text(portal, "network") != network || text(portal, "source") != source {
			continue
		}
		for _, listed := range slices.Concat(portal.Get("gateway").Items(), []canon.Value{portal.Get("gateway")}) {
			name, _ := listed.Str()
			if key, err := keys.ParsePublic(name); err == nil {
				gateways = append(gateways, key)
			}
		}
	}
	return ranked(gateways)
}

// PortalEntry is what an owner adds to a manifest's portals, in JSON.
func PortalEntry(network, source string, gateway keys.Public) string {
	return string(canon.Value{}.With("network", canon.String(network)).With("source", canon.String(source)).
		With("gateway", canon.Array(canon.String(gateway.String()))).Ordered())
}

func ranked(gateways []keys.Public) []keys.Public {
	return slices.Compact(slices.SortedFunc(slices.Values(gateways), func(a, b keys.Public) int {
		return strings.Compare(a.Fingerprint(), b.Fingerprint())
	}))
}
