package backup

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"filippo.io/age"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/node"
)

const (
	passphrase = "five words make it good"
	plenty     = math.MaxUint64
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func recordsOf(dir folder.Folder, k keyring.Keys) *records.Folder {
	return must(records.Open(records.Options{Dir: dir.Records(), Key: k.Box, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)}))
}

func sample(t testing.TB, files map[string]string) Source {
	s := Source{
		About: About{Version: "0.1.0", Made: time.Unix(1_800_000_000, 0).UTC(), Locked: true}, Keys: must(keyring.Generate(rand.Reader)),
		Settings: []byte("[node]\n"), Folder: folder.Folder(t.TempDir()), Export: node.ExportNothing, Cost: 1, SpareKiB: plenty,
	}
	s.Records = recordsOf(s.Folder, s.Keys)
	err := s.Records.Write("added-later", []byte("a record"))
	for name, content := range files {
		path := filepath.Join(string(s.Folder), name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func written(t testing.TB, s Source) ([]byte, Contents) {
	var file bytes.Buffer
	contents := must(Write(t.Context(), &file, passphrase, s))
	return file.Bytes(), contents
}

// unpacked restores into a folder "in" of its own, so that a test sees what lands beside that.
func unpacked(t testing.TB, file io.Reader) (*Archive, folder.Folder, error) {
	a, err := Open(file, passphrase, plenty)
	if err != nil {
		return nil, "", err
	}
	dir := folder.Folder(filepath.Join(t.TempDir(), "in"))
	return a, dir, errors.Join(dir.Make(), a.Unpack(t.Context(), dir, recordsOf(dir, a.Keys)))
}

func filesIn(dir string, leaveOut ...string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		if slices.Contains(leaveOut, path) {
			return fs.SkipDir
		} else if !entry.IsDir() {
			files[path] = string(must(os.ReadFile(filepath.Join(dir, path))))
		}
		return nil
	})
	return files
}

func TestAllThatIsTheBoxsComesBack(t *testing.T) {
	want := map[string]string{
		"ripening/key/chain": "a chain", "keeper/ann/posts/1": "held", "keeper/ann/posts/2": "", "safety-copies/a.vault": "a vault", "bridged": "", "dates/clock": "now",
	}
	all := map[string]string{"keeper/ann/.draft": "half", "tor/state": "guards", "notes.txt": "the owner's"}
	maps.Copy(all, want)
	s := sample(t, all)
	line := fmt.Sprintf(`{"fact":{"subject":"s","value":%q}}`+"\n", strings.Repeat("v", 700_000))
	s.Export = func(ctx context.Context, w io.Writer) (node.Exported, error) {
		must(io.CopyBuffer(w, io.LimitReader(strings.NewReader(strings.Repeat(line, 4)), math.MaxInt64), make([]byte, 4000)))
		return node.ExportNothing(ctx, w)
	}
	file, contents := written(t, s)
	a, dir, err := unpacked(t, bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	if s.Format = format; a.About != s.About || !bytes.Equal(a.Settings, s.Settings) || a.parts < 3 {
		t.Errorf("%+v, %q, %d parts", a.About, a.Settings, a.parts)
	}
	if a.Keys.Box != s.Keys.Box || a.Keys.NodeSeed != s.Keys.NodeSeed || *a.Keys.Onion != *s.Keys.Onion {
		t.Error("the keys differ")
	}
	if got := filesIn(string(dir), "store", "records"); !maps.Equal(got, want) || contents != (Contents{Files: 6, Size: int64(len(file))}) {
		t.Errorf("%v, %+v", got, contents)
	}
	if record := must(recordsOf(dir, a.Keys).Read("added-later")); string(record) != "a record" {
		t.Errorf("%q", record)
	}
}

func TestAKeyFileWithoutAnOnionKeyKeepsItsAddress(t *testing.T) {
	s := sample(t, nil)
	s.Keys.Onion = nil
	file, _ := written(t, s)
	if a := must(Open(bytes.NewReader(file), passphrase, plenty)); a.Keys.OnionKey().Address() != s.Keys.OnionKey().Address() {
		t.Error("the address has changed")
	}
}

func TestWhatCannotBeReadIsCountedAndTheRestSaved(t *testing.T) {
	s := sample(t, map[string]string{"records/rotten": "x", "keeper/a name with spaces": "", "keeper/good": ""})
	if err := os.Symlink("good", filepath.Join(s.Folder.Keeper(), "link")); err != nil {
		t.Fatal(err)
	}
	file, contents := written(t, s)
	if _, _, err := unpacked(t, bytes.NewReader(file)); err != nil || contents.Lost() != 3 || contents.Files != 1 {
		t.Errorf("%+v, %v", contents, err)
	}
}

func TestEveryCutAndEveryChangeIsNoticed(t *testing.T) {
	file, _ := written(t, sample(t, map[string]string{"keeper/large": strings.Repeat("x", 64<<10)}))
	header := bytes.Index(file, []byte("\n--- ")) + 49 + 16
	places := []int{header + 64<<10 + 16, header + 64<<10 + 17, len(file) - 16, len(file) - 1} // around the end of age's first chunk, and of its last
	for at := range header + 2 {
		places = append(places, at)
	}
	for _, at := range places {
		if _, _, err := unpacked(t, bytes.NewReader(file[:at])); !errors.Is(err, ErrDamaged) {
			t.Errorf("cut at %d: %v", at, err)
		}
		changed := bytes.Clone(file)
		changed[at] ^= 4
		if _, _, err := unpacked(t, bytes.NewReader(changed)); err == nil {
			t.Errorf("a change at %d went unnoticed", at)
		}
	}
	if _, _, err := unpacked(t, bytes.NewReader(append(file, 0))); !errors.Is(err, ErrDamaged) {
		t.Errorf("with an octet more: %v", err)
	}
	broken := io.MultiReader(bytes.NewReader(file[:len(file)-9]), iotest.ErrReader(io.ErrClosedPipe))
	if _, _, err := unpacked(t, broken); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a broken upload is blamed on the file: %v", err)
	}
}

func TestABackupThatFailsMidwayDoesNotDecrypt(t *testing.T) {
	s := sample(t, map[string]string{"keeper/large": strings.Repeat("x", 200<<10)})
	s.Export = func(ctx context.Context, w io.Writer) (node.Exported, error) {
		must(node.ExportNothing(ctx, w))
		return node.Exported{}, io.ErrClosedPipe
	}
	var file bytes.Buffer
	if _, err := Write(t.Context(), &file, passphrase, s); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatal(err)
	}
	if n, err := io.Copy(io.Discard, must(age.Decrypt(&file, must(age.NewScryptIdentity(passphrase))))); err == nil || n == 0 {
		t.Errorf("%d octets, %v", n, err)
	}
}

