package keys_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha512"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"filippo.io/edwards25519"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/vectors"
)

type samples struct {
	Keys []struct {
		Name, Text, Fingerprint string
		Seed                    vectors.Hex `json:"seed_hex"`
	}
	Signatures []struct {
		Key, Purpose, Signature string
		Message                 vectors.Hex `json:"message_hex"`
	}
	KeyTexts []struct {
		Name, Text string
		Public     vectors.Hex `json:"public_hex"`
	} `json:"key_texts"`
}

func TestVectors(t *testing.T) {
	s := vectors.Load[samples](t, "keys.json")
	byName := map[string]keys.Private{}
	for _, k := range s.Keys {
		key := keys.FromSeed([32]byte(k.Seed))
		byName[k.Name] = key
		if p := key.Public(); p.String() != k.Text || p.Fingerprint() != k.Fingerprint || key.Seed() != [32]byte(k.Seed) {
			t.Errorf("%s is %s, %s", k.Name, p, p.Fingerprint())
		}
	}
	for _, v := range s.Signatures {
		key, purpose := byName[v.Key], keys.Purpose(v.Purpose)
		sig, err := keys.ParseSignature(v.Signature)
		if err != nil || key.Sign(purpose, v.Message).String() != v.Signature || !key.Public().Verify(purpose, v.Message, sig) {
			t.Errorf("%s over %x: %v", v.Purpose, v.Message, err)
		}
		if key.Public().Verify(keys.ForInboxSender, v.Message, sig) {
			t.Errorf("a signature for %s serves another purpose", v.Purpose)
		}
	}
	for _, v := range s.KeyTexts {
		if key, err := keys.ParsePublic(v.Text); (err == nil) != (v.Public != nil) || err == nil && !bytes.Equal(key[:], v.Public) {
			t.Errorf("%s: %x, %v", v.Name, key, err)
		}
	}
}

// torsion gives the eight points of small order.
func torsion(t *testing.T) []*edwards25519.Point {
	minusOne := edwards25519.NewScalar().Subtract(edwards25519.NewScalar(), scalar(t, []byte{1}))
	for y := byte(2); ; y++ {
		p, err := new(edwards25519.Point).SetBytes(append([]byte{y}, make([]byte, 31)...))
		if err != nil {
			continue
		}
		p.Add(p, new(edwards25519.Point).ScalarMult(minusOne, p)) // times the prime order
		points := []*edwards25519.Point{edwards25519.NewIdentityPoint()}
		for q := p; q.Equal(points[0]) == 0; q = new(edwards25519.Point).Add(q, p) {
			points = append(points, q)
		}
		if len(points) == 8 {
			return points
		}
	}
}

