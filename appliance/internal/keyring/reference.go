package keyring

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"unseenet-box/internal/vault"
)

// TakeOver replaces the node key and the onion key by those in a folder of unseenet-node.
func (k *Keys) TakeOver(dir, passphrase string, spareKiB uint64) error {
	path := filepath.Join(dir, "node_key.vault")
	seed, err := readVault(path, passphrase, spareKiB)
	if err == nil && len(seed) != len(k.NodeSeed) {
		err = errors.New("it holds no node key")
	}
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", path, err)
	}
	k.NodeSeed = [32]byte(seed)

	path = filepath.Join(dir, "onion_key.vault")
	text, err := readVault(path, passphrase, spareKiB)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the node never ran Tor
	} else if err == nil {
		k.Onion, err = parseOnionKey(string(text))
	}
	if err != nil {
		return fmt.Errorf("cannot open %s: %w; restore it from a backup, or move it away to give up the onion address", path, err)
	}
	return nil
}

func readVault(path, passphrase string, spareKiB uint64) ([]byte, error) {
	file, err := readSmall(path)
	if err != nil {
		return nil, err
	}
	return vault.Unseal(file, passphrase, spareKiB)
}
