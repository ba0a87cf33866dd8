package index

import "sync/atomic"

// memo holds copies of what the runs have answered for some keys. Runs never change,
// so it is true until one comes or goes. A key takes the place of any other in its slot.
type memo [1024]atomic.Pointer[answer]

type answer struct {
	key   string
	value []byte
}

// GetOften is Get for a key that is asked for again and again, and has a short value.
func (v View) GetOften(name string) ([]byte, error) {
	key := []byte(name)
	if value, found := v.inBatches(key); found {
		return value, nil
	}
	f := fingerprintOf(key)
	slot := &v.x.memo[uint32(f>>32)%uint32(len(v.x.memo))]
	if known := slot.Load(); known != nil && known.key == name {
		return known.value, nil
	}
	value, err := v.inRuns(key, f)
	if value != nil && err == nil {
		slot.Store(&answer{string(key), append([]byte{}, value...)})
	}
	return value, err
}

// setRuns is for the holder of the write lock.
func (x *Index) setRuns(runs []*run) {
	x.runs = runs
	clear(x.memo[:])
}
