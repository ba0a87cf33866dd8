package simdisk

import (
	"maps"
	"math/rand/v2"
	"slices"
)

const sector = 512

// Image is a disk's content, by name.
type Image map[string][]byte

// PowerCut returns what the disk might hold if the power went now. The disk itself carries on.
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
		image[name] = names[name].afterCut(survives)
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

// Image returns the content as reads see it, which is what a process leaves when it dies.
func (d *Disk) Image() Image {
	d.mu.Lock()
	defer d.mu.Unlock()
	image := Image{}
	for name, f := range d.names {
		image[name] = slices.Clone(f.data)
	}
	return image
}

// Load makes a disk of an image.
func Load(image Image) *Disk {
	d := New()
	for name, data := range image {
		f := &file{disk: d, name: name, data: slices.Clone(data), durable: slices.Clone(data)}
		d.names[name], d.durable[name] = f, f
	}
	return d
}
