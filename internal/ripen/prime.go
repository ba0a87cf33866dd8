package ripen

import (
	"context"
	"crypto/sha256"
	"errors"
	"math/big"
	"slices"
)

// maxCandidates bounds the search for a prime. One candidate in 355 is prime,
// so no seed that anybody can find comes near it.
const maxCandidates = 1 << 16

// hashToPrime gives the prime of size bits that seed stands for, as chiavdf
// defines it. The seed is a big-endian counter, raised before each hash; a
// candidate is as many hashes as fill it, with its top bit and lowBits set.
func (s sieve) hashToPrime(ctx context.Context, seed []byte, size int, lowBits byte) (*big.Int, error) {
	counter := slices.Clone(seed)
	octets := make([]byte, size/8)
	candidate := new(big.Int)
	for range maxCandidates {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for part := range slices.Chunk(octets, sha256.Size) {
			increment(counter)
			sum := sha256.Sum256(counter)
			copy(part, sum[:])
		}
		octets[0] |= 0x80
		octets[len(octets)-1] |= lowBits
		// ProbablyPrime(0) is Baillie-PSW, which no known composite passes.
		if !s.findsFactor(candidate.SetBytes(octets)) && candidate.ProbablyPrime(0) {
			return candidate, nil
		}
	}
	return nil, errors.New("no prime can be derived for this proof; ripen another key")
}

func increment(counter []byte) {
	for i := len(counter) - 1; i >= 0; i-- {
		if counter[i]++; counter[i] != 0 {
			return
		}
	}
}
