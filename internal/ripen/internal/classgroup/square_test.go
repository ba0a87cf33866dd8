package classgroup

import (
	"math/big"
	"testing"

	"unseenet-box/internal/vectors"
)

// A stranger's proof may be any form, however lopsided or near to a fraction of small terms.
func FuzzSquare(f *testing.F) {
	rng := seeded()
	for size := 2; size <= Bits/2; size += 5 * vectors.Stride() {
		a := number(rng, size)
		for _, c := range []*big.Int{a, number(rng, size), number(rng, min(size+rng.IntN(48), Bits/2)), number(rng, Bits-2-size)} {
			near := new(big.Int).Quo(a, big.NewInt(1+rng.Int64N(1<<rng.IntN(40))))
			for _, b := range []*big.Int{number(rng, size-1), number(rng, 1+rng.IntN(size)), near} {
				f.Add(a.Bytes(), b.Bytes(), c.Bytes(), rng.IntN(2) == 0)
			}
		}
		power := new(big.Int).Lsh(big.NewInt(1), uint(size-1))
		f.Add(power.Bytes(), number(rng, size-1).Bytes(), number(rng, size).Bytes(), true)
	}
	f.Fuzz(func(t *testing.T, x, y, z []byte, negative bool) {
		a, b, c := new(big.Int).SetBytes(x), new(big.Int).SetBytes(y), new(big.Int).SetBytes(z)
		if b.SetBit(b, 0, 1); negative {
			b.Neg(b)
		}
		var d, common big.Int
		d.Sub(new(big.Int).Mul(b, b), d.Lsh(d.Mul(a, c), 2))
		if d.Sign() >= 0 || d.BitLen() > Bits || common.GCD(nil, nil, common.GCD(nil, nil, a, b), c).BitLen() > 1 {
			return
		}
		g := New(&d)
		e, square := g.element(a, b), new(Element)
		g.Square(square, e)
		check(t, g, square, textbook(g, e, e))
	})
}

// The slow way gives the same squares, so only a count shows that the quick one is taken.
func TestNearlyEverySquareIsFoundTheQuickWay(t *testing.T) {
	g := fullGroup()
	slow, squares := 0, vectors.Rounds(2000)
	for e, i := large(g), 0; i < squares; i++ {
		if !g.squaring.findBasis(e) {
			slow++
		}
		g.Square(e, e)
	}
	if slow > 4 {
		t.Errorf("%d of %d took the slow way", slow, squares)
	}
}
