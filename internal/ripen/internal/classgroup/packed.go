package classgroup

// Packed is an element at rest, in little memory: a and |b| in big-endian
// order, then b's sign. Unlike Encode, packing costs next to nothing.
type Packed [2*aOctets + 1]byte

// Pack writes e.
func Pack(e *Element) (p Packed) {
	e.a.FillBytes(p[:aOctets])
	e.b.FillBytes(p[aOctets : 2*aOctets])
	if e.b.Sign() < 0 {
		p[2*aOctets] = 1
	}
	return p
}

// Unpack sets z to what Pack wrote. If that is no element of g, z is spoilt and the result false.
func (g *Group) Unpack(z *Element, p *Packed) bool {
	z.a.SetBytes(p[:aOctets])
	if z.b.SetBytes(p[aOctets : 2*aOctets]); p[2*aOctets] != 0 {
		z.b.Neg(&z.b)
	}
	return z.a.Sign() > 0 && g.complete(z)
}

// Invert sets z to its inverse.
func (g *Group) Invert(z *Element) {
	z.b.Neg(&z.b)
	g.reduce(z)
}

// Product is a running product, which spends nothing on the identity that it starts as.
type Product struct {
	value Element
	begun bool
}

// Reset makes p the identity, and keeps its memory.
func (p *Product) Reset() { p.begun = false }

// Times multiplies p by e.
func (g *Group) Times(p *Product, e *Element) {
	if p.begun {
		g.Multiply(&p.value, &p.value, e)
	} else {
		p.value.set(e)
		p.begun = true
	}
}

// TimesPowers multiplies z by the first of the products, the square of the second,
// the cube of the third and so on, in two multiplications for each.
func (g *Group) TimesPowers(z *Element, products []Product) {
	var tail Product
	for i := len(products) - 1; i >= 0; i-- {
		if products[i].begun {
			g.Times(&tail, &products[i].value)
		}
		if tail.begun {
			g.Multiply(z, z, &tail.value)
		}
	}
}

// complete gives e the c that goes with its a and b, if there is one, and reduces it.
func (g *Group) complete(e *Element) bool {
	g.sum.Sub(g.sum.Mul(&e.b, &e.b), &g.discriminant)
	if e.c.QuoRem(&g.sum, g.product.Lsh(&e.a, 2), &g.rest); g.rest.Sign() != 0 {
		return false
	}
	g.reduce(e)
	return true
}
