package classgroup

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"unseenet-box/internal/vectors"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(25, 1)) }

// number has exactly size bits.
func number(rng *rand.Rand, size int) *big.Int {
	n := new(big.Int)
	for i := range size {
		n.SetBit(n, i, rng.UintN(2))
	}
	return n.SetBit(n, size-1, 1)
}

func randomGroup(rng *rand.Rand, size int) *Group {
	for s := big.NewInt(7); ; {
		if p := number(rng, size); p.Or(p, s).ProbablyPrime(0) {
			return New(p.Neg(p))
		}
	}
}

// fullGroup has the first suitable prime above 3·2^1022.
func fullGroup() *Group {
	p := new(big.Int).Lsh(big.NewInt(3), Bits-2)
	return New(p.Neg(p.Add(p, big.NewInt(2087))))
}

// textbook is Dirichlet's composition, with c found from the discriminant.
func textbook(g *Group, e, f *Element) *Element {
	mul := func(x, y *big.Int) *big.Int { return new(big.Int).Mul(x, y) }
	half := func(x, y *big.Int) *big.Int { return new(big.Int).Rsh(new(big.Int).Add(x, y), 1) }
	var d, u, v, x, y big.Int
	d.GCD(&u, &v, &e.a, &f.a)
	d.GCD(&x, &y, &d, half(&e.b, &f.b))
	b := new(big.Int).Add(mul(&u, mul(&e.a, &f.b)), mul(&v, mul(&f.a, &e.b)))
	b.Add(mul(b, &x), mul(&y, half(mul(&e.b, &f.b), &g.discriminant))).Quo(b, &d)
	a := new(big.Int).Quo(mul(&e.a, &f.a), mul(&d, &d))
	return g.element(a, b.Mod(b, new(big.Int).Lsh(a, 1)))
}

func inverse(g *Group, e *Element) *Element { return g.element(&e.a, new(big.Int).Neg(&e.b)) }

func large(g *Group) *Element {
	e := g.Generator()
	for range 20 {
		g.Square(e, e)
	}
	return e
}

func check(t *testing.T, g *Group, got, want *Element) {
	t.Helper()
	reduced := got.a.Sign() > 0 && got.a.Cmp(&got.c) <= 0 && (got.b.CmpAbs(&got.a) < 0 || got.b.Cmp(&got.a) == 0)
	if !reduced || !got.Equal(want) || got.c.Cmp(&want.c) != 0 {
		t.Fatalf("discriminant %v:\n got (%v, %v, %v)\nwant (%v, %v, %v)",
			&g.discriminant, &got.a, &got.b, &got.c, &want.a, &want.b, &want.c)
	}
}

// Small groups reach what is rare in large ones: shared factors, equal and
// opposite operands, the identity.
func TestCompositionAgreesWithTextbook(t *testing.T) {
	rng := seeded()
	groups := []*Group{fullGroup()}
	for _, size := range []int{3, 5, 8, 12, 20, 40, 63, 64, 126, 127, 128, 129, 130, 257} {
		groups = append(groups, randomGroup(rng, size))
	}
	for _, g := range groups {
		pool := []*Element{g.Identity(), g.Generator()}
		for a := range int64(40) {
			for b := range a {
				if e := g.element(big.NewInt(a), big.NewInt(b)); e != nil {
					pool = append(pool, e)
				}
			}
		}
		for range vectors.Rounds(600) {
			e, f := pool[len(pool)-1-rng.IntN(min(len(pool), 3))], pool[rng.IntN(len(pool))]
			square, product, z := new(Element).set(e), new(Element).set(e), new(Element)
			g.Square(square, square)
			check(t, g, square, textbook(g, e, e))
			g.Multiply(z, e, e)
			check(t, g, z, square)
			g.Multiply(product, product, f)
			check(t, g, product, textbook(g, e, f))
			g.Multiply(z.set(e), f, z)
			check(t, g, z, product)
			g.Multiply(z, e, inverse(g, e))
			check(t, g, z, g.Identity())
			pool = append(pool, inverse(g, square), product)
		}
	}
}

