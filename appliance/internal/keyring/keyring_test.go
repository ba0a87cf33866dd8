package keyring

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/internal/vault"
)

const plenty = 1 << 20 // KiB

func sample(t testing.TB, passphrase string) (Keys, File) {
	t.Helper()
	k := Keys{Box: sha256.Sum256([]byte("box")), NodeSeed: sha256.Sum256([]byte("node")), Onion: &OnionKey{1, 2, 3}}
	file, err := Seal(k, passphrase, vault.FastCost(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return k, file
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func load(dir folder.Folder) (File, error) { return Load(dir, slog.New(slog.DiscardHandler)) }

func TestOnlyThePassphraseOpensALockedFile(t *testing.T) {
	for _, passphrase := range []string{"", "blåbær"} {
		dir := folder.Folder(t.TempDir())
		want, file := sample(t, passphrase)
		if err := Save(dir, file); err != nil {
			t.Fatal(err)
		}
		file, err := load(dir)
		if err != nil || file.Locked != (passphrase != "") {
			t.Fatalf("locked: %v, %v", file.Locked, err)
		}
		if got, err := file.Open(passphrase, plenty); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("other keys came back: %v", err)
		}
		if _, err := file.Open("wrong", plenty); file.Locked != errors.Is(err, ErrPassphrase) {
			t.Errorf("with a wrong passphrase: %v", err)
		}
		if bare := bytes.Contains(file.bytes(), want.NodeSeed[:]); bare == file.Locked {
			t.Errorf("locked is %v, and the seed is bare: %v", file.Locked, bare)
		}
	}
}

func TestAnyDamageIsNoticed(t *testing.T) {
	_, file := sample(t, "secret")
	for i := range file.bytes() {
		flipped := file.bytes()
		flipped[i] ^= 1
		for _, data := range [][]byte{flipped, file.bytes()[:i]} {
			if _, err := parse(data); !errors.Is(err, errDamaged) {
				t.Fatalf("at octet %d: %v", i, err)
			}
		}
	}
}

// These states include all that a power cut during the first Save can leave.
func TestEveryStateOfTheTwoFiles(t *testing.T) {
	_, file := sample(t, "")
	states := map[string][]byte{"absent": nil, "empty": {}, "cut": file.bytes()[:50], "whole": file.bytes()}
	for first := range states {
		for second := range states {
			for _, store := range []bool{false, true} {
				dir := folder.Folder(t.TempDir())
				write(t, filepath.Join(string(dir), ".keys.draft-1"), file.bytes()[:70])
				for i, state := range []string{first, second} {
					if state != "absent" {
						write(t, dir.Keys()[i], states[state])
					}
				}
				if store {
					write(t, dir.Store(), nil)
				}
				_, err := load(dir)
				var right bool
				switch {
				case first == "whole" || second == "whole":
					one, _ := os.ReadFile(dir.Keys()[0])
					other, _ := os.ReadFile(dir.Keys()[1])
					right = err == nil && bytes.Equal(one, file.bytes()) && bytes.Equal(other, one)
				case first == "absent" && second == "absent" && !store:
					right = errors.Is(err, ErrNone)
				default:
					right = err != nil && !errors.Is(err, ErrNone) && strings.Contains(err.Error(), "from a backup")
				}
				if !right {
					t.Errorf("%s and %s, store %v: %v", first, second, store, err)
				}
			}
		}
	}
}

func TestANewerFileIsNotMendedAway(t *testing.T) {
	dir := folder.Folder(t.TempDir())
	_, file := sample(t, "")
	newer := []byte(magic + "\x02Uwho knows")
	sum := sha256.Sum256(newer)
	write(t, dir.Keys()[0], append(newer, sum[:]...))
	write(t, dir.Keys()[1], file.bytes())
	if _, err := load(dir); !errors.Is(err, errNewer) {
		t.Error(err)
	}
}

// A real Tor made the key in testdata, on a private network, and gave this address.
func TestTheOnionAddressIsTors(t *testing.T) {
	text, err := readVault("testdata/onion_key.vault", "test", plenty)
	if err != nil {
		t.Fatal(err)
	}
	key, err := parseOnionKey(string(text))
	if err != nil {
		t.Fatal(err)
	}
	if got := key.Address(); got != "hskm232uz3pnnliwm3cnp5q2kkpecbcq3r5u23ge734psgtnrugu4nqd.onion" {
		t.Error(got)
	}
}

func TestPrintingShowsNoSecret(t *testing.T) {
	k, _ := sample(t, "")
	if got := fmt.Sprintf("%v %+v %x", k, &k, k); strings.ContainsAny(got, "0123456789") {
		t.Error(got)
	}
}

func FuzzFiles(f *testing.F) {
	_, file := sample(f, "")
	f.Add(file.bytes()[:len(file.bytes())-sha256.Size])
	f.Add([]byte("ED25519-V3:" + strings.Repeat("A", 86) + "=="))
	f.Fuzz(func(t *testing.T, data []byte) {
		if key, err := parseOnionKey(string(data)); err == nil && len(key.Address()) != 62 {
			t.Error(key.Address())
		}
		sum := sha256.Sum256(data)
		data = append(bytes.Clone(data), sum[:]...)
		if file, err := parse(data); err == nil {
			if _, err := file.Open("", 0); file.Locked && err == nil || !bytes.Equal(file.bytes(), data) {
				t.Errorf("%q opens without memory for Argon2, or is not written back as it was", data)
			}
		}
	})
}

func TestTheOnionKeyIsForLife(t *testing.T) {
	made, err := Generate(rand.Reader)
	if err != nil || made.Onion == nil || made.OnionKey() != made.Onion || made.Onion[0]&7 != 0 || made.Onion[31]>>6 != 1 {
		t.Errorf("a new box has no clamped key of its own: %v", err)
	}
	// Whoever has been given this address counts on it never to change.
	k, _ := sample(t, "")
	k.Onion = nil
	if got := k.OnionKey().Address(); got != "lf5d7ug7wnjetvfkweuypymwe3pv7bnp44iz3csahqtpvhktsae7taad.onion" {
		t.Error(got)
	}
}
