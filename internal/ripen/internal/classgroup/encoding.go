package classgroup

import (
	"math/big"
	"slices"
)

// A form is written without c, and with a number t of half the size in place of
// b (Bleichenbacher's compression). Euclid's algorithm on a and |b|, stopped at
// sqrt(a), gives t with t·|b| ≡ r modulo a. Since b² is the discriminant modulo
// a, the reader gets r back as the root of t²·D. With g = gcd(a, t), and n one
// less than the octets of g, the little-endian fields are:
//
//	octets  1      1  64-n  32-n   n+1  n+1
//	field   flags  n  a/g   |t|/g  g    |b| / (a/g), or 0 if g is 1
const (
	// Size is the length of an encoded element.
	Size = 100
	// GeneratorFlag as the first octet stands for the generator.
	GeneratorFlag = 1 << 3

	identityFlag  = 1 << 2
	negativeTFlag = 1 << 1
	negativeBFlag = 1 << 0

	aOctets, tOctets = Bits / 16, Bits / 32
)

type compressed struct{ a, t, g, high big.Int }

// fields pairs c's numbers with their octets in data, whose n is below tOctets.
func (c *compressed) fields(data *[Size]byte) (numbers [4]*big.Int, octets [4][]byte) {
	n, rest := int(data[1]), data[2:]
	for i, size := range [...]int{aOctets - n, tOctets - n, n + 1, n + 1} {
		octets[i], rest = rest[:size], rest[size:]
	}
	return [...]*big.Int{&c.a, &c.t, &c.g, &c.high}, octets
}

// Encode writes e.
func Encode(e *Element) [Size]byte { return encode(&e.a, &e.b) }

// encode writes any form, reduced or not. Like chiavdf, it leaves zeros from the
// first number that does not fit its field.
func encode(a, b *big.Int) (data [Size]byte) {
	if b.IsInt64() && b.Int64() == 1 && a.IsInt64() {
		switch a.Int64() {
		case 1:
			return [Size]byte{identityFlag}
		case 2:
			return [Size]byte{GeneratorFlag}
		}
	}
	var (
		c     compressed
		steps euclid
		root  nat
	)
	root.load(new(big.Int).Sqrt(a))
	steps.run(a, b, &root)
	steps.last(new(big.Int), &c.t)
	c.g.GCD(nil, nil, a, &c.t)
	c.a.Quo(a, &c.g)
	c.t.Quo(&c.t, &c.g)
	if c.g.BitLen() > 1 {
		c.high.Quo(b, &c.a)
	}

	if b.Sign() < 0 {
		data[0] |= negativeBFlag
	}
	if c.t.Sign() < 0 {
		data[0] |= negativeTFlag
	}
	if data[1] = byte((c.g.BitLen() - 1) / 8); data[1] >= tOctets {
		return data
	}
	numbers, octets := c.fields(&data)
	for i, number := range numbers {
		if number.BitLen() > 8*len(octets[i]) {
			break
		}
		slices.Reverse(number.FillBytes(octets[i]))
	}
	return data
}

// read takes data apart, and checks what can be checked without a discriminant.
func (c *compressed) read(data [Size]byte) bool {
	if data[0]&^(negativeBFlag|negativeTFlag) != 0 || data[1] >= tOctets {
		return false
	}
	numbers, octets := c.fields(&data)
	for i, number := range numbers {
		slices.Reverse(octets[i])
		number.SetBytes(octets[i])
	}
	if data[0]&negativeTFlag != 0 {
		c.t.Neg(&c.t)
	}
	return c.a.Sign() != 0 && c.t.Sign() != 0 &&
		c.g.BitLen() > 8*int(data[1]) &&
		(c.g.BitLen() > 1 || c.high.Sign() == 0) &&
		new(big.Int).GCD(nil, nil, &c.a, &c.t).BitLen() == 1
}

// Plausible is false for octets that no group would decode.
func Plausible(data [Size]byte) bool {
	return data[0]&(GeneratorFlag|identityFlag) != 0 || new(compressed).read(data)
}

// Decode reads an element of g. It takes the loose spellings that chiavdf takes,
// because chains that use them are valid on the network: anything may follow the
// flag of the generator or the identity, and the form need not be reduced, so
// that |b| may exceed a, or a exceed c.
func (g *Group) Decode(data [Size]byte) (e *Element, ok bool) {
	var c compressed
	switch {
	case data[0]&GeneratorFlag != 0:
		return g.Generator(), true
	case data[0]&identityFlag != 0:
		return g.Identity(), true
	case !c.read(data):
		return nil, false
	}
	var square, r, a, b big.Int
	square.Mul(&c.t, &c.t).Mul(&square, &g.discriminant).Mod(&square, &c.a)
	if r.Sqrt(&square); b.Mul(&r, &r).Cmp(&square) != 0 {
		return nil, false
	}
	b.Mul(&r, new(big.Int).ModInverse(&c.t, &c.a)).Mod(&b, &c.a)
	b.Add(&b, c.high.Mul(&c.high, &c.a))
	if data[0]&negativeBFlag != 0 {
		b.Neg(&b)
	}
	a.Mul(&c.a, &c.g)
	if e = g.element(&a, &b); e == nil || encode(&a, &b) != data {
		return nil, false
	}
	return e, true
}