func scalar(t *testing.T, octets []byte) *edwards25519.Scalar {
	s, err := edwards25519.NewScalar().SetUniformBytes(append(octets, make([]byte, 64-len(octets))...))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// For each point of small order, as the key and as R, find a signature that the
// standard library takes. The network's libsodium takes none of them.
func TestSmallOrderPointsAreRefused(t *testing.T) {
	points, secret, zero := torsion(t), scalar(t, []byte("secret")), edwards25519.NewScalar()
	base := func(s *edwards25519.Scalar, plus *edwards25519.Point) []byte {
		return new(edwards25519.Point).Add(new(edwards25519.Point).ScalarBaseMult(s), plus).Bytes()
	}
	forge := func(a, r *edwards25519.Scalar, key, commitment []byte) {
		for i := range 1000 {
			message := fmt.Appendf(nil, "try %d", i)
			whole := slices.Concat([]byte(keys.ForArticle+"\x00"), message)
			k := sha512.Sum512(slices.Concat(commitment, key, whole))
			sig := slices.Concat(commitment, edwards25519.NewScalar().MultiplyAdd(scalar(t, k[:]), a, r).Bytes())
			if ed25519.Verify(key, whole, sig) {
				if keys.Public(key).Verify(keys.ForArticle, message, keys.Signature(sig)) {
					t.Errorf("took key %x with R %x", key, commitment)
				}
				return
			}
		}
		t.Errorf("found no signature for key %x with R %x", key, commitment)
	}
	for _, p := range points {
		forge(zero, secret, p.Bytes(), base(secret, points[0]))
		forge(secret, zero, base(secret, points[1]), p.Bytes())
	}
	beyondPrime := append(append([]byte{0xee}, bytes.Repeat([]byte{0xff}, 30)...), 0x7f) // the identity again
	forge(zero, secret, beyondPrime, base(secret, points[0]))
}

func TestSealedBoxOpensForItsKeyAlone(t *testing.T) {
	owner, other := keys.FromSeed([32]byte{1}), keys.FromSeed([32]byte{2})
	box, err := owner.Public().Seal(rand.Reader, []byte("hello"))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := owner.Open(box); string(got) != "hello" {
		t.Errorf("opened %q, %v", got, err)
	}
	if _, err := other.Open(box); !errors.Is(err, keys.ErrSealed) {
		t.Errorf("another key: %v", err)
	}
	if _, err := (keys.Public{1}).Seal(rand.Reader, nil); err == nil {
		t.Error("sealed to a point of small order, which anybody opens")
	}
}

func TestSecretBindsAssociatedData(t *testing.T) {
	secret := keys.Secret{7}
	sealed, err := secret.Encrypt(rand.Reader, []byte("hello"), []byte("here"))
	if got, _ := secret.Decrypt(sealed, []byte("here")); err != nil || string(got) != "hello" {
		t.Fatalf("%q, %v", got, err)
	}
	for _, bad := range [][2][]byte{{sealed, []byte("there")}, {sealed[:10], []byte("here")}, {sealed[:30], []byte("here")}} {
		if _, err := secret.Decrypt(bad[0], bad[1]); !errors.Is(err, keys.ErrSealed) {
			t.Errorf("%d octets with %s: %v", len(bad[0]), bad[1], err)
		}
	}
}

func TestPrintingHidesTheSecret(t *testing.T) {
	key := keys.FromSeed([32]byte{9})
	for _, verb := range []string{"%v", "%+v", "%#v", "%x", "%s"} {
		if got := fmt.Sprintf(verb, key); got != "secret key of "+key.Public().String() {
			t.Errorf("%s gives %s", verb, got)
		}
	}
}

func TestLooseInt(t *testing.T) {
	for text, want := range map[string]int64{"7": 7, "\u00a0-1_000": -1000, "+٤٢": 42, "007": 7, strings.Repeat("9", 30): math.MaxInt64} {
		if got, ok := keys.LooseInt(text); !ok || got != want {
			t.Errorf("%q is %d, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "-", "1__0", "_1", "1_", "+-1", "1.0", "²", "\x1c1", strings.Repeat("0", 4301)} {
		if got, ok := keys.LooseInt(text); ok {
			t.Errorf("%.20q is %d", text, got)
		}
	}
}

func FuzzTexts(f *testing.F) {
	key := keys.FromSeed([32]byte{1})
	for _, seed := range []string{key.Public().String(), key.Sign(keys.ForArticle, nil).String() + "==", "a+b/ c=", "-1_0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := keys.ParsePublic(text); err == nil {
			if again, _ := keys.ParsePublic(p.String()); again != p {
				t.Errorf("key %s reads back as %s", p, again)
			}
		}
		if sig, err := keys.ParseSignature(text); err == nil {
			if again, _ := keys.ParseSignature(sig.String()); again != sig {
				t.Errorf("signature %s reads back as %s", sig, again)
			}
		}
		if n, ok := keys.LooseInt(text); ok {
			if again, _ := keys.LooseInt(fmt.Sprint(n)); again != n {
				t.Errorf("%d reads back as %d", n, again)
			}
		}
		from32, _ := keys.FromB32(keys.B32([]byte(text)))
		from64, _ := keys.FromB64(keys.B64([]byte(text)))
		if string(from32) != text || string(from64) != text {
			t.Errorf("%q reads back as %q and %q", text, from32, from64)
		}
	})
}
