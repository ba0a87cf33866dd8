package classgroup

import (
	"math/big"
	"math/bits"
)

// limbs holds the 520 bits that an encoded form's a and b can reach. A reduced
// form's take at most 512.
const limbs = 9

// nat is a natural number, least significant limb first. Limbs have 64 bits on
// every machine, because the encoding depends on their width (see euclid).
type nat [limbs]uint64

const wordsPerLimb = 64 / bits.UintSize

// load sets n to the magnitude of z, which must fit.
func (n *nat) load(z *big.Int) {
	*n = nat{}
	for i, word := range z.Bits() {
		n[i/wordsPerLimb] |= uint64(word) << (i % wordsPerLimb * bits.UintSize)
	}
}

// store sets z to n, in z's own memory.
func (n *nat) store(z *big.Int) *big.Int {
	words := z.Bits()[:0]
	for i := range limbs * wordsPerLimb {
		words = append(words, big.Word(n[i/wordsPerLimb]>>(i%wordsPerLimb*bits.UintSize)))
	}
	return z.SetBits(words)
}

// exceeds reports whether n > m.
func (n *nat) exceeds(m *nat) bool {
	for i := limbs - 1; i >= 0; i-- {
		if n[i] != m[i] {
			return n[i] > m[i]
		}
	}
	return false
}

// window gives 64 bits of n, from the bit numbered shift upwards.
func (n *nat) window(shift uint) uint64 {
	i, offset := shift/64, shift%64
	word := n[i] >> offset
	if i+1 < limbs {
		word |= n[i+1] << (64 - offset)
	}
	return word
}

// longerBitLen is the length in bits of the greater of n and m.
func longerBitLen(n, m *nat) int {
	for i := limbs - 1; i >= 0; i-- {
		if either := n[i] | m[i]; either != 0 {
			return 64*i + bits.Len64(either)
		}
	}
	return 0
}

// mulAdd gives x·y + carry in two limbs.
func mulAdd(x, y, carry uint64) (high, low uint64) {
	high, low = bits.Mul64(x, y)
	low, carry = bits.Add64(low, carry, 0)
	high, _ = bits.Add64(high, 0, carry)
	return high, low
}

// difference sets the low size limbs of n to x·a - y·b, which must fit them.
func (n *nat) difference(size int, x uint64, a *nat, y uint64, b *nat) {
	var carryA, carryB, plus, minus, borrow uint64
	for i := range n[:size] {
		carryA, plus = mulAdd(x, a[i], carryA)
		carryB, minus = mulAdd(y, b[i], carryB)
		n[i], borrow = bits.Sub64(plus, minus, 0)
		carryB += borrow
	}
}

// sum sets the low size limbs of n to x·a + y·b, which must fit them. Both x and
// y are below 2^63, so one carry does for both products.
func (n *nat) sum(size int, x uint64, a *nat, y uint64, b *nat) {
	var carry uint64
	for i := range n[:size] {
		highA, low := mulAdd(x, a[i], carry)
		highB, low := mulAdd(y, b[i], low)
		n[i], carry = low, highA+highB
	}
}
