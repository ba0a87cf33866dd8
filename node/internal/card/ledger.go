package card

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"unseenet-box/node/internal/store"
)

const (
	ledgerSubject = "card/ledger"
	keptDays      = 45
	// worthSaving keeps the ledger's own writes to about a hundredth of what it counts.
	worthSaving       = 2 << 20
	worthSavingAtStop = 16 << 10
	// longestBooking is more than lies between two bookings; a longer gap is a jump of the clock.
	longestBooking = 2 * time.Hour
)

// Day is what was written on one day, UTC. Own and Device are as in Reading.
type Day struct {
	Date   string `json:"date"`
	Own    int64  `json:"own"`
	Device int64  `json:"device"`
	// Seconds is for how long that was counted.
	Seconds int64 `json:"seconds"`
	// Room is the most that the disk had for the store.
	Room int64 `json:"room"`
}

// written takes the count that is nearest to the card.
func (d Day) written() int64 { return cmp.Or(d.Device, d.Own) }

// ledger holds the last days on which the node ran, oldest first.
type ledger struct {
	Days []Day `json:"days"`
	// Total is all that was ever counted.
	Total int64 `json:"total"`

	last   Reading
	lastAt time.Time
	// unsaved is what this process has written since the ledger was, and newDay whether one began.
	unsaved int64
	newDay  bool
}

func (l *ledger) load(s *store.Store, r Reading, now time.Time) error {
	fact, err := s.Fact(ledgerSubject, "")
	if json.Unmarshal(fact.Value, l) != nil { // none yet, or a later release's
		*l = ledger{}
	}
	l.last, l.lastAt = r, now
	return store.UnlessNotFound(err)
}

// book enters what was written since the last reading.
func (l *ledger) book(r Reading, now time.Time) {
	if date := now.UTC().Format(time.DateOnly); len(l.Days) == 0 || l.today().Date != date {
		l.Days, l.newDay = append(l.Days[max(0, len(l.Days)+1-keptDays):], Day{Date: date}), true
	}
	more := Day{Own: grown(l.last.Own, r.Own), Device: grown(l.last.Device, r.Device)}
	today := l.today()
	today.Own += more.Own
	today.Device += more.Device
	today.Seconds += min(max(now.Unix()-l.lastAt.Unix(), 0), int64(longestBooking/time.Second))
	l.Total += more.written()
	l.unsaved += more.Own
	l.last, l.lastAt = r, now
}

// grown passes over a counter that has wrapped, as a 32-bit kernel's does.
func grown(from, to int64) int64 { return max(to-from, 0) }

func (l *ledger) today() *Day { return &l.Days[len(l.Days)-1] }

// mostRoom notes the room that there is now, and gives the most of today and so many days before. It follows book.
func (l *ledger) mostRoom(now int64, days int) int64 {
	l.today().Room = max(l.today().Room, now)
	recent := l.Days[max(0, len(l.Days)-1-days):]
	return slices.MaxFunc(recent, func(a, b Day) int { return cmp.Compare(a.Room, b.Room) }).Room
}

// saveLedger writes once a day, and otherwise only once the process has written so much.
func (c *Card) saveLedger(worth int64) error {
	c.mu.Lock()
	l := &c.ledger
	l.book(c.o.Meter(), c.o.Now())
	due := l.newDay || l.unsaved >= worth
	value, err := json.Marshal(l)
	if due {
		l.newDay, l.unsaved = false, 0
	}
	c.mu.Unlock()
	if !due || err != nil {
		return err
	}
	return c.o.Store.Update(func(tx *store.Tx) error { return tx.PutFact(store.Fact{Subject: ledgerSubject, Value: value}) })
}