func TestPowerProductAgreesWithTextbook(t *testing.T) {
	rng := seeded()
	g := randomGroup(rng, 96)
	e, f := large(g), g.Generator()
	allOnes := new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 264), big.NewInt(1))
	exponents := []*big.Int{new(big.Int), allOnes, number(rng, 264), number(rng, 263)}
	for size := range 8 {
		exponents = append(exponents, number(rng, size+1))
	}
	power := func(base *Element, n *big.Int) *Element {
		z := g.Identity()
		for i := n.BitLen() - 1; i >= 0; i-- {
			if z = textbook(g, z, z); n.Bit(i) == 1 {
				z = textbook(g, z, base)
			}
		}
		return z
	}
	var ofE, ofF []*Element
	for _, n := range exponents {
		ofE, ofF = append(ofE, power(e, n)), append(ofF, power(f, n))
	}
	for pair := 0; pair < len(ofE)*len(ofF); pair += vectors.Stride() {
		m, n := pair/len(ofF), pair%len(ofF)
		check(t, g, g.PowerProduct(e, exponents[m], f, exponents[n]), textbook(g, ofE[m], ofF[n]))
	}
}

func TestEncodingRoundTrips(t *testing.T) {
	g := fullGroup()
	for e, i := g.Identity(), 0; i < vectors.Rounds(1500); i++ {
		for _, want := range []*Element{e, inverse(g, e)} {
			got, ok := g.Decode(Encode(want))
			if !ok {
				t.Fatalf("step %d: %x is refused", i, Encode(want))
			}
			check(t, g, got, want)
		}
		if g.Square(e, e); i%2 == 0 {
			g.Multiply(e, e, g.Generator())
		}
	}
}

func FuzzDecode(f *testing.F) {
	g := fullGroup()
	for e, i := g.Generator(), 0; i < 12; i++ {
		data := Encode(e)
		f.Add(data[:])
		g.Square(e, e)
	}
	f.Fuzz(func(t *testing.T, octets []byte) {
		var data [Size]byte
		copy(data[:], octets)
		e, ok := g.Decode(data)
		if !ok {
			return
		}
		again, ok := g.Decode(Encode(e))
		if !ok || !Plausible(data) {
			t.Fatal("what was read is not plausible, or not read again")
		}
		g.Multiply(again, again, e)
		check(t, g, again, textbook(g, e, e))
	})
}

// FuzzEuclid holds a run to the exact algorithm: it ends on the first remainder
// within the bound, or on the one after.
func FuzzEuclid(f *testing.F) {
	rng := seeded()
	for range vectors.Rounds(100) {
		size := 1 + rng.IntN(520)
		f.Add(number(rng, size).Bytes(), number(rng, 1+rng.IntN(520)).Bytes(), number(rng, 1+size/2).Bytes())
		f.Add(number(rng, size).Bytes(), number(rng, size).Bytes(), []byte{})
	}
	f.Fuzz(func(t *testing.T, x, y, z []byte) {
		read := func(octets []byte) *big.Int { return new(big.Int).SetBytes(octets[:min(len(octets), 65)]) }
		modulus, n, limit := read(x), read(y), read(z)
		var (
			e           euclid
			bound       nat
			r, cofactor big.Int
		)
		bound.load(limit)
		e.run(modulus, n, &bound)
		e.last(&r, &cofactor)

		var ends [][2]*big.Int
		before, last := [2]*big.Int{modulus, new(big.Int)}, [2]*big.Int{n, big.NewInt(1)}
		for len(ends) < 2 {
			if last[0].Cmp(limit) <= 0 || len(ends) > 0 {
				ends = append(ends, last)
			}
			if last[0].Sign() == 0 {
				break
			}
			q, rest := new(big.Int).QuoRem(before[0], last[0], new(big.Int))
			before, last = last, [2]*big.Int{rest, q.Sub(before[1], q.Mul(q, last[1]))}
		}
		if !slices.ContainsFunc(ends, func(end [2]*big.Int) bool { return end[0].Cmp(&r) == 0 && end[1].Cmp(&cofactor) == 0 }) {
			t.Errorf("ended at %v with %v, want one of %v", &r, &cofactor, ends)
		}
	})
}

func BenchmarkCompose(b *testing.B) {
	g := fullGroup()
	e, f := large(g), large(g)
	for _, op := range []struct {
		name string
		step func()
	}{
		{"square", func() { g.Square(e, e) }},
		{"multiply", func() { g.Multiply(e, e, f) }},
		{"textbook", func() { e = textbook(g, e, f) }},
	} {
		b.Run(op.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				op.step()
			}
		})
	}
}
