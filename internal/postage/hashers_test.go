package postage

import (
	"crypto/sha256"
	"encoding/binary"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestHashersAgreeWithSHA256(t *testing.T) {
	source := rand.NewChaCha8([32]byte{6})
	for range 20 {
		var b block
		_, _ = source.Read(b[:prefixSize])
		prefix := slices.Clone(b[:prefixSize])
		for name, hash := range map[string]hasher{"library": libraryHasher(), "portable": portableHasher(&b)} {
			for size := range 57 {
				for _, counter := range []uint64{1<<size - 1, 1 << size >> 1, source.Uint64() >> (64 - size)} {
					want := new(big.Int).SetUint64(counter).Bytes()
					if counter == 0 {
						want = []byte{0}
					}
					digest := sha256.Sum256(slices.Concat(prefix, want))
					if nonce := b.setNonce(counter); !slices.Equal(nonce, want) || hash(&b) != binary.BigEndian.Uint64(digest[:]) {
						t.Fatalf("%s, counter %d: nonce %x gives %016x, want %x", name, counter, nonce, hash(&b), digest[:8])
					}
				}
			}
		}
	}
}

// BenchmarkTry shows what a Raspberry Pi gains: under GODEBUG=cpu.sha=off,cpu.avx2=off, Sum256 has no assembly either.
func BenchmarkTry(b *testing.B) {
	var message block
	sum := func(m *block) uint64 { return uint64(sha256.Sum256(m[:prefixSize+3])[0]) }
	for name, hash := range map[string]hasher{"Sum256": sum, "library": libraryHasher(), "portable": portableHasher(&message)} {
		b.Run(name, func(b *testing.B) {
			for counter := uint64(0); b.Loop(); counter++ {
				message.setNonce(counter)
				hash(&message)
			}
		})
	}
}
