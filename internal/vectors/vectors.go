// Package vectors reads the samples in a test's testdata folder.
package vectors

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// File reads testdata/name.
func File(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Load decodes the JSON in testdata/name.
func Load[T any](t testing.TB, name string) (v T) {
	t.Helper()
	if err := json.Unmarshal(File(t, name), &v); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return v
}

// Hex is octets that a sample writes in hexadecimal.
type Hex []byte

// UnmarshalText decodes them.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

// Stride is the step through a long row of like cases: 1, or more under -short, which is for emulated processors.
func Stride() int {
	if testing.Short() {
		return 11 // a prime, so as to fall in with no pattern in the row
	}
	return 1
}

// Rounds is as many of a property test's n rounds as Stride leaves.
func Rounds(n int) int { return (n + Stride() - 1) / Stride() }
