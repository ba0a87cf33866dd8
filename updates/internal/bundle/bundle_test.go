package bundle_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"unseenet-box/internal/vectors"
	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/keylist"
	"unseenet-box/updates/internal/sample"
)

var release = bundle.Release{Version: "1.1.0", Board: sample.Board}

func lists(t testing.TB) keylist.Chain { return sample.Extend(t, nil, 1, []byte{1}, nil) }

// take is what a box does before it writes a slot.
func take(known keylist.Known, folder string, data []byte) (bundle.Release, []byte, error) {
	b, err := bundle.Read(bytes.NewReader(data))
	if err != nil {
		return bundle.Release{}, nil, err
	}
	if err := b.Verify(known.Learn(b.Chain)); err != nil {
		return bundle.Release{}, nil, err
	}
	spool, err := b.Spool(folder)
	if err != nil {
		return bundle.Release{}, nil, err
	}
	defer spool.Close()
	slot, err := io.ReadAll(io.NewSectionReader(spool, 0, b.Size))
	return b.Release, slot, err
}

// byHand signs a bundle of any description, with a further file in the head and another after it.
func byHand(t *testing.T, description, further string, slot []byte) []byte {
	chain := string(lists(t).Text())
	sums := fmt.Sprintf("%x  release.json\n%x  release-keys\n%x  unseenet-box.slot\n",
		sha256.Sum256([]byte(description)), sha256.Sum256([]byte(chain)), sha256.Sum256(slot))
	signature := keylist.Release.Text(keylist.Release.Sign(nil, sample.Key(1), []byte(sums)))
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, f := range [][2]string{
		{"release.json", description}, {"notes", further}, {"release-keys", chain}, {"SHA256SUMS.txt", sums},
		{"SHA256SUMS.txt.sig", signature}, {"later", "a later form of slot"}, {"unseenet-box.slot", string(slot)},
	} {
		headerErr := archive.WriteHeader(&tar.Header{Name: f[0], Size: int64(len(f[1]))})
		_, err := io.WriteString(archive, f[1])
		sample.Must(t, errors.Join(headerErr, err))
	}
	sample.Must(t, archive.Close())
	return packed.Bytes()
}

func TestWhatASignatureDoesNotExcuse(t *testing.T) {
	slot, known := sample.Slot(release, 2048), keylist.Pin(lists(t)[0].List)
	const good = `{"v":1,"version":"1.1.0","board":"rpi-arm64","size":2048,"later":true}`
	if _, _, err := take(known, t.TempDir(), byHand(t, good, "news", slot)); err != nil {
		t.Fatal("there is no room for later additions:", err)
	}
	with := func(old, changed string) []byte { return byHand(t, strings.Replace(good, old, changed, 1), "", slot) }
	for words, data := range map[string][]byte{
		"but holds 1.1.0":    with("1.1.0", "9.0.0"),
		"later format":       with(`"v":1,"version":"1.1.0"`, `"v":2,"version":[]`),
		"not of the form":    with("1.1.0", "1.1"),
		"describes no slot":  with("2048", "999999999999"),
		"cut short":          with("2048", "4096"),
		"this is no slot":    byHand(t, good, "", make([]byte, 2048)),
		"its head has 1 MiB": byHand(t, good, strings.Repeat("x", bundle.MaxHead), slot),
	} {
		if _, _, err := take(known, t.TempDir(), data); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("want %q, got %v", words, err)
		}
	}
}

// harmless fails if data is taken for anything but the release that was signed.
func harmless(t *testing.T, known keylist.Known, folder string, data []byte) {
	if got, slot, err := take(known, folder, data); err == nil && (got != release || !bytes.Equal(slot, sample.Slot(release, 2048))) {
		t.Fatalf("%v was taken", got)
	}
}

func TestNoFlipOrCutMakesAnotherRelease(t *testing.T) {
	good, known, folder := sample.Bundle(t, lists(t), sample.Slot(release, 2048), 1), keylist.Pin(lists(t)[0].List), t.TempDir()
	for at := 0; at < len(good); at += 47 * vectors.Stride() {
		flipped := bytes.Clone(good)
		flipped[at] ^= 1
		harmless(t, known, folder, flipped)
		harmless(t, known, folder, good[:at])
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample.Bundle(f, lists(f), sample.Slot(release, 2048), 1))
	known, folder := keylist.Pin(lists(f)[0].List), f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) { harmless(t, known, folder, data) })
}

func FuzzReleaseOf(f *testing.F) {
	f.Add(sample.Slot(release, 2048))
	f.Fuzz(func(t *testing.T, slot []byte) {
		if got, err := bundle.ReleaseOf(bytes.NewReader(slot)); err == nil && (got.Version == "" || len(got.Version+got.Board) > 128) {
			t.Fatalf("%q", got)
		}
	})
}
