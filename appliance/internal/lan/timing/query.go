package timing

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/beevik/ntp"
)

const (
	queryLimit = 3 * time.Second
	// farthest is the most that a server may admit to being wrong by.
	farthest = 3 * time.Second
)

var (
	errKiss    = errors.New("the time server asks to be left alone")
	errGarbled = errors.New("the time server's answer makes no sense")
	errFar     = errors.New("the time server is unsure of the time")
)

// Query asks a real server. The request holds nothing but a random number, which the answer must repeat.
func Query(ctx context.Context, server netip.Addr) (time.Duration, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "udp4", netip.AddrPortFrom(server, 123).String())
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	return query(conn, nil)
}

// query goes by the machine's clock if now is nil.
func query(conn net.Conn, now func() time.Time) (offset time.Duration, err error) {
	// The library panics on some answers, such as one whose poll interval is 2^-128 s.
	defer func() {
		if recover() != nil {
			offset, err = 0, errGarbled
		}
	}()
	answer, err := ntp.QueryWithOptions("server", ntp.QueryOptions{
		Timeout: queryLimit, GetSystemTime: now,
		Dialer: func(string, string) (net.Conn, error) { return conn, nil },
	})
	switch {
	case err != nil:
		return 0, err
	case answer.KissCode == "RATE" || answer.KissCode == "DENY" || answer.KissCode == "RSTR":
		return 0, errKiss
	case answer.RootDistance > farthest:
		return 0, errFar
	}
	return answer.ClockOffset, answer.Validate()
}

// Resolve asks the network's own name servers, since Go reads resolv.conf only every few seconds.
func Resolve(ctx context.Context, host string, resolvers []netip.Addr) []netip.Addr {
	if a, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{a}
	}
	for _, server := range resolvers {
		resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, netip.AddrPortFrom(server, 53).String())
		}}
		ctx, cancel := context.WithTimeout(ctx, queryLimit)
		found, _ := resolver.LookupNetIP(ctx, "ip4", host)
		cancel()
		for i := range found {
			found[i] = found[i].Unmap()
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}
