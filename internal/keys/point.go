package keys

import (
	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"
)

// sum is a point in extended coordinates: x = X/Z, y = Y/Z and xy = T/Z. The library keeps its
// form for points in tables to itself, and adding without it takes a third longer. The
// formulas are those of RFC 8032 section 5.1.4, and hold for every point of the curve.
type sum struct{ X, Y, Z, T field.Element }

// addend is a point that is ready to be added.
type addend struct{ yPlusX, yMinusX, xy2d field.Element }

// addendsOf shares one inversion among all the points (Montgomery's trick).
func addendsOf(points []edwards25519.Point) []addend {
	const twiceD = "\x59\xf1\xb2\x26\x94\x9b\xd6\xeb\x56\xb1\x83\x82\x9a\x14\xe0\x00" +
		"\x30\xd1\xf3\xee\xf2\x80\x8e\x19\xe7\xfc\xdf\x56\xdc\xd9\x06\x24"
	d2, _ := new(field.Element).SetBytes([]byte(twiceD))
	before, product := make([]field.Element, len(points)), new(field.Element).One()
	for i := range points {
		_, _, z, _ := points[i].ExtendedCoordinates()
		before[i] = *product
		product.Multiply(product, z)
	}
	addends, rest := make([]addend, len(points)), product.Invert(product)
	for i := len(points) - 1; i >= 0; i-- {
		x, y, z, _ := points[i].ExtendedCoordinates()
		overZ := before[i].Multiply(&before[i], rest)
		rest.Multiply(rest, z)
		a := &addends[i]
		a.yPlusX.Add(y.Multiply(y, overZ), x.Multiply(x, overZ))
		a.yMinusX.Subtract(y, x)
		a.xy2d.Multiply(x.Multiply(x, y), d2)
	}
	return addends
}

// add adds q, or subtracts it if minus is 1.
func (s *sum) add(q *addend, minus int) {
	var a, b, c, d, e, f, g, h field.Element
	factors := [2]*field.Element{&q.yMinusX, &q.yPlusX}
	a.Multiply(a.Subtract(&s.Y, &s.X), factors[minus])
	b.Multiply(b.Add(&s.Y, &s.X), factors[1-minus])
	c.Multiply(&s.T, &q.xy2d)
	d.Add(&s.Z, &s.Z)
	results := [2]*field.Element{&f, &g}
	results[minus].Subtract(&d, &c)
	results[1-minus].Add(&d, &c)
	s.set(e.Subtract(&b, &a), &f, &g, h.Add(&b, &a))
}

func (s *sum) double() {
	var a, b, c, e, f, g, h field.Element
	h.Add(a.Square(&s.X), b.Square(&s.Y))
	g.Subtract(&a, &b)
	e.Subtract(&h, e.Square(e.Add(&s.X, &s.Y)))
	f.Add(c.Add(c.Square(&s.Z), &c), &g)
	s.set(&e, &f, &g, &h)
}

func (s *sum) set(e, f, g, h *field.Element) {
	s.X.Multiply(e, f)
	s.Y.Multiply(g, h)
	s.T.Multiply(e, h)
	s.Z.Multiply(f, g)
}

// encoded follows RFC 8032 section 5.1.2.
func (s *sum) encoded() [32]byte {
	overZ := new(field.Element).Invert(&s.Z)
	out := [32]byte(new(field.Element).Multiply(&s.Y, overZ).Bytes())
	out[31] |= byte(new(field.Element).Multiply(&s.X, overZ).IsNegative() << 7)
	return out
}
