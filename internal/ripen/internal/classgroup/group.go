// Package classgroup computes in the class group of an imaginary quadratic
// field, and reads and writes its elements in chiavdf's compressed format, which
// UN-RFC 0025 section 3.1 makes normative. Nothing here is secret, and nothing
// runs in constant time.
package classgroup

import "math/big"

// Bits is the size of every discriminant.
const Bits = 1024

// Element is a class, held as its one reduced form ax² + bxy + cy². It must come
// from a Group, and be used only with that group.
type Element struct{ a, b, c big.Int }

// Equal reports whether e and f are the same class.
func (e *Element) Equal(f *Element) bool { return e.a.Cmp(&f.a) == 0 && e.b.Cmp(&f.b) == 0 }

func (e *Element) set(f *Element) *Element {
	e.a.Set(&f.a)
	e.b.Set(&f.b)
	e.c.Set(&f.c)
	return e
}

// Group is a class group and the working space for it, so that a long run of
// squarings allocates nothing. It serves one goroutine at a time.
type Group struct {
	discriminant big.Int
	euclid       euclid
	work         composition
	squaring     squaring
	quotient     big.Int
	rest         big.Int
	product      big.Int
	sum          big.Int
}

// New makes the group of a discriminant -p, where p is a prime of at most Bits
// bits that is 7 modulo 8.
func New(discriminant *big.Int) *Group {
	g := new(Group)
	g.discriminant.Set(discriminant)
	return g
}

// Identity is the form (1, 1, c).
func (g *Group) Identity() *Element { return g.element(big.NewInt(1), big.NewInt(1)) }

// Generator is the form (2, 1, c), at which every chain starts.
func (g *Group) Generator() *Element { return g.element(big.NewInt(2), big.NewInt(1)) }

// element gives the class of the form (a, b, c) for a > 0, or nil if no whole c
// gives it the group's discriminant.
func (g *Group) element(a, b *big.Int) *Element {
	e := new(Element)
	e.a.Set(a)
	e.b.Set(b)
	if !g.complete(e) {
		return nil
	}
	return e
}

// reduce brings e to the equivalent form with -a < b <= a <= c, and b >= 0 if a = c.
func (g *Group) reduce(e *Element) {
	for {
		if order := e.b.CmpAbs(&e.a); order > 0 || order == 0 && e.b.Sign() < 0 {
			// Substitute x+qy for x, with q = floor((a-b) / 2a).
			q := &g.quotient
			q.DivMod(g.sum.Sub(&e.a, &e.b), g.product.Lsh(&e.a, 1), &g.rest)
			e.b.Add(&e.b, g.product.Mul(q, &e.a))
			e.c.Add(&e.c, g.sum.Mul(q, &e.b))
			e.b.Add(&e.b, &g.product)
		}
		if order := e.a.Cmp(&e.c); order < 0 || order == 0 && e.b.Sign() >= 0 {
			return
		}
		e.a, e.c = e.c, e.a
		e.b.Neg(&e.b)
	}
}
