package keys

import (
	"crypto/ed25519"
	"crypto/sha512"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"filippo.io/edwards25519"

	"unseenet-box/internal/vectors"
)

type dice struct{ *rand.ChaCha8 }

func (d dice) scalar() *edwards25519.Scalar {
	var wide [64]byte
	_, _ = d.Read(wide[:])
	s, _ := new(edwards25519.Scalar).SetUniformBytes(wide[:])
	return s
}

// smallPoints are the multiples of a point of order eight, from the identity on.
func smallPoints(t testing.TB) []*edwards25519.Point {
	eighth, err := new(edwards25519.Point).SetBytes([]byte(orderEight))
	if err != nil {
		t.Fatal(err)
	}
	points := []*edwards25519.Point{edwards25519.NewIdentityPoint()}
	for i := range 7 {
		points = append(points, new(edwards25519.Point).Add(points[i], eighth))
	}
	return points
}

func mixed(s *edwards25519.Scalar, small *edwards25519.Point) *edwards25519.Point {
	return new(edwards25519.Point).Add(new(edwards25519.Point).ScalarBaseMult(s), small)
}

// signAs signs with any key and commitment. It is good only where their small parts cancel.
func signAs(key Public, a *edwards25519.Scalar, commitment []byte, r *edwards25519.Scalar, message []byte) Signature {
	wide := sha512.Sum512(slices.Concat(commitment, key[:], separated(string(ForArticle), message)))
	k, _ := new(edwards25519.Scalar).SetUniformBytes(wide[:])
	return Signature(slices.Concat(commitment, k.MultiplyAdd(k, a, r).Bytes()))
}

// acquainted gives a Verifier that has a table for the key with that secret and small part.
func acquainted(t testing.TB, a *edwards25519.Scalar, small *edwards25519.Point) (*Verifier, Public) {
	v, key := NewVerifier(), Public(mixed(a, small).Bytes())
	commitment := new(edwards25519.Point).ScalarBaseMult(a).Bytes()
	for i := 0; !v.regulars.Contains(key); i++ {
		if i == 500 {
			t.Fatalf("no table for %s", key)
		}
		message := fmt.Append(nil, i)
		v.Verify(key, ForArticle, message, signAs(key, a, commitment, a, message))
	}
	return v, key
}

func agreed(t *testing.T, v *Verifier, key Public, message []byte, sig Signature) bool {
	t.Helper()
	want := key.Verify(ForArticle, message, sig)
	if got := v.Verify(key, ForArticle, message, sig); got != want {
		t.Errorf("key %x, signature %x, message %x: %v, want %v", key[:], sig[:], message, got, want)
	}
	return want
}

func TestCombsMultiplyAsTheLibraryDoes(t *testing.T) {
	d := dice{rand.NewChaCha8([32]byte{1})}
	zero := edwards25519.NewScalar()
	one, _ := new(edwards25519.Scalar).SetCanonicalBytes(append([]byte{1}, make([]byte, 31)...))
	numbers := []*edwards25519.Scalar{zero}
	for power := one; len(numbers) < 3*scalarBits; power = new(edwards25519.Scalar).Add(power, power) {
		numbers = append(numbers, power, new(edwards25519.Scalar).Negate(power), d.scalar())
	}
	base := newComb(edwards25519.NewGeneratorPoint(), baseTeeth)
	point := mixed(d.scalar(), smallPoints(t)[3])
	table := newComb(point, keyTeeth)
	for i := 0; i < len(numbers); i += vectors.Stride() {
		a, b := numbers[i], numbers[len(numbers)-1-i]
		if sumOfMultiples(a, table, b, base) != [32]byte(new(edwards25519.Point).VarTimeDoubleScalarBaseMult(a, point, b).Bytes()) {
			t.Errorf("wrong for %x and %x", a.Bytes(), b.Bytes())
		}
	}
}

// Any key holder can make these, and a check with the cofactor would take them all.
func TestVerifierAgreesOnEveryPairOfSmallParts(t *testing.T) {
	d, points := dice{rand.NewChaCha8([32]byte{2})}, smallPoints(t)
	verdicts, lax, rounds := map[bool]int{}, 0, vectors.Rounds(8)
	for _, inKey := range points {
		a := d.scalar()
		v, key := acquainted(t, a, inKey)
		for _, inCommitment := range points {
			for i := range rounds {
				r, message := d.scalar(), []byte{byte(i)}
				verdicts[agreed(t, v, key, message, signAs(key, a, mixed(r, inCommitment).Bytes(), r, message))]++
				small := signAs(key, a, inCommitment.Bytes(), edwards25519.NewScalar(), message)
				if agreed(t, v, key, message, small) {
					t.Errorf("took a commitment of small order: %x", small[:])
				} else if ed25519.Verify(key[:], separated(string(ForArticle), message), small[:]) {
					lax++
				}
			}
		}
	}
	if min(verdicts[true], verdicts[false], lax) < 4*rounds {
		t.Errorf("too few cases of some kind: %v, and %d that only the standard library takes", verdicts, lax)
	}
}

