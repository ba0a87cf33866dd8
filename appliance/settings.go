package appliance

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"unseenet-box/internal/onntp"
	"unseenet-box/node"
)

// settings reads node.toml, and gives the file too, for a child to read alike.
func (b *Box) settings() (node.Settings, []byte, error) {
	if b.Config == "" {
		return node.DefaultSettings(), nil, nil
	}
	file, err := readSettings(b.Config)
	if err != nil {
		return node.Settings{}, nil, fmt.Errorf("cannot read the settings: %w; check the path after --config", err)
	}
	s, warnings, err := node.ParseSettings(file)
	for _, warning := range warnings {
		b.warn(b.Config + ": " + warning)
	}
	if err != nil {
		err = errors.New(b.Config + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+b.Config+": "))
	}
	return s, file, err
}

func readSettings(path string) ([]byte, error) {
	const enough = 2 << 20 // for the parser to see that the file is over its limit
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, enough))
}

// refuseTor stops a box that was told to do something that takes Tor. Dialling a
// peer directly instead would give away where the box is (UN-RFC 0064 section 2.2).
func refuseTor(s node.Settings, noTor bool) error {
	for _, peer := range s.Peers {
		if onntp.IsOnion(peer.Address) {
			return fmt.Errorf("the peer %q has an onion address, and this version of the box has no Tor; remove that [[peer]] from the settings", peer.Name)
		}
	}
	if len(s.Peers) > 0 && !noTor {
		return fmt.Errorf("peers are reached through Tor, which this version of the box does not have; "+
			"add --no-tor to dial %q directly, which shows it this machine's address", s.Peers[0].Name)
	}
	return nil
}
