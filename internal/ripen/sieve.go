package ripen

import (
	"math/big"
	"math/bits"

	"unseenet-box/internal/ripen/internal/classgroup"
)

// sieveDepth times a candidate's size in bits is about the prime at which one
// more trial costs as much as it saves.
const sieveDepth = 32

// sieve spares nine candidates in ten a primality test. It holds the small odd
// primes in order, in bundles whose product fits a word, so that one pass over
// a candidate serves a whole bundle.
type sieve []bundle

type bundle struct {
	product divisor
	primes  []divisor
}

// divisor is an odd number and its inverse modulo the word size. Multiplying by
// that takes the place of dividing, which is slow on small boards.
type divisor struct{ n, inverse uint }

func newDivisor(n uint) divisor {
	inverse := n // right in three bits, and each of Newton's steps doubles that
	for range 5 {
		inverse *= 2 - n*inverse
	}
	return divisor{n, inverse}
}

// fold takes in the next word of a number, lowest first. A factor of d divides
// the words so far exactly if it divides the result.
func (d divisor) fold(rest, word uint) uint {
	low, borrow := bits.Sub(word, rest, 0)
	high, _ := bits.Mul(low*d.inverse, d.n)
	return high + borrow
}

func newSieve() sieve {
	const limit = sieveDepth * classgroup.Bits
	var composite [limit]bool
	primes := make([]divisor, 0, limit/8)
	s := make(sieve, 0, limit/32)
	product := uint(1)
	for p := uint(3); p < limit; p += 2 {
		if composite[p] {
			continue
		}
		for multiple := p * p; multiple < limit; multiple += 2 * p {
			composite[multiple] = true
		}
		if overflow, _ := bits.Mul(product, p); overflow != 0 {
			s = append(s, bundle{newDivisor(product), primes})
			product, primes = 1, primes[len(primes):]
		}
		product, primes = product*p, append(primes, newDivisor(p))
	}
	return append(s, bundle{newDivisor(product), primes})
}

// findsFactor reports whether a small odd prime divides n.
func (s sieve) findsFactor(n *big.Int) bool {
	limit := uint(sieveDepth * n.BitLen())
	for _, b := range s {
		if b.primes[0].n > limit {
			break
		}
		var rest uint
		for _, word := range n.Bits() {
			rest = b.product.fold(rest, uint(word))
		}
		for _, p := range b.primes {
			if p.fold(0, rest) == 0 {
				return true
			}
		}
	}
	return false
}
