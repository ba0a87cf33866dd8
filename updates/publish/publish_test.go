package publish

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"unseenet-box/internal/vault"
	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/sample"
)

func passphrase(text string) Passphrase { return func() (string, error) { return text, nil } }

func quiet(string) {}

// checker takes a step's results, and wants words in the report or, after "!", in the error.
func checker(t *testing.T, words string) func(string, error) {
	return func(report string, err error) {
		t.Helper()
		refusal, refused := strings.CutPrefix(words, "!")
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), refusal) || !refused && !strings.Contains(report, words) {
			t.Fatalf("want %q, got %q, %v", words, report, err)
		}
	}
}

func TestFromKeysToARotatedRelease(t *testing.T) {
	t.Chdir(t.TempDir())
	want := func(words string) func(string, error) { return checker(t, words) }
	var public []string
	for _, name := range []string{"a", "b", "c"} {
		key, err := NewKey(name, passphrase(name), vault.Cost{Passes: 1, KiB: 8})
		sample.Must(t, err)
		public = append(public, key)
	}
	sample.Must(t, os.WriteFile("slot", sample.Slot(bundle.Release{Version: "1.1.0", Board: sample.Board}, 4096), 0o600))

	want(public[0])(Verify("a", ""))
	want("!twice")(FirstList("first", []string{"a", public[0]}, 0))
	want("list 1, threshold 2")(FirstList("first", []string{"a", public[1]}, 0))
	want("!exists")(FirstList("first", []string{"c"}, 0))
	want("list 1")(FirstList("lists", []string{"a", "b"}, 2))
	want("!needs no votes")(Vote("lists", "a", quiet, nil))

	want("needs 2 more")(NextList("lists", []string{"c"}, 0))
	want("Key list 2, threshold 2")(NextList("lists", []string{"b", "c"}, 0))
	want("!not in list 1")(Vote("lists", "c", quiet, nil))
	want("!passphrase is wrong")(Vote("lists", "a", quiet, passphrase("b")))
	for range 2 {
		want("needs 1 more")(Vote("lists", "a", quiet, passphrase("a")))
	}
	want("!could make a fork")(NextList("lists", []string{"c"}, 0))
	want("!does not count yet")(Pack("bundle", "slot", "lists"))
	want("Key list 2")(Vote("lists", "b", quiet, passphrase("b")))

	want("!this is no slot")(Pack("bundle", "first", "lists"))
	want("Version 1.1.0 for rpi-arm64")(Pack("bundle", "slot", "lists"))
	want("!not signed")(Verify("bundle", "first"))
	want("!not in key list 2")(Sign("bundle", "a", quiet, nil))
	want("!no release key")(Sign("bundle", "lists", quiet, nil))
	want("1, of 2")(Sign("bundle", "b", quiet, passphrase("b")))
	want("!1 of the 2")(Verify("bundle", "first"))
	want("2, of 2")(Sign("bundle", "c", quiet, passphrase("c")))
	want("2, of 2")(Verify("bundle", "first"))
	want("list 1")(FirstList("another", []string{"a"}, 0))
	want("!from the right publisher")(Verify("bundle", "another"))

	out, err := exec.Command("sh", "-c", "mkdir in && cd in && tar xf ../bundle && sha256sum -c SHA256SUMS.txt").CombinedOutput()
	want("unseenet-box.slot: OK")(string(out), err)

	data, err := os.ReadFile("bundle")
	data[len(data)-2000] ^= 1
	sample.Must(t, errors.Join(err, os.WriteFile("bundle", data, 0o600)))
	want("!does not match its checksum")(Sign("bundle", "b", quiet, nil))
}

func TestAKeyIsSealedAndKeptOutOfRepositories(t *testing.T) {
	t.Chdir(t.TempDir())
	newKey := func(path, phrase string) (string, error) {
		return NewKey(path, passphrase(phrase), vault.Cost{Passes: 1, KiB: 8})
	}
	sample.Must(t, errors.Join(os.MkdirAll("tree/.git", 0o700), os.Mkdir("tree/keys", 0o700)))
	checker(t, "!git repository")(newKey("tree/keys/a", "a"))
	checker(t, "!needs a passphrase")(newKey("a", ""))
	checker(t, "ed25519:")(newKey("a", "a"))
	checker(t, "!exists")(newKey("a", "a"))

	data, err := os.ReadFile("a")
	sample.Must(t, err)
	sealed, _ := parseKey(append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...))
	key, err := sealed.open(passphrase("a"))
	sample.Must(t, err)
	if info, _ := os.Stat("a"); info.Mode() != 0o600 {
		t.Error("its mode is", info.Mode())
	}
	if seed := key.Seed(); bytes.Contains(sealed.sealed, seed[:]) {
		t.Error("the seed is in the clear")
	}
}

func FuzzParseKey(f *testing.F) {
	f.Add([]byte(keyTitle + "\nkey: " + sample.Key(1).Public().String() + "\nsealed: AAAA\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if key, ok := parseKey(data); ok && len(key.sealed) > len(data) {
			t.Fatal("it has grown")
		}
	})
}
