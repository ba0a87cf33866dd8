// Package socks dials nodes through Tor.
package socks

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"golang.org/x/net/proxy"

	"unseenet-box/internal/onntp"
	"unseenet-box/internal/torconf"
)

// Dialer reaches every address through the Tor that port gives at that moment.
// It hands names to Tor as they are, so that none reaches DNS (UN-RFC 0005 section 1).
func Dialer(port func() (torconf.Endpoint, error), random io.Reader) (onntp.Dialer, error) {
	secret := make([]byte, sha256.Size)
	if _, err := io.ReadFull(random, secret); err != nil {
		return nil, err
	}
	return func(ctx context.Context, address string) (net.Conn, error) {
		tor, err := port()
		if err != nil {
			return nil, err
		}
		// Tor keeps streams with different credentials on different circuits. It shows them to
		// its controllers, so they must not tell the label, which may be a person's key.
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte(address + "\x00" + onntp.Circuit(ctx)))
		auth := &proxy.Auth{User: "unseenet-box", Password: hex.EncodeToString(mac.Sum(nil))}
		socks, err := proxy.SOCKS5(tor.Network, tor.Address, auth, toTor{})
		if err != nil {
			return nil, err
		}
		conn, err := socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
		if failure, ok := errors.AsType[*net.OpError](err); ok {
			err = explain(failure.Err) // the rest names the address, which may be a household's secret
		}
		return conn, err
	}, nil
}

// toTor makes the connection to Tor itself.
type toTor struct{}

func (t toTor) Dial(network, address string) (net.Conn, error) {
	return t.DialContext(context.Background(), network, address)
}

func (toTor) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: %w", onntp.ErrTorDown, err)
	}
	return conn, err
}

// explain puts Tor's refusals in words (socks-extensions, "Extended error codes"). The
// SOCKS library gives a code only as text.
func explain(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) { // whose words name Tor's socket
		return fmt.Errorf("the node was not reached through Tor in time; it may be down (%w)", os.ErrDeadlineExceeded)
	}
	var why string
	switch code, _ := strings.CutPrefix(err.Error(), "unknown error "); code {
	case "unknown code: 240", "host unreachable":
		why = "it is down, or its address is wrong"
	case "unknown code: 246":
		why = "its onion address is mistyped"
	case "unknown code: 244", "unknown code: 245":
		why = "it admits only those who have its key"
	case "unknown code: 241", "unknown code: 242", "unknown code: 243", "unknown code: 247", "TTL expired":
		why = "it does not answer; it may be down or overloaded"
	case "connection refused":
		why = "nothing listens on that port"
	case "general SOCKS server failure", "connection not allowed by ruleset":
		why = "Tor has no circuit to it, or takes its address for private or mistyped"
	default:
		return err
	}
	return errors.New("the node cannot be reached through Tor: " + why)
}

// At is Dialer for a Tor that stays where it is.
func At(port torconf.Endpoint, random io.Reader) (onntp.Dialer, error) {
	return Dialer(func() (torconf.Endpoint, error) { return port, nil }, random)
}
