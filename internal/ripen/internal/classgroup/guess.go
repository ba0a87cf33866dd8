package classgroup

import (
	"math"
	"math/big"
	"math/bits"
)

// Composition spends most of its time on Euclid's quotients, and unlike the
// encoding it need not stop at any one step. So it guesses them in floating
// point, to the nearest integer, which takes a third fewer divisions. A guess is
// used only if whole numbers bear it out, so rounding cannot change a result.

const (
	wideBits = 126
	// fewBits are finished sooner by exact steps.
	fewBits = 52
	// reach is how far the remainders may shrink on the 53 bits of one ratio.
	reach = 0x1p-25
	// Adding rounder and taking it away again rounds to the nearest integer.
	rounder = 0x3p51
)

// wide is a number of two limbs, in two's complement.
type wide struct{ high, low uint64 }

// wide gives 128 bits of n, from the bit numbered shift upwards. n is no longer than a reduced form's a.
func (n *nat) wide(shift uint) wide {
	i, down, up := shift/64, shift%64, 63-shift%64
	return wide{n[i+1]>>down | n[i+2]<<1<<up, n[i]>>down | n[i+1]<<1<<up}
}

func (w wide) float() float64 { return float64(int64(w.high))*0x1p64 + float64(int64(w.low>>1))*2 }

func (w wide) times(n int64) wide {
	high, low := bits.Mul64(w.low, uint64(n))
	return wide{high + w.high*uint64(n) - w.low&uint64(n>>63), low}
}

func (w wide) plus(v wide) wide {
	low, carry := bits.Add64(w.low, v.low, 0)
	high, _ := bits.Add64(w.high, v.high, carry)
	return wide{high, low}
}

// row is a remainder r = u·r0 + v·r1 of the windows r0 and r1.
type row struct {
	r    wide
	u, v int64
}

// combine gives x·a + y·b, or its negative if that makes the remainder positive.
func combine(x int64, a *row, y int64, b *row) row {
	r := a.r.times(x).plus(b.r.times(y))
	sign := int64(r.high) >> 63
	r = wide{r.high ^ uint64(sign), r.low ^ uint64(sign)}.plus(wide{0, uint64(-sign)})
	return row{r, (x*a.u + y*b.u) ^ sign - sign, (x*a.v + y*b.v) ^ sign - sign}
}

// sure tells whether the remainder stays positive, whatever lies below the windows.
func (w *row) sure() bool { return w.r.high > 0 || w.r.low > magnitude(w.u)+magnitude(w.v) }

func magnitude(n int64) uint64 { return uint64(max(n, -n)) }

// guessBatch takes up to 50 bits off the remainders, or no step at all.
func guessBatch(r0, r1, bound wide) batch {
	before, last := row{r0, 1, 0}, row{r1, 0, 1}
	for range 2 {
		first := before.r.float()
		ratio, stop := last.r.float()/first, max(reach, bound.float()/first)
		if !(ratio > stop && ratio < 1) {
			break
		}
		u0, v0, u1, v1 := 1.0, 0.0, 0.0, 1.0
		for left := ratio; math.Abs(left) > stop; left *= ratio {
			exact := 1 / ratio
			q := float64(exact+rounder) - rounder
			ratio = exact - q
			u0, v0, u1, v1 = u1, v1, u0-q*u1, v0-q*v1
		}
		before, last = combine(int64(u0), &before, int64(v0), &last), combine(int64(u1), &before, int64(v1), &last)
	}
	if (before.v > 0) == (last.v > 0) {
		// Rounding up has passed over a step of Euclid's, which lies between the two.
		before = combine(1, &before, -1, &last)
	}
	b := batch{u0: magnitude(before.u), v0: magnitude(before.v), u1: magnitude(last.u), v1: magnitude(last.v)}
	switch {
	case last.u == 0 || b.v0 > b.v1 || !before.sure() || !last.sure():
	case before.u >= 0 && before.v <= 0 && last.u < 0 && last.v > 0:
		b.steps = 2 // only its parity counts
	case before.u <= 0 && before.v >= 0 && last.u > 0 && last.v < 0:
		b.steps = 1
	}
	return b
}

// hurry is run, except that it may end a step or two beside the bound.
func (e *euclid) hurry(modulus, n *big.Int, bound *nat) {
	for e.begin(modulus, n); e.r1.exceeds(bound); {
		size := longerBitLen(&e.r0, &e.r1)
		if size > fewBits {
			shift := uint(max(0, size-wideBits))
			if b := guessBatch(e.r0.wide(shift), e.r1.wide(shift), bound.wide(shift)); b.steps > 0 {
				e.apply(b, (size+63)/64)
				continue
			}
		}
		e.step(size, bound)
	}
}
