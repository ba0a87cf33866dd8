package updates

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/card"
	"unseenet-box/updates/internal/sample"
)

func TestARefusedBundleChangesNothing(t *testing.T) {
	b := committed(t)
	good, lists := signed(t, "1.2.0"), firstList(t)
	flipped := bytes.Clone(good)
	flipped[len(good)-2000] ^= 1
	for words, bad := range map[string][]byte{
		"no update for the box":     []byte("<html>Not found</html>"),
		"do not unpack":             nil,
		"cut short":                 good[:len(good)-2000],
		"slot does not match":       flipped,
		"release.json does not":     bytes.Replace(good, []byte("1.2.0"), []byte("1.9.0"), 1),
		"not signed":                sample.Bundle(t, lists, slotOf("1.2.0")),
		"1 of the 2 signatures":     sample.Bundle(t, lists, slotOf("1.2.0"), 1, 1, 9),
		"from the right publisher":  sample.Bundle(t, sample.Extend(t, nil, 1, []byte{9}, nil), slotOf("1.2.0"), 9),
		"1.1.0 " + NotNewer:         signed(t, "1.1.0"),
		"1.0.9 " + NotNewer:         signed(t, "1.0.9"),
		"1.1.0-rc.1 " + NotNewer:    signed(t, "1.1.0-rc.1"),
		"is for toaster, and this ": sample.Bundle(t, lists, sample.Slot(bundle.Release{Version: "1.2.0", Board: "toaster"}, slotSize), 1, 2),
	} {
		before := maps.Clone(b.disk.kept)
		wantRefusal(t, b.install(bad), words)
		if !maps.Equal(before, b.disk.kept) {
			t.Fatalf("%q changed the card", words)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(b.options.StateDir, "slot*")); left != nil {
		t.Fatal("left behind:", left)
	}
	b.update(signed(t, "1.10.0"))
}

func TestCheckNeedsOnlyTheHead(t *testing.T) {
	b := newBox(t, firstList(t))
	source := bytes.NewReader(signed(t, "1.1.0"))
	release, err := b.Check(t.Context(), source)
	if err != nil || release != (Release{"1.1.0", sample.Board}) || source.Len() < slotSize || b.status().Staged != (Release{}) {
		t.Fatalf("%v, %v, with %d octets unread", release, err, source.Len())
	}
}

func TestAStagedReleaseCanBeReplacedOrTakenBack(t *testing.T) {
	b := newBox(t, firstList(t))
	sample.Must(t, errors.Join(b.install(signed(t, "1.1.0")), b.install(signed(t, "1.2.0"))))
	b.run(settledAfter, Health{})
	if staged := b.status().Staged.Version; staged != "1.2.0" {
		t.Fatal("staged:", staged)
	}
	sample.Must(t, b.Discard(t.Context()))
	b.start()
	b.wantRunning("1.0.0", false)
	if b.disk.kept[sample.At(3)/512] != [512]byte{} {
		t.Fatal("the slot could still be started")
	}
}

func TestOneInstallAtATime(t *testing.T) {
	b := newBox(t, firstList(t))
	whole := signed(t, "1.1.0")
	source, sink := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := b.Install(ctx, source)
		source.Close()
		done <- err
	}()
	_, _ = sink.Write(whole[:100])
	for _, err := range []error{b.install(whole), b.Discard(ctx), b.Forget()} {
		wantRefusal(t, err, "being installed")
	}
	cancel()
	_, _ = sink.Write(whole[100:])
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	b.update(whole)
}

// onFile gives the slots of a new card that is a file.
func onFile(t *testing.T, slot []byte) (*os.File, Options) {
	o := newBox(t, firstList(t)).Slots.options
	o.Disk = filepath.Join(t.TempDir(), "card")
	file, err := os.Create(o.Disk)
	sample.Must(t, err)
	t.Cleanup(func() { file.Close() })
	sample.Must(t, errors.Join(file.Truncate(sample.CardSize), sample.Format(file, slot)))
	return file, o
}

func TestInstallingTakesLittleMemory(t *testing.T) {
	file, o := onFile(t, slotOf("1.0.0"))
	slots, err := Open(o)
	sample.Must(t, err)
	defer slots.Close()
	slot := sample.Slot(bundle.Release{Version: "1.1.0", Board: sample.Board}, 8<<20+123)
	source := bytes.NewReader(sample.Bundle(t, firstList(t), slot, 1, 2))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = slots.Install(t.Context(), source)
	runtime.ReadMemStats(&after)
	sample.Must(t, err)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 3<<20 {
		t.Errorf("it took %d KiB", taken>>10)
	}
	written, _ := io.ReadAll(io.NewSectionReader(file, sample.At(3), int64(len(slot))))
	if start, _ := sample.Boot(card.File{File: file}); start != (sample.Start{Slot: 3, Trial: true}) || !bytes.Equal(written, slot) {
		t.Errorf("%+v starts, or the slot differs", start)
	}
}

func TestASlotThatIsTooBigIsRefused(t *testing.T) {
	b := newBox(t, firstList(t))
	mbr := b.disk.kept[0]
	copy(mbr[446+2*16+12:], "\x0a\x00\x00\x00")
	b.disk.kept[0] = mbr
	b.start()
	wantRefusal(t, b.install(signed(t, "1.1.0")), "this card's slots have")
}

func TestAnotherDiskIsLeftAlone(t *testing.T) {
	file, o := onFile(t, slotOf("1.0.0"))
	_, err := file.WriteAt([]byte{0, 8, 0, 0}, 446+8) // a first partition at 1 MiB, where the record would go
	sample.Must(t, err)
	_, err = Open(o)
	wantRefusal(t, err, "not those of the box's image")
}

func FuzzRecord(f *testing.F) {
	f.Add(`{"v":1,"following":true,"publishers":[{"hashes":["a"]}]}`, 2, 3)
	f.Fuzz(func(t *testing.T, text string, home, trial int) {
		st, err := stateOf(card.Record{Home: home, Trial: trial, State: text})
		if err != nil || st.Home == 0 {
			return
		}
		st.publisher()
		if record, err := st.record(); err != nil || record.Home != home || strings.Contains(record.State, "\x00") {
			t.Fatalf("%+v, %v", record, err)
		}
	})
}
