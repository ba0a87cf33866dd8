package index

// View reads the index with a batch on top. It, and all that it returns, is valid
// only under the caller's read lock and inside Guard, and until that batch changes.
type View struct {
	x   *Index
	top *Batch
}

// View lays top, which may be nil, over the index.
func (x *Index) View(top *Batch) View { return View{x, top} }

func (v View) batches() [3]*Batch { return [3]*Batch{v.top, v.x.active, v.x.frozen} }

// Get returns nil if key is absent.
func (v View) Get(name string) ([]byte, error) {
	key := []byte(name)
	if value, found := v.inBatches(key); found {
		return value, nil
	}
	return v.inRuns(key, fingerprintOf(key))
}

func (v View) inBatches(key []byte) (value []byte, found bool) {
	for _, b := range v.batches() {
		if value, found = b.get(key); found {
			break
		}
	}
	return value, found
}

func (v View) inRuns(key []byte, f fingerprint) ([]byte, error) {
	touchLines(v.x.runs, f)
	for _, r := range v.x.runs {
		if !r.mayHold(f) {
			continue
		}
		if value, found, err := r.get(key); found || err != nil {
			return value, err
		}
	}
	return nil, nil
}

// Scan visits the keys at or after from that begin with prefix, in order, until
// visit returns false. from begins with prefix. The key is valid only in that call.
func (v View) Scan(prefix, from string, visit func(key, value []byte) bool) error {
	m, _ := v.x.mergers.Get().(*merger)
	if m == nil {
		m = &merger{}
	}
	defer v.x.mergers.Put(m)
	defer m.release()
	for _, b := range v.batches() {
		if !b.empty() {
			m.add(b, nil)
		}
	}
	f := fingerprintOf([]byte(prefix[:min(len(prefix), Stem)]))
	touchLines(v.x.runs, f)
	for _, r := range v.x.runs {
		if len(prefix) < Stem || r.mayHold(f) {
			m.add(nil, r)
		}
	}
	return m.each(prefix, from, func(key, value []byte) bool { return value == nil || visit(key, value) })
}
