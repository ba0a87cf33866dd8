package postage_test

import (
	"crypto/sha256"
	"encoding/base64"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/postage"
)

// FuzzProven holds Proven to a slow reading of UN-RFC 0006, for stamps in plain
// ASCII. The vectors cover the other spellings.
func FuzzProven(f *testing.F) {
	v := load(f, "postage.json")
	for _, s := range v.Stamps {
		f.Add(s.Header, []byte(v.Canonical))
	}
	grammar := regexp.MustCompile(`^ *sha256; *bits=([0-9]+); *nonce=([\w-]{2,43}) *$`)
	f.Fuzz(func(t *testing.T, stamp string, canonical []byte) {
		got, ok := postage.Proven(stamp, canonical)
		if len(stamp) > 4000 || strings.ContainsFunc(stamp, func(r rune) bool { return r < ' ' || r > '~' }) {
			return
		}
		want, valid := 0, false
		if m := grammar.FindStringSubmatch(stamp); m != nil {
			claimed, errBits := strconv.Atoi(m[1])
			nonce, errNonce := base64.RawURLEncoding.DecodeString(m[2])
			inner := sha256.Sum256(canonical)
			digest := keys.Hash("UNSEENET-POW-1", inner[:], nonce)
			if errBits == nil && errNonce == nil && claimed <= 256-new(big.Int).SetBytes(digest[:]).BitLen() {
				want, valid = claimed, true
			}
		}
		if got != want || ok != valid {
			t.Errorf("got %d, %t; want %d, %t", got, ok, want, valid)
		}
	})
}
