package tor

import (
	"fmt"
	"io"

	"unseenet-box/internal/onntp"
	"unseenet-box/internal/socks"
	"unseenet-box/internal/torconf"
)

// Dialer reaches every address through the door's Tor. While that is not up it fails at once.
func (d Door) Dialer(random io.Reader) (onntp.Dialer, error) {
	return socks.Dialer(func() (torconf.Endpoint, error) {
		n := d.read()
		if !n.Socks.IsSet() {
			return n.Socks, fmt.Errorf("%w: %s", onntp.ErrTorDown, n.Says)
		}
		return n.Socks, nil
	}, random)
}

// DialerAt reaches every address through the SOCKS port of a running Tor.
func DialerAt(port torconf.Endpoint, random io.Reader) (onntp.Dialer, error) {
	return socks.At(port, random)
}
