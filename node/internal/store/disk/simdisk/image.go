package simdisk

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
)

const (
	sector = 512
	page   = 4096
)

// Image is a disk's content, by name.
type Image map[string][]byte

// PowerCut returns what the disk might hold if the power went now. The disk itself carries on.
// bbolt's file is treated worse than any card would: it may be stale, torn or missing even though it was synced.
func (d *Disk) PowerCut(random *rand.Rand) Image {
	d.mu.Lock()
	defer d.mu.Unlock()
	luck := []float64{0, 0.5, 0.9, 0.99, 1}[random.IntN(5)]
	survives := func() bool { return random.Float64() < luck }
	names := maps.Clone(d.durable)
	for _, r := range d.renames {
		if survives() {
			r.apply(names)
		}
	}
	image := Image{}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if f := names[name]; !f.mirrored {
			image[name] = f.afterCut(survives)
		} else if random.IntN(8) > 0 {
			image[name] = f.anyVersion(random)
		}
	}
	return image
}

// afterCut lets each sector of each unsynced write arrive or not.
func (f *file) afterCut(survives func() bool) []byte {
	data := slices.Clone(f.durable)
	for _, e := range f.edits {
		if e.data == nil && survives() {
			data = e.apply(data)
		}
		for len(e.data) > 0 {
			n := min(len(e.data), sector-e.offset%sector)
			if survives() {
				data = edit{e.offset, e.data[:n]}.apply(data)
			}
			e = edit{e.offset + n, e.data[n:]}
		}
	}
	return data
}

func (f *file) anyVersion(random *rand.Rand) []byte {
	data := slices.Clone(f.data)
	if len(f.versions) == 0 {
		return data
	}
	older := f.versions[random.IntN(len(f.versions))]
	switch random.IntN(7) {
	case 0, 1:
		return slices.Clone(older)
	case 2:
		for at := 0; at < min(len(data), len(older)); at += page {
			if random.IntN(4) == 0 {
				copy(data[at:], older[at:min(at+page, len(older))])
			}
		}
	}
	return data
}

// Load makes a disk of an image. dir must be an empty directory; mirrored names bbolt's file.
func Load(dir string, image Image, mirrored string) (*Disk, error) {
	d := New(dir)
	for name, data := range image {
		f := &file{disk: d, name: name, data: slices.Clone(data), durable: slices.Clone(data), mirrored: name == mirrored}
		d.names[name], d.durable[name] = f, f
		if !f.mirrored {
			continue
		}
		if err := os.WriteFile(d.Path(name), data, 0o600); err != nil {
			return nil, err
		}
	}
	return d, nil
}
