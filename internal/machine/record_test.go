package machine_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"unseenet-box/internal/machine"
)

func TestARecordFallsBackOnItsPreviousCopy(t *testing.T) {
	record := machine.RecordFile{Path: filepath.Join(t.TempDir(), "record"), Format: "sample 1"}
	if _, err := record.Load(); !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	want := func(text string) {
		t.Helper()
		if got, err := record.Load(); err != nil || string(got) != text {
			t.Fatalf("got %q, %v; want %q", got, err, text)
		}
	}
	if err := errors.Join(record.Save([]byte("one")), record.Save([]byte("two\nlines"))); err != nil {
		t.Fatal(err)
	}
	want("two\nlines")
	whole, _ := os.ReadFile(record.Path)
	for i := range whole {
		flipped := append([]byte{}, whole...)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{whole[:i], flipped} {
			if err := os.WriteFile(record.Path, damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			want("one")
		}
	}
	// A damaged copy never displaces the good one, and a cut between the two renames leaves that.
	if err := errors.Join(record.Save([]byte("three")), os.Remove(record.Path)); err != nil {
		t.Fatal(err)
	}
	want("one")
	record.Format = "sample 2"
	if _, err := record.Load(); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("another version gave %v", err)
	}
}
