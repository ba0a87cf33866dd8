package history

import (
	"encoding/json"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

type card struct {
	file    []byte
	saves   int
	failure error
}

func (c *card) Load() (s Saved, err error) {
	if c.file == nil {
		return s, nil
	}
	return s, json.Unmarshal(c.file, &s)
}

func (c *card) Save(s Saved) (err error) {
	if c.saves++; c.failure != nil {
		return c.failure
	}
	c.file, err = json.Marshal(s)
	return err
}

// box samples each minute. Its clock is ahead by skew.
type box struct {
	card
	*History
	sample Sample
	skew   time.Duration
}

func simulate(t *testing.T, test func(t *testing.T, b *box)) {
	synctest.Test(t, func(t *testing.T) {
		b := &box{sample: Sample{Believed: true, Taken: 5000, Written: 1 << 30, Used: 77}}
		b.plugIn()
		test(t, b)
	})
}

func (b *box) plugIn() {
	b.History = Open(&b.card, slog.New(slog.DiscardHandler))
	b.sample.TakenBefore = b.sample.Taken
	b.look()
}

func (b *box) look() {
	b.sample.At = time.Now().Add(b.skew)
	b.Add(b.sample)
	b.SaveIfDue()
}

func (b *box) run(d time.Duration, articlesAMinute int64) {
	for range d / time.Minute {
		b.sample.Taken += articlesAMinute
		b.sample.Written += 10
		b.look()
		time.Sleep(time.Minute)
	}
}

func seen(spans []Span) (count int, taken int64) {
	for _, s := range spans {
		if s.Seen {
			count, taken = count+1, taken+s.Taken
		}
	}
	return count, taken
}

func TestAPulledPlugCostsTheMonthAnHourAtMost(t *testing.T) {
	simulate(t, func(t *testing.T, b *box) {
		b.run(50*day, 1)
		b.plugIn()
		month := b.Month(time.Now())
		if count, taken := seen(month); count != 30 || taken < 29*1440-60 || taken > 29*1440 {
			t.Errorf("%d days with %d articles", count, taken)
		}
		if first := month[0]; first != (Span{time.Now().Add(-29 * day).Unix(), 1440, 14400, 77, true}) {
			t.Errorf("the first day is %+v", first)
		}
		if hour := b.Day(time.Now())[0]; hour.Taken != 60 {
			t.Errorf("the first hour is %+v", hour)
		}
		if len(b.file) > 8<<10 {
			t.Errorf("the file has %d octets", len(b.file))
		}
	})
}

func TestAnIdleBoxSavesFourTimesADay(t *testing.T) {
	simulate(t, func(t *testing.T, b *box) {
		if b.run(10*day+time.Minute, 0); b.saves != 40 {
			t.Errorf("%d saves in ten days", b.saves)
		}
	})
}

func TestTimeThatTheBoxWasOffIsAGap(t *testing.T) {
	simulate(t, func(t *testing.T, b *box) {
		b.run(2*time.Hour, 1)
		b.History.Save()
		time.Sleep(5 * time.Hour)
		b.plugIn()
		if count, taken := seen(b.Day(time.Now())); count != 3 || taken != 120 {
			t.Errorf("%d hours with %d articles", count, taken)
		}
	})
}

func TestAWrongClockCostsNoneOfTheMonth(t *testing.T) {
	for name, c := range map[string]struct {
		skew     time.Duration
		believed bool
	}{"in doubt": {-30 * 365 * day, false}, "ahead": {3650 * day, true}, "behind": {-365 * day, true}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, b *box) {
				b.run(50*day, 1)
				b.skew, b.sample.Believed = c.skew, c.believed
				b.run(5*day, 0)
				b.skew, b.sample.Believed = 0, true
				b.plugIn()
				if _, taken := seen(b.Month(time.Now())); taken < 24*1440-60 {
					t.Errorf("%d articles are left", taken)
				}
			})
		})
	}
}

func TestWhatCameBeforeTheFirstLookCounts(t *testing.T) {
	h := Open(&card{}, slog.New(slog.DiscardHandler))
	now := time.Now()
	h.Add(Sample{At: now, Believed: true, TakenBefore: 5000, Taken: 5128})
	if _, taken := seen(h.Day(now)); taken != 128 {
		t.Errorf("%d articles", taken)
	}
}

func TestCountsThatGoBackAddNothing(t *testing.T) {
	simulate(t, func(t *testing.T, b *box) {
		b.run(10*time.Minute, 1)
		b.sample.Taken = 0
		b.look()
		b.run(10*time.Minute, 1)
		if _, taken := seen(b.Day(time.Now())); taken != 20 {
			t.Errorf("%d articles", taken)
		}
	})
}

func TestARepairIsDatedByABelievedClockAndSavedAtOnce(t *testing.T) {
	simulate(t, func(t *testing.T, b *box) {
		b.sample.Repairs, b.sample.Believed, b.skew = 1, false, -100*day
		b.run(time.Minute, 0)
		b.sample.Believed, b.skew = true, 0
		at := time.Now()
		b.run(10*time.Minute, 0)
		if b.plugIn(); !b.Repaired().Equal(at) {
			t.Errorf("it was repaired at %v, not %v", at, b.Repaired())
		}
	})
}

func TestAFullCardOrADamagedFileStopsNothing(t *testing.T) {
	simulate(t, func(t *testing.T, b *box) {
		b.file, b.failure = []byte(`{"days":[{"start":946684800,"taken":9}],"hours":7}`), errors.New("no space")
		b.plugIn()
		b.run(3*time.Hour, 1)
		if _, taken := seen(b.Month(time.Now())); taken != 180 || b.saves != 2 {
			t.Errorf("%d articles, and %d tries to save", taken, b.saves)
		}
	})
}
