package classgroup

import (
	"math"
	"math/big"
)

// The square of the form (a, b, c) is the form r² - y·q on the plane lattice
//
//	b·r + c·y + a·q = 0.
//
// That is composition's lattice (see there), but its basis is found at once, with no
// inverse and no long division: the Jacobi-Perron algorithm, Euclid's for three numbers,
// brings (b, c, a) to (0, 0, ±1), and the first two rows of its matrix span the plane.
//
// Quotients are guessed in floating point, a round of them at a time. Any whole quotients
// give a matrix of determinant 1, and the numbers are kept exactly, so a bad guess
// can cost time but cannot change a result.
type squaring struct {
	values, v, w triple
	// A form of full size takes about 17 rounds.
	rounds [24]matrix
}

// Square sets z to e², and z may be e.
func (g *Group) Square(z, e *Element) {
	s := &g.squaring
	if !s.findBasis(e) {
		g.Multiply(z, e, e) // e is lopsided, as the first powers of the generator are
		return
	}
	s.shorten()
	v, w := &g.work.last, &g.work.before
	for column, numbers := range [...][2]*big.Int{{&v.r, &w.r}, {&v.y, &w.y}, {&v.q, &w.q}} {
		s.v.store(numbers[0], column)
		s.w.store(numbers[1], column)
	}
	v.q.Neg(&v.q)
	w.q.Neg(&w.q)
	g.dot(&z.a, &v.r, &v.r, &v.y, &v.q)
	g.dot(&z.c, &w.r, &w.r, &w.y, &w.q)
	g.dot(&z.b, &v.y, &w.q, &w.y, &v.q)
	z.b.Add(&z.b, g.sum.Lsh(g.sum.Mul(&v.r, &w.r), 1))
	g.reduce(z)
}

// findBasis sets v and w so that v × w = (b, c, a). The other way round they would give the inverse class.
func (s *squaring) findBasis(e *Element) bool {
	s.values = s.values.load([3]*big.Int{&e.b, &e.c, &e.a})
	count := 0
	for ; len(s.values) > 1 || s.values[0][0] != 0 || s.values[0][1] != 0; count++ {
		if count == len(s.rounds) || !s.rounds[count].guess(s.values.leading(max(0, len(s.values)-3))) {
			return false
		}
		s.values = s.values.times(&s.rounds[count])
	}
	// The discriminant is prime, so what is left is 1 or -1. Multiplied from the last round back, the third row is never needed.
	s.v, s.w = append(s.v[:0], [3]int32{0, -s.values[0][2], 0}), append(s.w[:0], [3]int32{1, 0, 0})
	for i := count - 1; i >= 0; i-- {
		s.rounds[i].transpose()
		s.v, s.w = s.v.times(&s.rounds[i]), s.w.times(&s.rounds[i])
	}
	return true
}

// nearest gives the whole number next to x, twice.
func nearest(x float64) (float64, int64) {
	shifted := x + rounder
	return shifted - rounder, int64(int32(math.Float64bits(shifted)))
}

// guess sets m to the steps that take 32 bits off x, y and z, and tells whether it is small enough.
// Each step divides by at most half of the last divisor, which keeps the entries below 2^61 on the way.
func (m *matrix) guess(x, y, z float64) bool {
	var x0, x1, x2, y0, y1, y2, z0, z1, z2 int64 = 1, 0, 0, 0, 1, 0, 0, 0, 1
	for stop := (x*x + y*y + z*z) * 0x1p-64; x*x > stop || x == 0 && y != 0; {
		var inverse float64
		if x != 0 {
			inverse = 1 / x
		}
		ofY, p := nearest(y * inverse)
		ofZ, q := nearest(z * inverse)
		x, y, z = y-ofY*x, z-ofZ*x, x
		x0, y0, z0 = y0-p*x0, z0-q*x0, x0
		x1, y1, z1 = y1-p*x1, z1-q*x1, x1
		x2, y2, z2 = y2-p*x2, z2-q*x2, x2
	}
	m[0][0], m[0][1], m[0][2] = x0, x1, x2
	m[1][0], m[1][1], m[1][2] = y0, y1, y2
	m[2][0], m[2][1], m[2][2] = z0, z1, z2
	return (excess(x0) | excess(x1) | excess(x2) | excess(y0) | excess(y1) | excess(y2) | excess(z0) | excess(z1) | excess(z2)) == 0
}

// excess is 0 for what may be an entry of a matrix.
func excess(n int64) int64 { return (n + 1<<entryBits) >> (entryBits + 1) }

// point is a vector, roughly.
type point struct{ r, y, q float64 }

// value is that of the square's form.
func (p point) value() float64 { return p.r*p.r - p.y*p.q }

// shorten is Gauss's reduction, done on the basis, which is cheaper than on the form. v and w come
// some 50 bits too long. What rounding leaves undone is left to reduce.
func (s *squaring) shorten() {
	for rounds, done := 0, false; rounds < 4 && !done; rounds++ {
		var v, w point
		from := max(0, len(s.v)-3, len(s.w)-3)
		v.r, v.y, v.q = s.v.leading(from)
		w.r, w.y, w.q = s.w.leading(from)
		var a, b, c, d int64 = 1, 0, 0, 1
		for last, stop := w.value(), (v.value()+w.value())*reach*reach; last > stop && !done; {
			f, n := nearest((v.r*w.r - (v.y*w.q+w.y*v.q)/2) / last)
			v, w = w, point{f*w.r - v.r, f*w.y - v.y, f*w.q - v.q}
			if a, b, c, d = c, d, n*c-a, n*d-b; excess(c)|excess(d) != 0 {
				return
			}
			next := w.value()
			last, done = next, next >= last
		}
		s.v, s.w = mix(s.v, s.w, a, b, c, d)
	}
}
