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
	point          edwards25519.Point
	teeth, columns int
	// sums has the columns that end in a plus. Bit j of the index is the digit in row j.
	sums []edwards25519.Point
}

func newComb(point *edwards25519.Point, teeth int) *comb {
	c := &comb{point: *point, teeth: teeth, columns: (scalarBits + teeth - 1) / teeth, sums: make([]edwards25519.Point, 1<<(teeth-1))}
	// steps[j] turns row j's minus into a plus.
	steps, tooth, below := make([]edwards25519.Point, teeth-1), *point, edwards25519.NewIdentityPoint()
	for j := range steps {
		below.Add(below, &tooth)
		steps[j] = *tooth.Double(&tooth)
		for range c.columns - 1 {
			tooth.Double(&tooth)
		}
	}
	c.sums[0].Subtract(&tooth, below)
	for j := range steps {
		for i := range 1 << j {
			c.sums[1<<j+i].Add(&c.sums[i], &steps[j])
		}
	}
	return c
}

// addColumn adds to sum what is to be doubled column more times.
func (c *comb) addColumn(sum *edwards25519.Point, k *digits, column int) {
	if column >= c.columns {
		return
	}
	plus := 0
	for j := range uint(c.teeth) {
		bit := j*uint(c.columns) + uint(column) + 1
		plus |= int(k[bit/8]>>(bit%8)&1) << j
	}
	if column == c.columns-1 {
		plus |= len(c.sums)
	}
	if plus >= len(c.sums) {
		sum.Add(sum, &c.sums[plus-len(c.sums)])
	} else {
		sum.Subtract(sum, &c.sums[len(c.sums)-1-plus])
	}
	if column == 0 && k[0]&1 == 0 { // the digits were those of k+1
		sum.Subtract(sum, &c.point)
	}
}

// sumOfMultiples is a times p and b times q.
func sumOfMultiples(a *edwards25519.Scalar, p *comb, b *edwards25519.Scalar, q *comb) *edwards25519.Point {
	var aBits, bBits digits
	copy(aBits[:], a.Bytes())
	copy(bBits[:], b.Bytes())
	sum := edwards25519.NewIdentityPoint()
	for column := max(p.columns, q.columns) - 1; column >= 0; column-- {
		sum.Double(sum)
		p.addColumn(sum, &aBits, column)
		q.addColumn(sum, &bBits, column)
	}
	return sum
}
