package classgroup

import "math/big"

// windowBits is how much of the remainders Lehmer's method looks at.
const windowBits = 63

// euclid is the extended Euclidean algorithm on a modulus and a number n, by
// Lehmer's method. Each remainder r has a cofactor t with r ≡ t·n; the cofactors
// alternate in sign, so only their magnitudes are kept.
//
// Whether a remainder is still above the bound is judged on the window alone,
// so about one run in 1,300 goes a step further than exact arithmetic would.
// chiavdf's encoding of a form is the result of such a run. The window's width
// and the test that ends a batch are therefore part of the format: change
// either, and some honest proofs are refused.
type euclid struct {
	r0, r1, t0, t1 nat
	odd            bool // an odd number of steps: t1 is negative and t0 is not
	x, y, q, rest  big.Int
}

// run divides until a remainder is at most bound.
func (e *euclid) run(modulus, n *big.Int, bound *nat) {
	for e.begin(modulus, n); e.r1.exceeds(bound); {
		e.step(longerBitLen(&e.r0, &e.r1), bound)
	}
}

func (e *euclid) begin(modulus, n *big.Int) {
	e.r0.load(modulus)
	e.r1.load(n)
	e.t0, e.t1, e.odd = nat{}, nat{1}, false
}

// step takes one batch on remainders of size bits.
func (e *euclid) step(size int, bound *nat) {
	shift := uint(max(0, size-windowBits))
	if b := newBatch(e.r0.window(shift), e.r1.window(shift), bound.window(shift), shift == 0); b.steps > 0 {
		e.apply(b, (size+63)/64)
	} else {
		e.divide()
	}
}

// last gives the remainder that ended the run, and its cofactor.
func (e *euclid) last(r, t *big.Int) {
	e.r1.store(r)
	if e.t1.store(t); e.odd {
		t.Neg(t)
	}
}

// before gives the remainder before the last, and its cofactor.
func (e *euclid) before(r, t *big.Int) {
	e.r0.store(r)
	if e.t0.store(t); !e.odd {
		t.Neg(t)
	}
}

// batch is several steps as one matrix. After an even number of them the
// remainders are u0·r0 - v0·r1 and v1·r1 - u1·r0; after an odd number, the negatives.
type batch struct {
	u0, v0, u1, v1 uint64
	steps          int
}

// newBatch takes the steps whose quotients the windows decide, by Jebelean's
// condition, or all of them if the windows are the whole numbers.
func newBatch(r0, r1, bound uint64, whole bool) batch {
	// Named for the sign that the cofactor has in r1; the roles swap with each step.
	plus0, plus1, minus0, minus1 := uint64(0), uint64(1), uint64(1), uint64(0)
	steps := 0
	for ; r1 > bound; steps++ {
		q, r := r0/r1, r0%r1
		minus, plus := plus0+q*plus1, minus0+q*minus1
		if (r < minus || r1-r < plus+minus1) && !whole {
			break
		}
		r0, r1 = r1, r
		plus0, plus1, minus0, minus1 = minus1, plus, plus1, minus
	}
	if steps%2 == 0 {
		return batch{u0: minus0, v0: plus0, u1: minus1, v1: plus1, steps: steps}
	}
	return batch{u0: plus0, v0: minus0, u1: plus1, v1: minus1, steps: steps}
}

// apply takes the steps of b on the whole numbers, whose remainders have size limbs.
func (e *euclid) apply(b batch, size int) {
	old := e.r0
	if b.steps%2 == 0 {
		e.r0.difference(size, b.u0, &old, b.v0, &e.r1)
		e.r1.difference(size, b.v1, &e.r1, b.u1, &old)
	} else {
		e.r0.difference(size, b.v0, &e.r1, b.u0, &old)
		e.r1.difference(size, b.u1, &old, b.v1, &e.r1)
		e.odd = !e.odd
	}
	old = e.t0
	size = min(limbs, longerBitLen(&e.t0, &e.t1)/64+2)
	e.t0.sum(size, b.u0, &old, b.v0, &e.t1)
	e.t1.sum(size, b.u1, &old, b.v1, &e.t1)
}

// divide takes one step whose quotient the windows could not decide.
func (e *euclid) divide() {
	e.q.QuoRem(e.r0.store(&e.x), e.r1.store(&e.y), &e.rest)
	e.r0 = e.r1
	e.r1.load(&e.rest)
	e.x.Mul(&e.q, e.t1.store(&e.y))
	e.x.Add(&e.x, e.t0.store(&e.y))
	e.t0 = e.t1
	e.t1.load(&e.x)
	e.odd = !e.odd
}
