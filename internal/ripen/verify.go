package ripen

import (
	"context"
	"fmt"
	"math/big"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen/internal/classgroup"
)

// challengeBits is the size of the prime that a proof must answer.
const challengeBits = 264

// Verify checks that key made the segments of c from index already on; the
// caller vouches for those before. Any error but the context's means that the
// chain is bad.
//
// Finding the key's class group costs as much as several segments, whatever
// their T, and is spared where there is nothing new or a form is plainly broken.
func Verify(ctx context.Context, key keys.Public, c Chain, already int) error {
	return verify(ctx, c, already, func() (verifier, error) { return newVerifier(ctx, key) })
}

func verify(ctx context.Context, c Chain, already int, ofKey func() (verifier, error)) error {
	if len(c) > MaxSegments {
		return errTooLong
	}
	already = max(already, 0)
	if already >= len(c) {
		return nil
	}
	for i := already; i < len(c); i++ {
		if c[i].T == 0 || !classgroup.Plausible(c[i].Y) || !classgroup.Plausible(c[i].Pi) {
			return badSegment(i, "it is damaged")
		}
	}
	v, err := ofKey()
	if err != nil {
		return err
	}
	x, ok := v.group.Decode(c[:already].End().Y)
	for i := already; i < len(c); i++ {
		y, okY := v.group.Decode(c[i].Y)
		pi, okPi := v.group.Decode(c[i].Pi)
		if !ok || !okY || !okPi {
			return badSegment(i, "it is damaged or belongs to another key")
		}
		switch proven, err := v.proves(ctx, pi, x, y, c[i].T); {
		case err != nil:
			return err
		case !proven:
			return badSegment(i, "its proof is wrong")
		}
		x = y
	}
	return nil
}

func badSegment(index int, cause string) error {
	return fmt.Errorf("segment %d does not verify: %s; ripen the key again from there", index+1, cause)
}

type verifier struct {
	primes sieve
	group  *classgroup.Group
}

func newVerifier(ctx context.Context, key keys.Public) (verifier, error) {
	primes := newSieve()
	d, err := primes.discriminant(ctx, key)
	if err != nil {
		return verifier{}, err
	}
	return verifier{primes, classgroup.New(d)}, nil
}

// discriminant names the class group of key (UN-RFC 0025 section 3.1).
func (s sieve) discriminant(ctx context.Context, key keys.Public) (*big.Int, error) {
	seed := keys.Hash("UNSEENET-RIPEN-1", key[:])
	// With a prime that is 7 modulo 8, the generator (2, 1, c) exists.
	p, err := s.hashToPrime(ctx, seed[:], classgroup.Bits, 7)
	if err != nil {
		return nil, err
	}
	return p.Neg(p), nil
}

// proves is Wesolowski's check that y = x^(2^t): for a prime l that depends on
// x and y, pi^l * x^(2^t mod l) must be y.
func (v verifier) proves(ctx context.Context, pi, x, y *classgroup.Element, t uint64) (bool, error) {
	l, err := v.challenge(ctx, x, y)
	if err != nil {
		return false, err
	}
	return v.group.PowerProduct(pi, l, x, powerOfTwo(t, l)).Equal(y), nil
}

// challenge hashes the reduced elements, not the octets that they came in.
func (v verifier) challenge(ctx context.Context, x, y *classgroup.Element) (*big.Int, error) {
	start, end := classgroup.Encode(x), classgroup.Encode(y)
	return v.primes.hashToPrime(ctx, append(start[:], end[:]...), challengeBits, 1)
}

func powerOfTwo(exponent uint64, modulus *big.Int) *big.Int {
	return new(big.Int).Exp(big.NewInt(2), new(big.Int).SetUint64(exponent), modulus)
}
