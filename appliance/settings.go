package appliance

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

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
