package appliance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/ripen"
)

// maxChainFile is fifty times the longest chain.
const maxChainFile = 1 << 20

// readChain reads a manifest's "ripening" object (UN-RFC 0025 section 3.3), unverified.
func readChain(path string) (ripen.Chain, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxChainFile+1))
	switch {
	case err != nil || len(bytes.TrimSpace(data)) == 0:
		return nil, err
	case len(data) > maxChainFile:
		return nil, errors.New("it is over 1 MiB")
	}
	value, err := canon.Parse(data)
	if err != nil {
		return nil, err
	}
	return ripen.ParseChain(value)
}

func (b *Box) adoptFile(ctx context.Context, key keys.Public, path string) error {
	held, err := b.chains().Chain(key)
	if err != nil {
		return b.folder().Unusable(err)
	}
	chain, err := readChain(path)
	if err == nil && len(chain) == 0 {
		err = errors.New("it is empty")
	} else if err == nil {
		err = ripen.Verify(ctx, key, chain, 0)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s holds no chain of this key (%w); give --from a file that --save wrote for it", path, err)
	case !chain.Extends(held) && !held.Extends(chain):
		return fmt.Errorf("the chain in %s and the one in %s have parted ways, and one would be lost; leave --from out, or give --data another folder", path, b.Data)
	}
	return b.folder().Unusable(b.chains().Adopt(ctx, key, chain))
}

// checkChainFile lets a chain replace nothing but an earlier state of itself. It writes nothing.
func checkChainFile(chain ripen.Chain, path string) error {
	if old, err := readChain(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || !chain.Extends(old)) {
		return fmt.Errorf("%s holds something that would be lost; give --save another file, or go on from a longer chain with --from", path)
	}
	return unwritable(path, unix.Access(filepath.Dir(path), unix.W_OK|unix.X_OK))
}

func unwritable(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s (%w); give --save a file in a folder that you may write to", path, err)
}

func (b *Box) saveChain(chain ripen.Chain, path string) error {
	text := append(chain.Value().Canonical(), '\n')
	if path == "-" {
		_, err := b.Out.Write(text)
		return err
	}
	if err := checkChainFile(chain, path); err != nil {
		return err
	}
	return unwritable(path, machine.ReplaceFile(path, text, 0o644))
}
