package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seglog"
)

// Pressure says why MakeRoom could not make enough.
type Pressure int

// The pressures.
const (
	Roomy Pressure = iota
	// OfState: what may never be given up fills the size alone, so nothing was.
	OfState
	// OfRecent: all that may be given up has been.
	OfRecent
	// OfDoubt: nothing is given up while the clock is not believed.
	OfDoubt
)

// MakeRoom brings a store that is near its size back under the marks, by giving up its oldest
// posts, and raises the Floors to match. Call Expire first. With nothing to do, nothing is written.
func (s *Store) MakeRoom(ctx context.Context, p Shedding) (Pressure, error) {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	defer s.room.announce()
	pressure, err := s.makeRoom(ctx, s.newShedder(p))
	if errors.Is(err, index.ErrDamaged) && s.mend() == nil {
		pressure, err = s.makeRoom(ctx, s.newShedder(p))
	}
	if !s.Pressed() {
		pressure = Roomy
	}
	s.room.lent.Store(0)
	s.room.stuck.Store(pressure != Roomy)
	return pressure, errors.Join(err, s.Sync())
}

// makeRoom gives Roomy if it freed what it set out to, though writers may have taken that since.
func (s *Store) makeRoom(ctx context.Context, x *shedder) (Pressure, error) {
	pressed := s.Pressed()
	if pressed && s.index.Aside() > 0 {
		s.index.DropAside()
		pressed = s.Pressed()
	}
	if s.indexPressed() && s.indexLoose() { // up to half of it may be dead, and no post should go for that
		if err := s.compact(); errors.Is(err, index.ErrDamaged) {
			return OfRecent, err
		}
		pressed = s.Pressed()
	}
	switch {
	case !pressed && s.Floors().Posts.IsZero():
		return Roomy, nil
	case !s.believed():
		_, err := s.squeeze(ctx)
		return OfDoubt, err
	}
	before, live := s.load(), s.liveWeight()
	if err := x.scan(ctx, victim{}); err != nil {
		return OfRecent, err
	}
	if !pressed {
		return Roomy, x.run(ctx)
	}
	// The index is taken to shrink with what lives.
	swell := 1 + float64(2*before.inUse)/float64(max(live, 1))
	if float64(live-x.posts)*swell > float64(s.mark(postsUpTo)) {
		_, err := s.squeeze(ctx)
		return OfState, err
	}
	oversize := before.total() > s.room.size.Load()
	if x.need = live + before.index + s.wanting() - s.mark(shedTo); oversize {
		x.need = live - int64(float64(s.mark(shedTo))/swell)
	}
	if s.indexPressed() {
		x.need = max(x.need, live/8)
	}
	if err := x.run(ctx); err != nil {
		return OfRecent, err
	}
	// What was given up stays in the index until a merge, and these cannot wait for one.
	if oversize && x.freed > live/4 || x.freed > 0 && s.indexPressed() {
		if err := s.compact(); err != nil {
			return OfRecent, err
		}
	}
	return s.reclaim(ctx, x)
}

// reclaim turns what was given up into room, and gives up more where that was spread too thin to be cleaned.
func (s *Store) reclaim(ctx context.Context, x *shedder) (Pressure, error) {
	for {
		excess, err := s.squeeze(ctx)
		switch {
		case err != nil || x.freed < x.need:
			return OfRecent, err
		case excess < s.mark(shedFrom-cleanTo-1):
			return Roomy, nil
		}
		x.need = x.freed + s.mark(2)
		if err = x.scan(ctx, victim{}); err == nil {
			err = x.run(ctx)
		}
		if err != nil {
			return OfRecent, err
		}
	}
}

func (s *Store) indexPressed() bool { return s.load().inUse > s.indexLimit/100*shedFrom }

func (s *Store) indexLoose() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.index.Loose()
}

func (s *Store) liveWeight() (total int64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, weight := range s.tally.live {
		total += weight
	}
	return total
}

// squeeze frees the emptiest segments until the store is under cleanTo. Writers go on meanwhile,
// so it counts what it has freed, and leaves what they add to the next round.
func (s *Store) squeeze(ctx context.Context) (excess int64, err error) {
	if excess = s.load().total() + s.wanting() - s.mark(cleanTo); s.room.size.Load() == 0 {
		return 0, nil
	}
	segments, dead := s.log.Segments(), map[uint32]int64{}
	for _, seg := range segments {
		dead[seg.ID] = int64(seg.End) - s.liveIn(seg.ID)
	}
	share := func(seg seglog.Segment) float64 { return float64(dead[seg.ID]) / float64(max(seg.End, 1)) }
	slices.SortStableFunc(segments, func(a, b seglog.Segment) int { return cmp.Compare(share(b), share(a)) })
	for _, seg := range segments {
		// Below a sixteenth the framing of the records would pass for a gain.
		least := max(int64(seg.End)/16, 8<<10)
		if excess <= 0 || dead[seg.ID] < least {
			continue
		}
		gain := dead[seg.ID] - s.notesIn(seg.ID)
		if gain < least {
			continue
		}
		if err := s.free(ctx, seg.ID); err != nil {
			return excess, err
		}
		excess -= gain
	}
	return excess, nil
}
