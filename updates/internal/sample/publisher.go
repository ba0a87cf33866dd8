// Package sample makes publishers, bundles and cards for tests, and models the boot script.
package sample

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/rand/v2"
	"testing"

	"unseenet-box/internal/keys"
	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/keylist"
)

// Board is that of all samples.
const Board = "rpi-arm64"

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Key is the same for the same number.
func Key(n byte) keys.Private { return keys.FromSeed([32]byte{n}) }

// Extend gives chain, which may be nil, with a further list of the numbered keys, and the votes of voters.
func Extend(t testing.TB, chain keylist.Chain, threshold int, signers, voters []byte) keylist.Chain {
	t.Helper()
	var last keylist.List
	if chain != nil {
		last = chain.Last()
	}
	var public []keys.Public
	for _, n := range signers {
		public = append(public, Key(n).Public())
	}
	list, err := keylist.New(last, public, threshold)
	Must(t, err)
	link := keylist.Link{List: list}
	for _, n := range voters {
		link.Votes = keylist.Vote.Sign(link.Votes, Key(n), []byte(list.Body))
	}
	return append(chain[:len(chain):len(chain)], link)
}

// Slot is as much of a FAT32 file system as names a release, and then noise up to size, which is 2 KiB or more.
func Slot(release bundle.Release, size int) []byte {
	slot := make([]byte, size)
	described, _ := json.Marshal(release)
	var seed [32]byte
	copy(seed[:], release.Version)
	_, _ = rand.NewChaCha8(seed).Read(slot[2048:])

	// A sector each: the boot sector, the table, the root folder and the file.
	le := binary.LittleEndian
	le.PutUint16(slot[11:], 512)
	slot[13], slot[14], slot[16], slot[36], slot[44] = 1, 1, 1, 1, 2
	copy(slot[82:], "FAT32   ")
	copy(slot[510:], "\x55\xaa")
	copy(slot[1024:], "RELEASE TXT")
	slot[1024+26] = 3
	le.PutUint32(slot[1024+28:], uint32(len(described)))
	copy(slot[1536:], described)
	return slot
}

// Bundle packs slot, and signs it with the numbered keys.
func Bundle(t testing.TB, chain keylist.Chain, slot []byte, signers ...byte) []byte {
	t.Helper()
	head, err := bundle.NewHead(chain, io.NewSectionReader(bytes.NewReader(slot), 0, int64(len(slot))))
	Must(t, err)
	for _, n := range signers {
		head.Sign(Key(n))
	}
	var packed bytes.Buffer
	Must(t, head.Write(&packed, func(w io.Writer) error {
		_, err := w.Write(slot)
		return err
	}))
	return packed.Bytes()
}