func TestVerifierRefusesOtherEncodings(t *testing.T) {
	d := dice{rand.NewChaCha8([32]byte{3})}
	a, r, zero, message := d.scalar(), d.scalar(), edwards25519.NewScalar(), []byte("text")
	v, key := acquainted(t, a, edwards25519.NewIdentityPoint())
	good := signAs(key, a, new(edwards25519.Point).ScalarBaseMult(r).Bytes(), r, message)
	if !agreed(t, v, key, message, good) || v.Verify(key, ForMember, message, good) || v.Verify(key, ForArticle, message[1:], good) {
		t.Fatal("a signature is good for its own message and purpose alone")
	}
	var bad []Signature
	for bit := 0; bit < 8*len(good); bit += vectors.Stride() {
		sig := good
		sig[bit/8] ^= 1 << (bit % 8)
		bad = append(bad, sig)
	}
	// S and a multiple of the group's order.
	order, _ := new(big.Int).SetString("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed", 16)
	s := slices.Clone(good[32:])
	slices.Reverse(s)
	for n := new(big.Int).SetBytes(s); n.Add(n, order).BitLen() <= 256; {
		slices.Reverse(n.FillBytes(s))
		bad = append(bad, Signature(slices.Concat(good[:32], s)))
	}
	// The identity as R: with a sign for its x of zero, and with y beyond the prime.
	beyond := slices.Concat([]byte{0xee}, slices.Repeat([]byte{0xff}, 30))
	for _, commitment := range [][]byte{slices.Concat([]byte{1}, make([]byte, 30), []byte{0x80}), append(slices.Clip(beyond), 0x7f), append(beyond, 0xff)} {
		bad = append(bad, signAs(key, a, commitment, zero, message))
	}
	for _, sig := range bad {
		if agreed(t, v, key, message, sig) {
			t.Errorf("took %x", sig[:])
		}
	}
}

func TestOnlyGoodSignaturesEarnATable(t *testing.T) {
	v, r := NewVerifier(), dice{rand.NewChaCha8([32]byte{4})}.scalar()
	commitment := new(edwards25519.Point).ScalarBaseMult(r).Bytes()
	for _, small := range smallPoints(t) {
		for i := range 32 {
			key, message := Public(small.Bytes()), []byte{byte(i)}
			if v.Verify(key, ForArticle, message, signAs(key, edwards25519.NewScalar(), commitment, r, message)) {
				t.Errorf("took the key %x of small order", key[:])
			}
		}
	}
	author := FromSeed([32]byte{4})
	for _, message := range []string{"forged", "forged", ""} {
		agreed(t, v, author.Public(), []byte(message), author.Sign(ForArticle, nil))
	}
	if v.regulars.Len() != 0 || v.newcomers.Len() != 1 {
		t.Errorf("%d tables and %d keys after one good signature", v.regulars.Len(), v.newcomers.Len())
	}
}

func FuzzVerifier(f *testing.F) {
	f.Add([]byte("text"), uint8(0), uint8(0), []byte{})
	f.Add([]byte{}, uint8(4), uint8(4), []byte{0, 1})
	points := smallPoints(f)
	f.Fuzz(func(t *testing.T, message []byte, inKey, inCommitment uint8, damage []byte) {
		d := dice{rand.NewChaCha8(Hash("", message))}
		a, r := d.scalar(), d.scalar()
		v, key := acquainted(t, a, points[inKey%8])
		sig := signAs(key, a, mixed(r, points[inCommitment%8]).Bytes(), r, message)
		for i, octet := range damage {
			sig[i%len(sig)] ^= octet
		}
		agreed(t, v, key, message, sig)
	})
}

// BenchmarkVerifier's cases are how often each key signs before it is seen no more.
func BenchmarkVerifier(b *testing.B) {
	author, message := FromSeed([32]byte{5}), make([]byte, 1500)
	sig := author.Sign(ForArticle, message)
	run := func(name string, v *Verifier, uses int) {
		b.Run(name, func(b *testing.B) {
			for i := 1; b.Loop(); i++ {
				if !v.Verify(author.Public(), ForArticle, message, sig) {
					b.Fatal("refused")
				}
				if v != nil && i%uses == 0 {
					v.Forget()
				}
			}
		})
	}
	run("none", nil, 1)
	for _, uses := range []int{1, 2, 3, 10, 1000} {
		run(fmt.Sprint(uses), NewVerifier(), uses)
	}
}
