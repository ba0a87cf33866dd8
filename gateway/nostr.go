package gateway

import (
	"cmp"
	"errors"
	"strings"

	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/nostr"
	"unseenet-box/gateway/internal/takeover"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/nostrevent"
)

// CheckRelay says what is wrong with a relay's address.
func CheckRelay(url string) error { return nostr.CheckURL(url) }

// NeedsNostrKey tells whether anything is to be written on Nostr.
func (o Options) NeedsNostrKey() bool {
	return o.serves("nostr") && (config.Exports(o.Config, "nostr") || config.HasPortal(o.Config, "nostr"))
}

// host names a gateway on a network where it has no account.
func host(c Config, network string) string {
	return cmp.Or(c.Section(network).Host, c.Host, "unseenet-gateway")
}

// named is a source that is only read, by a gateway that is known by its host's name.
type named struct {
	network.Source
	host string
}

func (n named) Profile() network.Profile {
	p := n.Source.Profile()
	p.Host = n.host
	return p
}

func openNostr(o Options, dial dialer) (*link, error) {
	c, secret, keyless := o.Config, nostrevent.Secret(o.Keys.Nostr), !o.Keys.Nostr.IsSet()
	l := &link{}
	switch {
	case !keyless:
		l.account = secret.Npub()
	case o.NeedsNostrKey():
		return nil, errors.New(`portals and direction "both" need a Nostr key, and the gateway has none; make one, or import only`)
	default: // for a relay that has readers sign in
		secret, l.account = keys.Hash("UNSEENET-BOX-GATEWAY-READER-1", o.Keys.Gateway[:]), host(c, "nostr")
	}
	relays := map[string]*nostr.Relay{}
	relay := func(url string) (r *nostr.Relay, err error) {
		if relays[url] != nil {
			return relays[url], nil
		}
		r, err = nostr.NewRelay(nostr.Options{URL: url, Secret: secret, Dial: dial, ProfileRelays: c.Nostr.ProfileRelays, Prefix: c.Nostr.Prefix, Now: o.Now})
		if err == nil {
			relays[url] = r
		}
		return r, err
	}
	l.source = func(g Group, _ string) (network.Source, error) {
		r, err := relay(g.Relay)
		if err != nil {
			return nil, err
		}
		source, err := r.Source(g.ID, config.SourceName(g))
		if keyless {
			return named{source, l.account}, err
		}
		return source, err
	}
	l.portal = func(p Portal) (network.Counterpart, error) {
		r, err := relay(cmp.Or(p.Connect, p.Relay))
		if err != nil {
			return nil, err
		}
		return r.Portal(p.Group, p.ID, p.Relay)
	}
	l.resume = func(state takeover.State, s *served, r *engine.Records) {
		source := s.source.Profile().Source
		if s.portal != nil && s.portal.Connect != "" {
			source = strings.TrimRight(s.portal.Connect, "/") + source[strings.LastIndex(source, "'"):]
		}
		r.Since = state.Nostr[source]
	}
	l.close = func() {
		for _, r := range relays {
			r.Close()
		}
	}
	return l, nil
}
