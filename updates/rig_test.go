package updates

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/keylist"
	"unseenet-box/updates/internal/sample"
)

// mishap is what happens to a disk at one write or sync.
type mishap int

const (
	powerCut mishap = iota
	// refusal tears one write and reports it, and lie spoils one and does not.
	refusal
	lie
	// wear refuses every write from then on, until the next start.
	wear
)

var errDisk = errors.New("input/output error")

// disk is a card in memory that keeps only what was synced.
type disk struct {
	kept, cached map[int64][512]byte
	random       *rand.Rand

	// The mishap comes at step failAt, counted from 1.
	steps, failAt int
	mishap        mishap
	off, worn     bool
}

func (d *disk) ReadAt(p []byte, at int64) (int, error) {
	if d.off {
		return 0, errDisk
	}
	for n := 0; n < len(p); {
		place := at + int64(n)
		sector, ok := d.cached[place/512]
		if !ok {
			sector = d.kept[place/512]
		}
		n += copy(p[n:], sector[place%512:])
	}
	return len(p), nil
}

func (d *disk) WriteAt(p []byte, at int64) (int, error) {
	if d.off || d.worn {
		return 0, errDisk
	}
	for n := 0; n < len(p); n += 512 {
		sector := d.kept[(at+int64(n))/512]
		copy(sector[:], p[n:])
		d.cached[(at+int64(n))/512] = sector
	}
	return len(p), d.step()
}

func (d *disk) Sync() error {
	if d.off {
		return errDisk
	}
	err := d.step()
	maps.Copy(d.kept, d.cached)
	clear(d.cached)
	return err
}

func (d *disk) step() error {
	if d.steps++; d.steps != d.failAt {
		return nil
	}
	// Each sector in flight is lost, written or garbled.
	for _, n := range slices.Sorted(maps.Keys(d.cached)) {
		switch sector := d.cached[n]; d.random.IntN(3) {
		case 0:
			d.kept[n] = sector
		case 1:
			clear(sector[d.random.IntN(80):])
			d.kept[n] = sector
		}
	}
	clear(d.cached)
	d.off, d.worn = d.mishap == powerCut, d.mishap == wear
	if d.mishap == lie {
		return nil
	}
	return errDisk
}

// box is a board with a card, whose time is the polls that a test gives it.
type box struct {
	*Slots
	t       *testing.T
	disk    *disk
	options Options
	course  course
}

const slotSize = 6 << 10

func slotOf(version string) []byte {
	return sample.Slot(bundle.Release{Version: version, Board: sample.Board}, slotSize)
}

func firstList(t testing.TB) keylist.Chain { return sample.Extend(t, nil, 2, []byte{1, 2, 3}, nil) }

func signed(t testing.TB, version string) []byte {
	return sample.Bundle(t, firstList(t), slotOf(version), 1, 2)
}

// newBox runs version 1.0.0, built with pin.
func newBox(t *testing.T, pin keylist.Chain) *box {
	in := t.TempDir()
	b := &box{t: t, options: Options{StateDir: in, ReleaseFile: filepath.Join(in, "release"), KeysFile: filepath.Join(in, "keys")}}
	if pin != nil {
		b.pin(pin)
	}
	b.flash()
	b.start()
	return b
}

func (b *box) pin(chain keylist.Chain) {
	sample.Must(b.t, os.WriteFile(b.options.KeysFile, chain.Text(), 0o600))
}

func (b *box) flash() {
	b.disk = &disk{kept: map[int64][512]byte{}, cached: map[int64][512]byte{}}
	sample.Must(b.t, errors.Join(sample.Format(b.disk, slotOf("1.0.0")), b.disk.Sync()))
}

// powerOn gets as far as the kernel, and sees that every slot that could start is whole.
func (b *box) powerOn() (sample.Start, bundle.Release) {
	b.t.Helper()
	for {
		b.disk.off, b.disk.worn = false, false
		clear(b.disk.cached)
		start, release := sample.Boot(b.disk)
		if b.disk.off {
			continue
		}
		if start.Slot == 0 {
			b.t.Fatal("no slot starts")
		}
		for _, slot := range []int{2, 3} { // either may be the last resort
			section := io.NewSectionReader(b.disk, sample.At(slot), slotSize)
			content, _ := io.ReadAll(section)
			if inside, _ := bundle.ReleaseOf(section); content[510] != 0 && !bytes.Equal(content, slotOf(inside.Version)) {
				b.t.Fatalf("slot %d has a boot sector, but is not whole", slot)
			}
		}
		return start, release
	}
}

// start cuts the power, and gets as far as init.
func (b *box) start() {
	b.t.Helper()
	for {
		start, release := b.powerOn()
		described, _ := json.Marshal(release)
		o := b.options
		o.Slot, o.Trial, o.ReleaseFile = start.Slot, start.Trial, o.ReleaseFile+release.Version
		if _, err := os.Stat(o.ReleaseFile); err != nil {
			sample.Must(b.t, os.WriteFile(o.ReleaseFile, described, 0o600))
		}
		slots, err := open(b.disk, o)
		if !b.disk.off {
			sample.Must(b.t, err)
			b.Slots, b.course = slots, course{}
			return
		}
	}
}

// run gives the reason for a restart, as soon as there is one.
func (b *box) run(length time.Duration, health Health) string {
	for range length / pollEvery {
		b.course.add(health)
		if why := b.judge(&b.course); why != "" {
			return why
		}
	}
	return ""
}

func (b *box) install(bundle []byte) error {
	_, err := b.Install(context.Background(), bytes.NewReader(bundle))
	return err
}

// update installs, tries and commits.
func (b *box) update(bundle []byte) {
	b.t.Helper()
	sample.Must(b.t, b.install(bundle))
	b.start()
	b.run(provenAfter, Health{})
	if status := b.status(); status.OnTrial || status.Last.Ending != Committed {
		b.t.Fatalf("not committed: %+v", status)
	}
}

func (b *box) status() Status {
	status, _ := b.Status(context.Background())
	return status
}

func (b *box) wantRunning(version string, onTrial bool) {
	b.t.Helper()
	if status := b.status(); status.Running.Version != version || status.OnTrial != onTrial {
		b.t.Fatalf("want %s with trial %v, got %+v", version, onTrial, status)
	}
}

func (b *box) wantLast(ending Ending, words string, failed ...string) {
	b.t.Helper()
	if status := b.status(); status.Last.Ending != ending || !strings.Contains(status.Last.Why, words) || !slices.Equal(status.Failed, failed) {
		b.t.Fatalf("want %q with %q, and %q failed; got %+v", ending, words, failed, status)
	}
}

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("want a refusal with %q, got %v", words, err)
	}
}

func (s *Slots) uncommitted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.role != atHome
}