type entry struct {
	tar.Header
	content string
}

func plain(name, content string) entry {
	return entry{tar.Header{Name: name, Size: int64(len(content))}, content}
}

// archive packs a good beginning, the entries, and a good end.
func archive(entries ...entry) []byte {
	key := func(size int) string { return strings.Repeat("A", (size*4+2)/3) + strings.Repeat("=", (3-size%3)%3) }
	return tarOf(slices.Concat([]entry{
		plain(aboutName, `{"unseenet-box-backup":1}`),
		plain(keysName, fmt.Sprintf(`{"box_key":%q,"node_seed":%[1]q,"onion_key":%q}`, key(32), key(64))), plain(settingsName, ""),
	}, entries, []entry{plain(partName(1), `{"end":{}}`)})...)
}

func tarOf(entries ...entry) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, e := range entries {
		_ = w.WriteHeader(&e.Header) // after one that lies about its size, nothing more is written
		_, _ = io.WriteString(w, e.content)
	}
	_ = w.Close()
	return packed.Bytes()
}

func sealed(content []byte) *bytes.Buffer {
	var file bytes.Buffer
	w := must(encrypt(&file, passphrase, 1, plenty))
	must(w.Write(content))
	must(0, w.Close())
	return &file
}

func hostile() [][]byte {
	all := [][]byte{
		archive(entry{Header: tar.Header{Name: "files/keeper/link", Typeflag: tar.TypeSymlink, Linkname: ".."}}),
		archive(entry{Header: tar.Header{Name: "files/keeper/link", Typeflag: tar.TypeLink, Linkname: keysName}}),
		archive(entry{Header: tar.Header{Name: "files/keeper/huge", Size: 1 << 40}}),
		archive(entry{Header: tar.Header{Name: "records/huge", Size: records.MaxSize + 1}}),
		archive(plain(partName(1), ""), plain(partName(3), "")),
		archive(plain("files/keeper/a", ""), plain("files/keeper/a/b", "")),
		archive(plain("files/keeper/a/b", ""), plain("files/keeper/a", "")),
		archive(plain("files/dates/clock/a", "")), archive(plain("files/keeper", "")),
	}
	for _, name := range []string{
		"files/../out", "files/keeper/../../out", "files/keeper/../keys", "files//keeper", "files/keys", "files/tor/torrc", "files/store/format",
		"files/keeper/.draft", "files/keeper/a\nb", "files/keeper/" + strings.Repeat("a/", 200) + "a", "records/../keys", "records/a.copy", "out", keysName,
	} {
		all = append(all, archive(plain(name, "x")))
	}
	return all
}

