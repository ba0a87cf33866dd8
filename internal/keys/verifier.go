package keys

import (
	"crypto/sha512"
	"sync"

	"filippo.io/edwards25519"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// A key's table takes 4 KiB, and the base point's 32 KiB.
	keyTeeth, baseTeeth = 6, 9
	maxSigners          = 1024
)

// Verifier gives the verdicts of Public.Verify, in under half the time for a key that has
// signed lately. It holds under 5 MiB, and is safe for concurrent use. A nil Verifier
// remembers no key.
type Verifier struct {
	// newcomers have made one good signature. Most of a table's cost comes back at its
	// first use, and a key that never signs again costs none.
	newcomers *lru.Cache[Public, struct{}]
	// regulars are tables for the negated keys.
	regulars *lru.Cache[Public, *comb]
	base     func() *comb
}

// NewVerifier makes a Verifier that knows no key.
func NewVerifier() *Verifier {
	v := &Verifier{base: sync.OnceValue(func() *comb { return newComb(edwards25519.NewGeneratorPoint(), baseTeeth) })}
	v.newcomers, _ = lru.New[Public, struct{}](maxSigners)
	v.regulars, _ = lru.New[Public, *comb](maxSigners)
	return v
}

// Verify is p.Verify.
func (v *Verifier) Verify(p Public, purpose Purpose, message []byte, sig Signature) bool {
	if v == nil {
		return p.Verify(purpose, message, sig)
	}
	table := v.tableOf(p)
	if table == nil {
		good := p.Verify(purpose, message, sig)
		if good {
			v.newcomers.Add(p, struct{}{})
		}
		return good
	}
	// RFC 8032 section 5.1.7 without the cofactor, as in the standard library: R must be
	// the encoding of [S]B - [k]A. The key was found sound at its first signature.
	commitment := [32]byte(sig[:32])
	s, err := new(edwards25519.Scalar).SetCanonicalBytes(sig[32:])
	if err != nil || !sound(commitment) {
		return false
	}
	h := sha512.New()
	for _, part := range [...][]byte{commitment[:], p[:], separated(string(purpose), nil), message} {
		h.Write(part)
	}
	k, err := new(edwards25519.Scalar).SetUniformBytes(h.Sum(nil))
	return err == nil && sumOfMultiples(k, table, s, v.base()) == commitment
}

// tableOf gives nil for a key that has made no good signature lately.
func (v *Verifier) tableOf(p Public) *comb {
	if table, ok := v.regulars.Get(p); ok || !v.newcomers.Remove(p) {
		return table
	}
	point, err := new(edwards25519.Point).SetBytes(p[:])
	if err != nil {
		return nil
	}
	table := newComb(point.Negate(point), keyTeeth)
	v.regulars.Add(p, table)
	return table
}

// Forget frees the tables.
func (v *Verifier) Forget() {
	v.newcomers.Purge()
	v.regulars.Purge()
}
