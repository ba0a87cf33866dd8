package classgroup

import "math/big"

// digitBits is the width of an exponent's signed digits. For exponents of 264
// bits, a wider table costs more than it saves.
const digitBits = 5

// PowerProduct gives e^m · f^n, for m and n that are not negative. The two
// powers share their squarings, which halves the cost of checking a proof.
func (g *Group) PowerProduct(e *Element, m *big.Int, f *Element, n *big.Int) *Element {
	length := max(m.BitLen(), n.BitLen()) + 1
	digits := [...][]int{signedDigits(m, length), signedDigits(n, length)}
	tables := [...][]Element{g.oddPowers(e), g.oddPowers(f)}
	z, inverse := g.Identity(), new(Element)
	for place := length - 1; place >= 0; place-- {
		g.Square(z, z)
		for i, table := range tables {
			switch digit := digits[i][place]; {
			case digit > 0:
				g.Multiply(z, z, &table[digit/2])
			case digit < 0:
				inverse.set(&table[-digit/2]).b.Neg(&inverse.b)
				g.Multiply(z, z, inverse)
			}
		}
	}
	return z
}

// oddPowers gives e, e³, e⁵ and so on, up to the largest digit.
func (g *Group) oddPowers(e *Element) []Element {
	var square Element
	g.Square(&square, e)
	table := make([]Element, 1<<(digitBits-2))
	table[0].set(e)
	for i := 1; i < len(table); i++ {
		g.Multiply(&table[i], &table[i-1], &square)
	}
	return table
}

// signedDigits writes n in base 2, lowest place first, with digits that are odd
// and small or else zero. Inverses are free here, so negative digits are too.
func signedDigits(n *big.Int, length int) []int {
	digits := make([]int, length)
	var carry uint
	for place := 0; place < length; place++ {
		if n.Bit(place) == carry {
			continue
		}
		window := carry
		for i := range digitBits {
			window += n.Bit(place+i) << i
		}
		carry = window >> (digitBits - 1)
		digits[place] = int(window) - int(carry<<digitBits)
		place += digitBits - 1
	}
	return digits
}
