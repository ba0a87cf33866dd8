package classgroup

import (
	"math/big"
	"testing"

	"unseenet-box/internal/vectors"
)

// Whatever is guessed, the remainders and cofactors must be a state of the exact algorithm.
func FuzzHurry(f *testing.F) {
	rng := seeded()
	for size := 8; size <= Bits/2; size += 7 * vectors.Stride() {
		n := number(rng, size)
		f.Add(n.Bytes(), number(rng, 1+rng.IntN(size)).Bytes(), uint16(0))
		f.Add(n.Bytes(), number(rng, size-1).Bytes(), uint16(size/2))
		f.Add(n.Bytes(), new(big.Int).Rsh(n, 1).Bytes(), uint16(0))
		f.Add(n.Bytes(), new(big.Int).Sub(n, big.NewInt(1)).Bytes(), uint16(0))
	}
	f.Fuzz(func(t *testing.T, modulusOctets, octets []byte, boundBits uint16) {
		modulus, n := new(big.Int).SetBytes(modulusOctets), new(big.Int).SetBytes(octets)
		if modulus.Sign() == 0 || modulus.BitLen() > Bits/2 {
			return
		}
		var (
			e              euclid
			bound          nat
			r0, r1, t0, t1 big.Int
		)
		limit := new(big.Int).Lsh(big.NewInt(1), uint(boundBits%(Bits/2)))
		bound.load(limit.Rsh(limit, 1))
		e.hurry(modulus, n.Mod(n, modulus), &bound)
		e.before(&r0, &t0)
		e.last(&r1, &t1)
		spans := new(big.Int).Sub(new(big.Int).Mul(&r0, &t1), new(big.Int).Mul(&r1, &t0))
		if r1.Cmp(limit) > 0 || spans.CmpAbs(modulus) != 0 || (spans.Sign() < 0) != e.odd {
			t.Fatalf("ended at %v and %v, with %v and %v", &r0, &r1, &t0, &t1)
		}
		for r, cofactor := range map[*big.Int]*big.Int{&r0: &t0, &r1: &t1} {
			if rest := new(big.Int).Mul(cofactor, n); rest.Sub(rest, r).Mod(rest, modulus).Sign() != 0 {
				t.Fatalf("%v is not %v times n", r, cofactor)
			}
		}
	})
}
