//go:build slow

package bench

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// compareWork measures what is not a server's work.
func (c comparison) compareWork(t testing.TB, results *table) {
	ours, theirs := column{results, box}, column{results, reference}
	if slices.Contains(c.rows, "gateway") {
		step(t, "gateway", func(t testing.TB) { c.importing(t, results) })
	}
	// These have benchmarks of their own, in which both sides take turns at the same work.
	borrow := func(name, figure, benchmark, count, theirUnit string, env ...string) {
		step(t, name, func(t testing.TB) {
			cmd := exec.Command("go", "test", "-vet=off", "unseenet-box/internal/interop", "-run=^$", "-bench=^Benchmark"+benchmark+"$", "-benchtime="+count)
			cmd.Env = append(os.Environ(), env...)
			printed := rig.Run(t, cmd)
			theirs.note(t, figure, metric(t, printed, theirUnit))
			ours.note(t, figure, metric(t, printed, "box/s"))
		})
	}
	if slices.Contains(c.rows, "postage") {
		if hasSHA() {
			borrow("postage-sha", "sha/cpu-s", "Postage", "8x", "reference/s")
		}
		// That is the plain Go of a Pi 3 or 4. The reference keeps its instructions.
		borrow("postage-plain", "plain/cpu-s", "Postage", "8x", "reference/s", "GODEBUG=cpu.sha=off,cpu.avx2=off,cpu.sha2=off")
	}
	if slices.Contains(c.rows, "prover") {
		borrow("prover", "prover/cpu-s", "Prover", "2x", "chiavdf/s")
	}
}

func hasSHA() bool {
	info, _ := os.ReadFile("/proc/cpuinfo")
	return slices.ContainsFunc(strings.Fields(string(info)), func(word string) bool { return word == "sha_ni" || word == "sha2" })
}

// metric is the number before a unit in what `go test -bench` printed.
func metric(t testing.TB, printed, unit string) float64 {
	words := strings.Fields(printed)
	at := slices.Index(words, unit)
	if at < 1 {
		t.Fatalf("there is no figure in %s:\n%s", unit, printed)
	}
	value, err := strconv.ParseFloat(words[at-1], 64)
	must(t, err)
	return value
}
