package records

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func open(t testing.TB, dir string, key byte) *Folder {
	t.Helper()
	f, err := Open(Options{Dir: dir, Key: [32]byte{key}, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, f *Folder, name, want string) {
	t.Helper()
	if got, err := f.Read(name); err != nil || string(got) != want {
		t.Fatalf("%s holds %q (%v), not %q", name, got, err, want)
	}
}

func TestARecordIsSealedUnderItsKeyAndItsName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "records")
	f := open(t, dir, 1)
	if _, err := f.Read("devices"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	must(t, f.Write("devices", []byte("the kitchen tablet")))
	holds(t, open(t, dir, 1), "devices", "the kitchen tablet")
	file, err := os.ReadFile(f.twins("devices")[0])
	if err != nil || bytes.Contains(file, []byte("kitchen")) {
		t.Errorf("%q, %v", file, err)
	}
	must(t, os.WriteFile(f.twins("other")[0], file, 0o600))
	_, renamed := f.Read("other")
	_, foreign := open(t, dir, 2).Read("devices")
	if !errors.Is(renamed, ErrDamaged) || !errors.Is(foreign, ErrDamaged) {
		t.Errorf("%v, %v", renamed, foreign)
	}
}

func TestDamageToEitherTwinNeverBringsAnOlderValueBack(t *testing.T) {
	for damaged := range 2 {
		f := open(t, t.TempDir(), 1)
		must(t, f.Write("devices", []byte("phone, stolen laptop")))
		must(t, f.Write("devices", []byte("phone")))
		must(t, os.WriteFile(f.twins("devices")[damaged], []byte("UNSBOXRECORD1 noise"), 0o600))
		holds(t, f, "devices", "phone")
		f.Mend()
		must(t, os.Remove(f.twins("devices")[1-damaged]))
		holds(t, f, "devices", "phone")
	}
}

func TestAWriteThatWasCutBetweenTheTwinsIsFinished(t *testing.T) {
	f := open(t, t.TempDir(), 1)
	must(t, f.Write("settings", []byte("old")))
	old, err := os.ReadFile(f.twins("settings")[1])
	must(t, err)
	must(t, f.Write("settings", []byte("new")))
	must(t, os.WriteFile(f.twins("settings")[1], old, 0o600))
	f.Mend()
	must(t, os.Remove(f.twins("settings")[0]))
	holds(t, f, "settings", "new")
}

func TestTooManyOpenFilesAreNoDamage(t *testing.T) {
	f := open(t, t.TempDir(), 1)
	must(t, f.Write("devices", []byte("phone")))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	_, err := f.Read("devices")
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	if !errors.Is(err, syscall.EMFILE) || errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
	holds(t, f, "devices", "phone")
}

func TestNamesAndRemove(t *testing.T) {
	f := open(t, t.TempDir(), 1)
	f.Mend()
	for _, name := range []string{"b", "a-1", "c"} {
		must(t, f.Write(name, nil))
	}
	must(t, errors.Join(f.Remove("c"), f.Remove("never")))
	if names, err := f.Names(); err != nil || !slices.Equal(names, []string{"a-1", "b"}) {
		t.Errorf("%q, %v", names, err)
	}
	for _, name := range []string{"", "../keys", "a.copy", "a/b", strings.Repeat("a", 65)} {
		if f.Write(name, nil) == nil {
			t.Errorf("%q was taken for a name", name)
		}
	}
	if f.Write("big", make([]byte, MaxSize+1)) == nil {
		t.Error("a record beyond the limit was taken")
	}
}

func TestAValueOfALaterVersionIsRefused(t *testing.T) {
	f := open(t, t.TempDir(), 1)
	first := Value[[]string]{f, "list", 1}
	if got, err := first.Load(); got != nil || err != nil {
		t.Fatal(got, err)
	}
	must(t, first.Save([]string{"a"}))
	if got, err := first.Load(); !slices.Equal(got, []string{"a"}) || err != nil {
		t.Fatal(got, err)
	}
	must(t, Value[int]{f, "list", 2}.Save(7))
	if _, err := first.Load(); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Error(err)
	}
}

func TestAValueThatDoesNotParseCountsAsDamaged(t *testing.T) {
	f := open(t, t.TempDir(), 1)
	for _, content := range []string{"", `{"version":1,"val`, `{"version":1,"value":["a",7]}`} {
		must(t, f.Write("list", []byte(content)))
		if got, err := (Value[[]string]{f, "list", 1}).Load(); got != nil || !errors.Is(err, ErrDamaged) {
			t.Errorf("%q: %v, %v", content, got, err)
		}
	}
}

func TestAClosedFolderChangesNothing(t *testing.T) {
	f := open(t, t.TempDir(), 1)
	must(t, f.Write("a", []byte("kept")))
	f.Close()
	if f.Write("a", nil) == nil || f.Remove("a") == nil {
		t.Error("a change was taken")
	}
	holds(t, f, "a", "kept")
}

func FuzzOpen(f *testing.F) {
	folder := open(f, f.TempDir(), 1)
	must(f, folder.Write("a", []byte("content")))
	file, err := os.ReadFile(folder.twins("a")[0])
	must(f, err)
	f.Add(file)
	f.Add([]byte(magic))
	f.Fuzz(func(t *testing.T, file []byte) {
		if content, ok := folder.open("a", file); ok && string(content) != "content" {
			t.Errorf("forged %q", content)
		}
	})
}
