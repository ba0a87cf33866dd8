package speed

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func hasAll(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

func TestAllIsMeasuredInLittleMemoryAndNothingIsLeft(t *testing.T) {
	var said string
	dir := t.TempDir()
	err := Measure(t.Context(), Options{Dir: dir, SpareKiB: func() uint64 { return 40 << 10 }, Say: func(f Finding) { said += f.Name + ": " + f.Text + "\n" }})
	if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Fatal(err, left)
	}
	hasAll(t, said, "Signatures: It checks about", "Postage: It tries about", "Ripening: It takes about", "a trial with 8 MiB", "Only 40 MiB", "Card: ", "Catching up: ")
	if !strings.Contains(said, errInMemory.Error()) {
		hasAll(t, said, "It writes", "Posts: With the card", "People: It can carry")
	}
}

func TestItStopsWhenAsked(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if err := Measure(ctx, Options{Trial: time.Hour}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestWhatCannotBeMeasuredIsExplained(t *testing.T) {
	var f figures
	if err := f.measureArgon2(t.Context(), Options{SpareKiB: func() uint64 { return 31 << 10 }}); err != nil {
		t.Fatal(err)
	}
	hasAll(t, f.ofPassphrases(), "Not measured", "Only 31 MiB")

	f.card.trouble = f.card.measure(t.Context(), Options{Dir: filepath.Join(t.TempDir(), "secret")})
	hasAll(t, f.ofCard(), "no such file")
	for trouble, words := range map[error]string{
		errFull: "delete other files", &fs.PathError{Path: "secret", Err: syscall.EACCES}: "as its owner", &fs.PathError{Path: "secret", Err: syscall.EROFS}: "read-only",
	} {
		f.card.trouble = trouble
		if hasAll(t, f.ofCard(), words); strings.Contains(f.ofCard(), "secret") {
			t.Error(f.ofCard())
		}
	}
	for free, want := range map[int64]int64{0: 0, 31 << 20: 0, 100 << 20: 3 << 20, 1 << 40: 32 << 20} {
		if got := writable(free); got != want {
			t.Errorf("of %d octets it writes %d", free, got)
		}
	}
}

func TestWhatABoardCanCarry(t *testing.T) {
	board := func(change func(*figures)) string {
		f := figures{
			cores: 4, wordBits: 64, signatures: 8000, hashes: 2e6, squarings: 40_000, chain: 300 * time.Millisecond,
			card: card{size: 32e9, free: 30e9, rate: 12e6, sync: 8 * time.Millisecond, read: time.Millisecond},
		}
		change(&f)
		text := f.ofPostage() + f.ofRipening() + f.ofCard()
		for _, conclusion := range f.conclusions() {
			text += conclusion.Text
		}
		return text
	}
	hasAll(t, board(func(*figures) {}), "about 2,000,000 hashes", "8 seconds from a new key", "131 milliseconds", "a name takes 9 minutes",
		"level 0 in 28 minutes", "level 3 in 10 days", "about 2,000 posts a second", "about 13,000 posts a day", "wear out", "about 800,000 users", "at most 12 of the 16")
	hasAll(t, board(func(f *figures) { f.card.size = 64e9 }), "it can carry all", "once in 1.8 days")
	hasAll(t, board(func(f *figures) { f.card.size, f.wordBits = 64e9, 32 }), "about 17,000 posts a day", "64-bit", "at most 4 of the 16")
	hasAll(t, board(func(f *figures) { f.card.size = 1e9 }), "to none")
	hasAll(t, board(func(f *figures) { f.card.rate = 6000 }), "marked A1", "about 8,700 posts a day", "a tenth of the day")
}
