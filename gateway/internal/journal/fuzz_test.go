package journal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"unseenet-box/internal/keys"
)

// FuzzDamage spares the two meta pages: they have checksums, and without the newer the file is one commit older.
func FuzzDamage(f *testing.F) {
	whole, err := os.ReadFile(filled(f))
	must(f, err)
	size := os.Getpagesize()
	pages := (len(bytes.TrimRight(whole, "\x00"))+size-1)/size - 2
	for page := range uint8(pages) {
		f.Add(page, uint16(10), []byte{0xff, 0xff}) // its count
	}
	f.Fuzz(func(t *testing.T, page uint8, at uint16, patch []byte) {
		path, data := filepath.Join(t.TempDir(), "journal"), slices.Clone(whole)
		copy(data[(2+int(page)%pages)*size+int(at)%size:], patch)
		must(t, os.WriteFile(path, data, 0o600))
		for _, written := range []bool{false, true} {
			j, err := Open(path, keys.Secret{1})
			must(t, err)
			n, err := count(j)
			s := j.Session("other")
			NewTable[string](s, "t").Put("a", "b")
			if err := errors.Join(err, s.Commit(), j.Close()); j.State() == SetAside && !written {
				return
			} else if err != nil || n != rows {
				t.Fatalf("it passed for sound, and has %d rows (written to: %v): %v", n, written, err)
			}
		}
	})
}
