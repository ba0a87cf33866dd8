package vault

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const plenty = 1 << 20 // KiB

type vector struct {
	File, Passphrase, Note, Verdict, Plaintext string
	KeyHex                                     string `json:"key_hex"`
	Default                                    string `json:"default_identity"`
	Fingerprints                               map[string]string
	Published                                  map[string]string
}

func read(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func vectors(t testing.TB) (all []vector) {
	t.Helper()
	if err := json.Unmarshal(read(t, "vaults.json"), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

// derive takes the sample's word for a costly key under -short. The cheap ones go through the same arithmetic.
func (c vector) derive(file []byte) (Key, error) {
	if testing.Short() && Check(file, plenty) == nil && costOf(file) == DefaultCost() {
		secret, err := hex.DecodeString(c.KeyHex)
		return Key{[headerSize]byte(file), [32]byte(secret)}, err
	}
	return Derive(file, c.Passphrase, plenty)
}

func TestVectors(t *testing.T) {
	verdicts := map[string]error{"opens": nil, "does-not-open": ErrPassphrase, "not-a-vault": ErrNotVault, "refuse-before-deriving": ErrCost}
	for _, c := range vectors(t) {
		t.Run(c.Note, func(t *testing.T) {
			file := read(t, c.File)
			var plaintext []byte
			key, err := c.derive(file)
			if err == nil {
				plaintext, err = key.Open(file)
			}
			if !errors.Is(err, verdicts[c.Verdict]) || string(plaintext) != c.Plaintext {
				t.Fatalf("want %s, got %v", c.Verdict, err)
			}
			if err != nil {
				return
			}
			if hex.EncodeToString(key.secret[:]) != c.KeyHex {
				t.Error("another key")
			}
			v := parse(t, c.Plaintext)
			for _, id := range v.Identities() {
				if id.Key.Public().Fingerprint() != c.Fingerprints[id.Name] || id.Default != (id.Name == c.Default) {
					t.Errorf("%s is wrong", id.Name)
				}
			}
			saved, _ := key.Seal(rand.Reader, v.Plaintext())
			again, err := key.Open(saved)
			if err != nil || !bytes.Equal(saved[:33], file[:33]) || bytes.Equal(saved[33:57], file[33:57]) {
				t.Errorf("the header must stay and the nonce change: %v", err)
			}
			if v.Changed() || !bytes.Equal(again, value(t, c.Plaintext).Ordered()) {
				t.Errorf("saved as %s", again)
			}
		})
	}
}

func TestSealAndUnseal(t *testing.T) {
	file, err := Seal(rand.Reader, "right", Cost{3, 64}, []byte("secret"))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Unseal(file, "right", plenty); string(got) != "secret" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Unseal(file, "wrong", plenty); !errors.Is(err, ErrPassphrase) {
		t.Errorf("got %v", err)
	}
	if _, err := Seal(rand.Reader, "p", Cost{}, nil); err == nil {
		t.Error("sealed at no cost")
	}
	if _, err := Seal(strings.NewReader(""), "p", FastCost(), nil); err == nil {
		t.Error("sealed without randomness")
	}
}

func TestTheWorkThatAFileAsksIsBounded(t *testing.T) {
	for cost, want := range map[Cost]error{
		DefaultCost(): nil, {4, 1 << 20}: nil, {64, 8 << 10}: nil,
		{0, 8 << 10}: ErrNotVault, {1, 7}: ErrNotVault,
		{65, 8}: ErrCost, {1<<32 - 1, 8 << 10}: ErrCost, {17, 256 << 10}: ErrCost, {1, plenty + 1}: ErrCost, {1<<32 - 1, 1<<32 - 1}: ErrCost,
	} {
		file := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte(magic), cost.Passes), cost.KiB)
		if err := Check(append(file, make([]byte, 100)...), plenty); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", cost, err, want)
		}
	}
}

func TestPrintingShowsNoSecret(t *testing.T) {
	c := vectors(t)[0]
	v, key := parse(t, c.Plaintext), Key{secret: [32]byte{0xab, 0xcd}}
	if got := fmt.Sprintf("%+v %x %+v", v, key, v.Identities()); strings.Contains(got, "f24d23") || strings.Contains(got, "abcd") {
		t.Errorf("printed %s", got)
	}
}

func FuzzUnseal(f *testing.F) {
	good, _ := Seal(rand.Reader, "p", Cost{1, 8}, []byte("secret"))
	f.Add(good)
	f.Add(slices.Clone(good[:60]))
	f.Fuzz(func(t *testing.T, file []byte) {
		if plaintext, err := Unseal(file, "p", 16); err == nil && string(plaintext) != "secret" {
			t.Fatalf("a forged file holds %q", plaintext)
		}
	})
}
