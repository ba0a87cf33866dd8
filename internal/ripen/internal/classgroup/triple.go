package classgroup

import (
	"math/big"
	"math/bits"
)

// triple is three whole numbers side by side, in signed digits of 32 bits, least significant
// first. Such digits need neither signs of their own nor a multiplication wider than 64 bits.
type triple [][3]int32

// matrix has entries of less than entryBits bits, so that a row times a triple's digits fits an int64.
type matrix [3][3]int64

const (
	entryBits     = 30
	digitsPerWord = bits.UintSize / 32
)

// split gives the lowest digit of n, and what is carried.
func split(n int64) (digit int32, carry int64) { return int32(n), (n + 1<<31) >> 32 }

func (t triple) trimmed() triple {
	size := len(t)
	for size > 0 && t[size-1][0]|t[size-1][1]|t[size-1][2] == 0 {
		size--
	}
	return t[:size]
}

// load gives the numbers as a triple, in t's memory.
func (t triple) load(numbers [3]*big.Int) triple {
	size := max(len(numbers[0].Bits()), len(numbers[1].Bits()), len(numbers[2].Bits()))
	t = append(t[:0], make(triple, digitsPerWord*size+1)...)
	for column, n := range numbers {
		sign, carry, i := int64(n.Sign()), int64(0), 0
		for _, word := range n.Bits() {
			for part := range digitsPerWord {
				t[i][column], carry = split(carry + sign*int64(uint32(word>>(32*part))))
				i++
			}
		}
		t[i][column] = int32(carry)
	}
	return t.trimmed()
}

// store sets z to one of the numbers, in z's own memory.
func (t triple) store(z *big.Int, column int) {
	for len(t) > 0 && t[len(t)-1][column] == 0 {
		t = t[:len(t)-1]
	}
	sign, carry, words := int64(1), int64(0), z.Bits()[:0]
	if len(t) > 0 {
		sign |= int64(t[len(t)-1][column] >> 31)
	}
	for i := range t {
		if i%digitsPerWord == 0 {
			words = append(words, 0)
		}
		carry += sign * int64(t[i][column])
		words[len(words)-1] |= big.Word(uint32(carry)) << (i % digitsPerWord * 32)
		carry >>= 32
	}
	if z.SetBits(words); sign < 0 {
		z.Neg(z)
	}
}

// leading gives the numbers roughly, in units of the digit numbered from. That is at most three below the end.
func (t triple) leading(from int) (x, y, z float64) {
	for i := len(t) - 1; i >= from; i-- {
		x, y, z = x*0x1p32+float64(t[i][0]), y*0x1p32+float64(t[i][1]), z*0x1p32+float64(t[i][2])
	}
	return x, y, z
}

// times gives m·t, in t's memory.
func (t triple) times(m *matrix) triple {
	var c0, c1, c2 int64
	for i := range t {
		d := &t[i]
		x, y, z := int64(d[0]), int64(d[1]), int64(d[2])
		d[0], c0 = split(c0 + m[0][0]*x + m[0][1]*y + m[0][2]*z)
		d[1], c1 = split(c1 + m[1][0]*x + m[1][1]*y + m[1][2]*z)
		d[2], c2 = split(c2 + m[2][0]*x + m[2][1]*y + m[2][2]*z)
	}
	if c0|c1|c2 == 0 {
		return t.trimmed()
	}
	return append(t, [3]int32{int32(c0), int32(c1), int32(c2)})
}

func (m *matrix) transpose() {
	m[0][1], m[0][2], m[1][2], m[1][0], m[2][0], m[2][1] = m[1][0], m[2][0], m[2][1], m[0][1], m[0][2], m[1][2]
}

// mix gives a·v + b·w and c·v + d·w in their own memory, for factors like a matrix's.
func mix(v, w triple, a, b, c, d int64) (triple, triple) {
	size := max(len(v), len(w)) + 1
	v, w = append(v, make(triple, size-len(v))...), append(w, make(triple, size-len(w))...)
	for column := range 3 {
		var carryV, carryW int64
		for i := range size {
			x, y := int64(v[i][column]), int64(w[i][column])
			v[i][column], carryV = split(carryV + a*x + b*y)
			w[i][column], carryW = split(carryW + c*x + d*y)
		}
	}
	return v.trimmed(), w.trimmed()
}
