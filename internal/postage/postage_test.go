package postage_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"unseenet-box/internal/postage"
)

type vectors struct {
	Canonical string
	Stamps    []struct {
		Header string
		Bits   *int `json:"proven_bits"`
	}
	Required []struct {
		Node  int `json:"node_min_pow"`
		Group int `json:"group_min_pow"`
		Level json.RawMessage
		Bits  int
	}
	Blobs []struct {
		Total int64 `json:"total_octets"`
		Bits  int
	} `json:"blob_extra"`
}

// load reads verdicts that unseenet 0.5.0 gave.
func load(t testing.TB, name string) (v vectors) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &v); err != nil || len(v.Stamps) == 0 {
		t.Fatalf("no stamps in %s: %v", name, err)
	}
	return v
}

func TestProvenAgreesWithReference(t *testing.T) {
	for _, name := range []string{"postage.json", "spellings.json"} {
		v := load(t, name)
		for _, s := range v.Stamps {
			bits, ok := postage.Proven(s.Header, []byte(v.Canonical))
			if ok != (s.Bits != nil) || ok && bits != *s.Bits {
				t.Errorf("%s: Proven(%.80q) = %d, %t", name, s.Header, bits, ok)
			}
		}
	}
}

func TestRequired(t *testing.T) {
	surcharge := map[string]int{`"-"`: 6, "0": 6, "1": 4, "2": 2, "3": 0, "4": -2}
	for _, r := range load(t, "postage.json").Required {
		if got := postage.Required(r.Node, r.Group, surcharge[string(r.Level)]); got != r.Bits {
			t.Errorf("node %d, group %d, level %s: %d bits, want %d", r.Node, r.Group, r.Level, got, r.Bits)
		}
	}
}

func TestRequiredDoesNotWrap(t *testing.T) {
	if got := postage.Required(18, math.MaxInt, 6) + postage.BlobBits(math.MaxInt64); got <= 256 {
		t.Errorf("the largest minimum costs %d bits", got)
	}
	if got := postage.Required(math.MinInt, math.MinInt, -2); got != postage.Floor {
		t.Errorf("the smallest minimum costs %d bits", got)
	}
}

func TestBlobBits(t *testing.T) {
	want := map[int64]int{math.MinInt64: 0, 0: 0, 65537: 1, math.MaxInt64: 47}
	for _, b := range load(t, "postage.json").Blobs {
		want[b.Total] = b.Bits
	}
	for total, bits := range want {
		if got := postage.BlobBits(total); got != bits {
			t.Errorf("BlobBits(%d) = %d, want %d", total, got, bits)
		}
	}
}

func TestSolve(t *testing.T) {
	for want := range 17 {
		canonical := fmt.Appendf(nil, "article %d", want)
		stamp, err := postage.Solve(t.Context(), canonical, want)
		if got, ok := postage.Proven(stamp, canonical); err != nil || !ok || got != want {
			t.Errorf("%d bits: %q proves %d, %t; error %v", want, stamp, got, ok, err)
		}
	}
}

func TestCheapStampsLookLikeTheReferences(t *testing.T) {
	v := load(t, "postage.json")
	for _, s := range v.Stamps[:4] {
		if got, err := postage.Solve(t.Context(), []byte(v.Canonical), *s.Bits); got != s.Header {
			t.Errorf("got %q, %v; want %q", got, err, s.Header)
		}
	}
}

func TestSolveStopsWithItsContext(t *testing.T) {
	for _, bits := range []int{postage.Floor, postage.MaxBits} {
		ctx, cancel := context.WithCancel(t.Context())
		if bits == postage.MaxBits {
			go cancel()
		} else {
			cancel()
		}
		if stamp, err := postage.Solve(ctx, nil, bits); !errors.Is(err, context.Canceled) {
			t.Errorf("%d bits: got %q, %v", bits, stamp, err)
		}
	}
}

func TestSolveRefusesTheImpossible(t *testing.T) {
	for _, bits := range []int{-1, postage.MaxBits + 1, math.MaxInt} {
		if _, err := postage.Solve(t.Context(), nil, bits); err == nil || !strings.Contains(err.Error(), "0 to 42") {
			t.Errorf("%d bits: %v", bits, err)
		}
	}
}

func BenchmarkProven(b *testing.B) {
	v := load(b, "postage.json")
	canonical := []byte(v.Canonical)
	b.ReportAllocs()
	for b.Loop() {
		if _, ok := postage.Proven(v.Stamps[4].Header, canonical); !ok {
			b.Fatal("refused")
		}
	}
}

func BenchmarkSolve(b *testing.B) {
	for _, bits := range []int{postage.Floor, 18} {
		b.Run(fmt.Sprint(bits, "bits"), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if _, err := postage.Solve(b.Context(), fmt.Append(nil, i), bits); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(math.Ldexp(float64(b.N), bits)/b.Elapsed().Seconds(), "tries/s")
		})
	}
}
