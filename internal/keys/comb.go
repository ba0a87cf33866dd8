package keys

import "filippo.io/edwards25519"

// scalarBits holds any number below the group's order.
const scalarBits = 253

// digits are a number's bits, the lowest first, with zeros to fill a comb's last row.
type digits [34]byte

// comb multiplies one point with a fraction of the usual doublings (Lim and Lee's
// method, with signed digits). Its time depends on the number, so it is not for secrets.
//
// An odd k of n bits is the sum of ±2^i for every i below n, with a plus where bit i+1
// of k is set, and for the last. Those digits are laid out in a row for each tooth, and
// a table holds the sum for every column there can be. That is k itself and not a
// residue, so the product is also right for a point with a part of small order.
type comb struct {
	teeth, columns int
	point          addend
	// table has the columns that end in a plus. Bit j of the index is the digit in row j.
	table []addend
}

func newComb(point *edwards25519.Point, teeth int) *comb {
	columns, size := (scalarBits+teeth-1)/teeth, 1<<(teeth-1)
	// steps[j] turns row j's minus into a plus.
	steps, tooth, below := make([]edwards25519.Point, teeth-1), *point, edwards25519.NewIdentityPoint()
	for j := range steps {
		below.Add(below, &tooth)
		steps[j] = *tooth.Double(&tooth)
		for range columns - 1 {
			tooth.Double(&tooth)
		}
	}
	points := make([]edwards25519.Point, size, size+1)
	points[0].Subtract(&tooth, below)
	for j := range steps {
		for i := range 1 << j {
			points[1<<j+i].Add(&points[i], &steps[j])
		}
	}
	addends := addendsOf(append(points, *point))
	return &comb{teeth: teeth, columns: columns, point: addends[size], table: addends[:size]}
}

// addColumn adds what is to be doubled column more times.
func (c *comb) addColumn(s *sum, k *digits, column int) {
	if column >= c.columns {
		return
	}
	plus := 0
	for j := range uint(c.teeth) {
		bit := j*uint(c.columns) + uint(column) + 1
		plus |= int(k[bit/8]>>(bit%8)&1) << j
	}
	if column == c.columns-1 {
		plus |= len(c.table)
	}
	// A column that ends in a minus is the negative of the one with every digit turned.
	minus := 1 - plus>>(c.teeth-1)
	s.add(&c.table[(plus^-minus)&(len(c.table)-1)], minus)
	if column == 0 && k[0]&1 == 0 { // the digits were those of k+1
		s.add(&c.point, 1)
	}
}

// sumOfMultiples is the encoding of a times p and b times q.
func sumOfMultiples(a *edwards25519.Scalar, p *comb, b *edwards25519.Scalar, q *comb) [32]byte {
	var aBits, bBits digits
	copy(aBits[:], a.Bytes())
	copy(bBits[:], b.Bytes())
	var s sum
	s.Y.One()
	s.Z.One()
	for column := max(p.columns, q.columns) - 1; column >= 0; column-- {
		s.double()
		p.addColumn(&s, &aBits, column)
		q.addColumn(&s, &bBits, column)
	}
	return s.encoded()
}