func TestHostileArchivesAreRefused(t *testing.T) {
	if _, _, err := unpacked(t, sealed(archive())); err != nil {
		t.Fatal(err)
	}
	for i, content := range hostile() {
		if _, _, err := unpacked(t, sealed(content)); !errors.Is(err, ErrDamaged) {
			t.Errorf("archive %d: %v", i, err)
		}
	}
}

// FuzzUnpack starts behind the encryption, which no fuzzer gets through. Only the box's own files may land anywhere.
func FuzzUnpack(f *testing.F) {
	f.Add(archive(plain("records/a", "b"), plain("files/keeper/a/b", "c")))
	for _, content := range hostile() {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		_, dir, err := unpacked(t, sealed(content))
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrForeign) && !errors.Is(err, ErrNewer) {
			t.Error(err)
		}
		if dir == "" {
			return
		}
		for path := range filesIn(filepath.Dir(string(dir)), "in/store", "in/records") {
			if inside, ok := strings.CutPrefix(path, "in/"); !ok || !mayHold(inside) {
				t.Errorf("%q was written", path)
			}
		}
	})
}

func TestEachWrongFileIsNamed(t *testing.T) {
	good := sealed(archive()).String()
	var forAKey bytes.Buffer
	must(0, must(age.Encrypt(&forAKey, must(age.GenerateX25519Identity()).Recipient())).Close())
	for _, c := range []struct {
		file, passphrase string
		spareKiB         uint64
		want             string
	}{
		{good, passphrase + " ", plenty, ErrPassphrase.Error()},
		{good, "", plenty, ErrPassphrase.Error()},
		{"\xff\xd8 a photo", passphrase, plenty, ErrForeign.Error()},
		{forAKey.String(), passphrase, plenty, ErrForeign.Error()},
		{sealed([]byte("a diary")).String(), passphrase, plenty, ErrForeign.Error()},
		{sealed(tarOf(plain("diary.txt", "{}"))).String(), passphrase, plenty, ErrForeign.Error()},
		{sealed(tarOf(plain(aboutName, `{"made":7,"unseenet-box-backup":2}`))).String(), passphrase, plenty, ErrNewer.Error()},
		{strings.Replace(good, " 1\n", " 19\n", 1), passphrase, plenty, "more than 256 MiB"},
		{strings.Replace(good, " 1\n", " 18\n", 1), passphrase, 100 << 10, "takes 256 MiB of memory for a moment, and 100 are free"},
	} {
		if _, err := Open(strings.NewReader(c.file), c.passphrase, c.spareKiB); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %q, want %q", err, c.want)
		}
	}
}

func TestOnlyALaterReleasesBackupIsTooNew(t *testing.T) {
	for version, fits := range map[string]bool{"0.9.3": true, "0.10.0": true, "": true, "0.10.1": false, "1.0.0-rc1": false} {
		if err := (About{Version: version}).Fits("0.10.0"); (err == nil) != fits {
			t.Errorf("%q: %v", version, err)
		}
	}
}

func TestANewPassphraseCanBeTypedAgainAndIsNotShort(t *testing.T) {
	for text, good := range map[string]bool{
		"twelve chars": true, "двенадцать б": true, "elevenchars": false, "пять слов": false, "short        ": false,
		"a pasted line end\n": false, "not UTF-8 at all \xe9": false, strings.Repeat("x", 1025): false,
	} {
		if err := CheckPassphrase(text); (err == nil) != good {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func TestAFileIsWholeOrAbsentAndReplacedOnlyIfAsked(t *testing.T) {
	dir, now := t.TempDir(), time.Unix(1_800_000_000, 0)
	writing := func(text string, err error) func(io.Writer) error {
		return func(w io.Writer) error { must(io.WriteString(w, text)); return err }
	}
	holds := func(want map[string]string) {
		t.Helper()
		if got := filesIn(dir); !maps.Equal(got, want) {
			t.Errorf("the folder holds %q", got)
		}
	}
	const name = "box-backup-2027-01-15.tar.age"
	f := must(FileAt(dir, now, false))
	if f.Write(writing("half", io.ErrClosedPipe)) == nil {
		t.Error("a failure was not passed on")
	}
	holds(nil)
	must(0, f.Write(writing("first", nil)))
	_, early := FileAt(dir, now, false)
	if late := f.Write(writing("second", nil)); !strings.Contains(fmt.Sprint(early), "--force") || late == nil {
		t.Error(early, late)
	}
	f = must(FileAt(dir, now, true))
	_ = f.Write(writing("half", io.ErrClosedPipe))
	holds(map[string]string{name: "first"})
	must(0, f.Write(writing("third", nil)))
	holds(map[string]string{name: "third"})
	link := filepath.Join(t.TempDir(), "link")
	must(0, os.Symlink(f.Path, link))
	for path, want := range map[string]string{link: "not a plain file", dir + "/absent/": "cannot write"} {
		if _, err := FileAt(path, now, true); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
