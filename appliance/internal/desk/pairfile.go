package desk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
)

// The stick's half of its pairings lies beside the vault. It names no box and no person.
const (
	pairingName    = "unseenet-box.pairing"
	pairingVersion = 1
	maxPairings    = 16
	maxPairingFile = 16 << 10
)

type pairingFile struct {
	Version int    `json:"v"`
	Halves  []half `json:"pairings"`
}

// half is the secret under which one box keeps the vault's key.
type half struct {
	ID     string `json:"id"`
	Secret []byte `json:"secret"`
	// Ticket is set for one that lasts a stay.
	Ticket bool `json:"stay,omitempty"`
}

// pairingPath finds the file in any letter case, as FAT may give it.
func pairingPath(vault string) (path string, found bool) {
	entries, _ := os.ReadDir(filepath.Dir(vault)) // what cannot be listed is not found
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), pairingName) {
			return filepath.Join(filepath.Dir(vault), entry.Name()), true
		}
	}
	return filepath.Join(filepath.Dir(vault), pairingName), false
}

// MayBePaired tells whether the vault at that path is paired with any box. It opens no file.
func MayBePaired(vault string) bool {
	if own, err := filepath.EvalSymlinks(vault); err == nil {
		vault = own
	}
	_, found := pairingPath(vault)
	return found
}

// hasDrafts tells whether a write of the file was cut short.
func hasDrafts(vault string) bool {
	entries, _ := os.ReadDir(filepath.Dir(vault))
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(strings.ToLower(e.Name()), "."+pairingName) })
}

var errNewerPairings = errors.New("the stick was paired by a newer kind of box; update this one, or unpair the stick from every box")

// parseHalves leaves out what is damaged: a pairing is never the only way in.
func parseHalves(content []byte) ([]half, error) {
	var file pairingFile
	_ = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &file)
	if file.Version > pairingVersion {
		return nil, errNewerPairings
	}
	var whole []half
	for _, h := range file.Halves {
		if h.ID != "" && len(h.Secret) == len(keys.Secret{}) {
			whole = append(whole, h)
		}
	}
	return whole, nil
}

func readHalves(vault string) ([]half, error) {
	path, _ := pairingPath(vault)
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var content []byte
	if err == nil {
		defer file.Close()
		content, err = io.ReadAll(io.LimitReader(file, maxPairingFile))
	}
	if err != nil {
		return nil, fmt.Errorf("the stick's file %s cannot be read; delete it on a computer, and pair again", pairingName)
	}
	return parseHalves(content)
}

func writeHalves(vault string, halves []half) error {
	path, found := pairingPath(vault)
	_ = machine.RemoveDrafts(path) // what stays is tried again next time
	if len(halves) == 0 {
		if found {
			return os.Remove(path)
		}
		return nil
	}
	content, err := json.Marshal(pairingFile{pairingVersion, halves})
	if err != nil {
		return err
	}
	return machine.ReplaceFile(path, append(content, '\n'), 0o600)
}
