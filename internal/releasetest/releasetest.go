// Package releasetest holds every version to what the releases before it promised: programs written against them
// keep working, and what they stored opens whole. Its testdata has the record of both; see docs/contributing.md.
package releasetest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// top is the checkout's, as seen from the package that is being tested.
func top(t *testing.T) string {
	t.Helper()
	dir, err := os.Getwd()
	for must(t, err); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run in a checkout")
	return ""
}

const testdata = "internal/releasetest/testdata"

func linesOf(file []byte) []string {
	return strings.FieldsFunc(string(file), func(r rune) bool { return r == '\n' })
}

func fileOf(lines []string) []byte {
	return []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n") + "\n")
}

// without gives the lines that others lacks, in order.
func without(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(linesOf(fileOf(lines)), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}

func indented(lines []string) string {
	if len(lines) == 0 {
		return " nothing\n"
	}
	return "\n\t" + strings.Join(lines, "\n\t") + "\n"
}
