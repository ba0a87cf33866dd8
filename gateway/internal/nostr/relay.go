// Package nostr is the adapter for groups on a Nostr relay (UN-RFC 0026).
// It reaches only the relays that it is given, and only through the dialer that it is given.
package nostr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"unseenet-box/internal/article"
	"unseenet-box/internal/nostrevent"
)

// Options are what a relay is reached with.
type Options struct {
	URL    string
	Secret nostrevent.Secret
	// Dial is given host:port, with the name not looked up.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// ProfileRelays are asked for the display names that the relay lacks.
	ProfileRelays []string
	// Prefix is the hierarchy of the groups' names, "nostr" if empty.
	Prefix string
	Now    func() time.Time
	// Patience is the time between pings, and for their answers. Other answers have four times as long. Zero is 30 seconds.
	Patience time.Duration
}

// Relay is one connection, made when it is needed, which the relay's groups share.
type Relay struct {
	*client
	options  Options
	public   string
	profiles []*profileRelay
	names    *lru.Cache[string, displayName]

	mu       sync.Mutex
	document information // has no key until it was read
}

// NewRelay does no I/O.
func NewRelay(o Options) (*Relay, error) {
	if o.Dial == nil {
		return nil, errors.New("a Nostr relay needs a dialer")
	}
	if err := cmp.Or(CheckURL(o.URL), o.Secret.Check()); err != nil {
		return nil, err
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Patience = cmp.Or(o.Patience, 30*time.Second)
	web := &http.Client{
		Transport: &http.Transport{
			DialContext:            func(ctx context.Context, _, address string) (net.Conn, error) { return o.Dial(ctx, address) },
			DisableKeepAlives:      true,
			MaxResponseHeaderBytes: 64 << 10,
		},
		CheckRedirect: func(r *http.Request, _ []*http.Request) error {
			return fmt.Errorf("it redirects to %s, which is not followed; if it has moved, give its new address", article.Quote(r.URL.Host+r.URL.Path))
		},
	}
	r := &Relay{client: newClient(o.URL, web, o), options: o, public: o.Secret.Public()}
	r.secret = &o.Secret
	r.names, _ = lru.New[string, displayName](maxNames) // fails only for a size below one
	for _, address := range o.ProfileRelays {
		if err := CheckURL(address); err != nil {
			return nil, err
		}
		r.profiles = append(r.profiles, &profileRelay{client: newClient(address, web, o)})
	}
	return r, nil
}

// Close hangs up for good.
func (r *Relay) Close() {
	r.close()
	for _, p := range r.profiles {
		p.close()
	}
}

// CheckURL says what is wrong with a relay's address.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	switch {
	case err == nil && u.User != nil:
		return errors.New("a relay's address is made public in the group's manifest; take the name and password out of it")
	case err != nil, u.Scheme != "ws" && u.Scheme != "wss", u.Hostname() == "", strings.ContainsAny(address, "'# "):
		return fmt.Errorf("%s is not a relay's address; write it like wss://relay.example.org", article.Quote(address))
	}
	return nil
}

// anonymous keeps Go from naming itself: an empty User-Agent is left out.
func anonymous() http.Header { return http.Header{"User-Agent": {""}} }
