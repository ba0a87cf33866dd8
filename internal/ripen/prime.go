package ripen

import (
	"context"
	"crypto/sha256"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"unseenet-box/internal/ripen/internal/classgroup"
)

const (
	// maxCandidates bounds the search for a prime. One candidate in 355 is
	// prime, so no seed that anybody can find comes near it.
	maxCandidates = 1 << 16
	// sieveDepth times a candidate's size in bits is about where one more trial
	// division costs as much as it saves.
	sieveDepth = 16
)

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

// sieve holds the small odd primes in order, in bundles whose product fits a
// word, so that one long division serves a whole bundle.
type sieve []bundle

type bundle struct {
	product uint
	primes  []uint
}

func newSieve() sieve {
	const limit = sieveDepth * classgroup.Bits
	var composite [limit]bool
	primes := make([]uint, 0, limit/8)
	s := make(sieve, 0, limit/16)
	product := uint(1)
	for p := uint(3); p < limit; p += 2 {
		if composite[p] {
			continue
		}
		for multiple := p * p; multiple < limit; multiple += 2 * p {
			composite[multiple] = true
		}
		if product > math.MaxUint/p {
			s = append(s, bundle{product, primes})
			product, primes = 1, primes[len(primes):]
		}
		product, primes = product*p, append(primes, p)
	}
	return append(s, bundle{product, primes})
}

// findsFactor reports whether a small odd prime divides n.
func (s sieve) findsFactor(n *big.Int) bool {
	limit := uint(sieveDepth * n.BitLen())
	for _, b := range s {
		if b.primes[0] > limit {
			break
		}
		var rest uint
		for _, word := range slices.Backward(n.Bits()) {
			_, rest = bits.Div(rest, uint(word), b.product)
		}
		for _, p := range b.primes {
			if rest%p == 0 {
				return true
			}
		}
	}
	return false
}
