package onntp_test

import (
	"errors"
	"testing"

	"unseenet-box/internal/onntp"
)

func TestPostageNeeded(t *testing.T) {
	for words, want := range map[string]int{
		"postage: need 24 bits": 24, "postage: you need 7 bits here": 7, "postage": 0, "postage: need more bits": 0, "postage: need 99999999999 bits": 0, "postage: need -3 bits": 0,
	} {
		if got, ok := onntp.PostageNeeded(errors.New(words)); got != want || ok != (want > 0) {
			t.Errorf("%q gives %d", words, got)
		}
	}
}

func FuzzPostageNeeded(f *testing.F) {
	f.Add("postage: need 24 bits")
	f.Fuzz(func(t *testing.T, words string) {
		if bits, _ := onntp.PostageNeeded(errors.New(words)); bits < 0 || bits > 9999 {
			t.Errorf("%q gives %d", words, bits)
		}
	})
}
