package peering

// Fill is how far the node is with fetching what others have listed. Their lists
// name articles and not groups, so there is no telling when one group is complete.
type Fill struct {
	// First is set until the node has pulled all that some peer or source has.
	First bool
	// Done of Total articles have been judged. Total is 0 until a list has come, and grows with further lists.
	Done, Total int64
}

// fill counts over all the pulls under way, which mostly list the same articles.
type fill struct {
	// pulls is set if anything is pulled from, and whole once a pull has been, in any run.
	pulls, whole bool
	fetching     map[*puller]bool
	done, total  int64
}

// Fill is zero while the node has nothing to catch up on.
func (m *Monitor) Fill() Fill {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := &m.fill
	if first := f.pulls && !f.whole; first || len(f.fetching) > 0 {
		return Fill{First: first, Done: f.done, Total: f.total}
	}
	return Fill{}
}

func (m *Monitor) counting(change func(*fill)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.fill)
}

func (m *Monitor) pullerBegins(pulledBefore bool) {
	m.counting(func(f *fill) { f.pulls, f.whole = true, f.whole || pulledBefore })
}

// listing is called before a list is asked for, and what it returns with the number that are wanted.
// Those that another pull brings meanwhile are thus not counted twice.
func (m *Monitor) listing(p *puller) (listed func(wanted int)) {
	var before int64
	m.counting(func(f *fill) { before = f.done })
	return func(wanted int) {
		m.counting(func(f *fill) {
			if wanted == 0 {
				return
			}
			if f.fetching == nil {
				f.fetching = map[*puller]bool{}
			}
			f.fetching[p], f.total = true, max(f.total, min(before, f.done)+int64(wanted))
		})
	}
}

func (m *Monitor) judged(articles int) {
	m.counting(func(f *fill) { f.done = min(f.done+int64(articles), f.total) })
}

// pullEnds keeps the counts of a pull that broke off, for the next goes on from there.
func (m *Monitor) pullEnds(p *puller, whole bool) {
	m.counting(func(f *fill) {
		delete(f.fetching, p)
		if f.whole = f.whole || whole; whole && len(f.fetching) == 0 {
			f.done, f.total = 0, 0
		}
	})
}
