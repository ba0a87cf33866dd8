package appliance

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/internal/machine"
	"unseenet-box/node"
)

// settingsRecord holds the text of node.toml, sealed, for it names peers and bridges.
const settingsRecord = "settings"

// ownSettings are those of --config, or else those that the box keeps.
func (b *Box) ownSettings(k keyring.Keys) (node.Settings, []byte, error) {
	if b.Config != "" {
		return b.settings()
	}
	kept, err := b.openRecords(k)
	if err != nil {
		return node.Settings{}, nil, err
	}
	file, err := kept.Read(settingsRecord)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return node.Settings{}, nil, fmt.Errorf("%w; save them again on the box's page, or give --config", err)
	}
	s, _, err := node.ParseSettings(file) // its warnings were shown when it was saved
	return s, file, err
}

// writeConfig replaces the file of --config, wherever a link leads, and keeps its mode.
func (b *Box) writeConfig(file []byte) error {
	path, err := filepath.EvalSymlinks(b.Config)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(path)
	}
	if err == nil && (!info.Mode().IsRegular() || unix.Access(path, unix.W_OK) != nil) {
		err = fs.ErrPermission
	}
	if err == nil {
		err = machine.ReplaceFile(path, file, info.Mode().Perm())
	}
	if err != nil {
		return fmt.Errorf("nothing was saved, for the box runs with --config %s and cannot replace that file (%w); "+
			"edit it there and restart the box, or let the box write to it and its folder", b.Config, err)
	}
	return nil
}

// settings reads the file of --config, and gives the file too, for a child to read alike.
func (b *Box) settings() (node.Settings, []byte, error) {
	if b.Config == "" {
		return node.DefaultSettings(), nil, nil
	}
	s, file, warnings, err := b.readConfig()
	for _, warning := range warnings {
		b.warn(b.Config + ": " + warning)
	}
	return s, file, err
}

func (b *Box) readConfig() (s node.Settings, file []byte, warnings []string, err error) {
	if file, err = readSettings(b.Config); err != nil {
		return s, nil, nil, fmt.Errorf("cannot read the settings: %w; check the path after --config", err)
	}
	if s, warnings, err = node.ParseSettings(file); err != nil {
		err = errors.New(b.Config + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+b.Config+": "))
	}
	return s, file, warnings, err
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
