package classgroup

import "math/big"

// Composition follows Shanks's NUCOMP. Take s = (b1+b2)/2 and
// m = (b1-b2)/2, and move any factor common to a1, a2 and s into c2. There is
// then a k with a2·k ≡ m and s·k ≡ -c2 modulo a1, and with r = a1·x + k·y the
// product of the two forms is
//
//	r·p + y·q,  where p = (a2·r - m·y)/a1 and q = (s·r + c2·y)/a1.
//
// Euclid's algorithm on a1 and k, stopped half way, gives two vectors at which
// r, y, p and q are all small. With those as its basis the product is nearly
// reduced, and the product's double-length coefficients are never formed.
type composition struct {
	a1, a2, c2, s, m, k big.Int
	common, factor      big.Int
	all, forS           big.Int
	last, before        vector
	// crossR and crossY are the parts of the product's b that come from r·p and from y·q.
	crossR, crossY big.Int
}

type vector struct{ r, y, p, q big.Int }

// Multiply sets z to e·f, and z may be either.
func (g *Group) Multiply(z, e, f *Element) {
	w := &g.work
	w.s.Rsh(w.s.Add(&e.b, &f.b), 1)
	w.m.Sub(&e.b, &w.s)
	w.a1.Set(&e.a)
	w.a2.Set(&f.a)
	w.c2.Set(&f.c)

	g.gcd(&w.common, &w.factor, &w.a2, &w.a1)
	g.product.Mul(&w.factor, &w.m)
	if w.common.BitLen() > 1 {
		// a1 and a2 share a factor, so k must answer to s as well.
		g.gcd(&w.all, &w.forS, &w.s, &w.common)
		w.factor.QuoRem(g.sum.Sub(&w.all, g.sum.Mul(&w.forS, &w.s)), &w.common, &g.rest)
		g.product.Sub(g.sum.Mul(&w.factor, &g.product), g.rest.Mul(&w.forS, &f.c))
		if w.all.BitLen() > 1 {
			w.a1.QuoRem(&e.a, &w.all, &g.rest)
			w.a2.QuoRem(&f.a, &w.all, &g.rest)
			w.c2.Mul(&f.c, &w.all)
		}
	}
	g.mod(&w.k, &g.product, &w.a1)

	g.shorten(&w.a1, &w.a2)
	g.linear(&w.last.p, &w.before.p, &w.a2, w.m.Neg(&w.m), &w.a1)
	g.linear(&w.last.q, &w.before.q, &w.s, &w.c2, &w.a1)
	g.dot(&w.crossR, &w.last.r, &w.before.p, &w.before.r, &w.last.p)
	g.assemble(z)
}

// gcd sets d to the greatest common divisor of n and modulus, and u so that u·n ≡ d.
func (g *Group) gcd(d, u, n, modulus *big.Int) {
	g.mod(u, n, modulus)
	g.euclid.hurry(modulus, u, new(nat))
	g.euclid.before(d, u)
}

func (g *Group) mod(z, n, modulus *big.Int) {
	if g.quotient.QuoRem(n, modulus, z); z.Sign() < 0 {
		z.Add(z, modulus)
	}
}

// shorten finds r and y of the new basis. The form is smallest where r is near
// sqrt(a1/a2) times the fourth root of the discriminant.
func (g *Group) shorten(a1, a2 *big.Int) {
	w := &g.work
	bit := max(0, (g.discriminant.BitLen()/2+a1.BitLen()-a2.BitLen()-1)/2)
	var bound nat
	bound[bit/64] = 1 << (bit % 64)
	g.euclid.hurry(a1, &w.k, &bound)
	g.euclid.last(&w.last.r, &w.last.y)
	g.euclid.before(&w.before.r, &w.before.y)
}

// linear gives (forR·r + forY·y)/a1 at both vectors. The basis has determinant
// ±1, so the second value follows from the first by a shorter division,
// and crossY by an addition. So q is to be found last.
func (g *Group) linear(atLast, atBefore, forR, forY, a1 *big.Int) {
	last, before := &g.work.last, &g.work.before
	atLast.QuoRem(g.dot(&g.sum, forR, &last.r, forY, &last.y), a1, &g.rest)
	cross := g.work.crossY.Mul(atLast, &before.y)
	if g.euclid.odd {
		g.sum.Sub(cross, forR)
	} else {
		g.sum.Add(cross, forR)
	}
	cross.Add(cross, &g.sum)
	atBefore.QuoRem(&g.sum, &last.y, &g.rest)
}

// assemble sets z to the form r·p + y·q in the new basis, reduced.
func (g *Group) assemble(z *Element) {
	last, before := &g.work.last, &g.work.before
	g.dot(&z.a, &last.r, &last.p, &last.y, &last.q)
	g.dot(&z.c, &before.r, &before.p, &before.y, &before.q)
	z.b.Add(&g.work.crossR, &g.work.crossY)
	if !g.euclid.odd {
		z.b.Neg(&z.b) // a basis of determinant -1 would give the inverse class
	}
	g.reduce(z)
}

// dot sets z to a·b + c·d.
func (g *Group) dot(z, a, b, c, d *big.Int) *big.Int {
	return z.Add(z.Mul(a, b), g.product.Mul(c, d))
}
