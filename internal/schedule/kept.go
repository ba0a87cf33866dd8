package schedule

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"unseenet-box/internal/machine"
)

// Format is that of the kept dates: a JSON object of dates, by their timers' names.
const Format = "timers 1"

// date is when a timer is due.
type date struct {
	Due time.Time `json:"due"`
	// Set is when that was decided, and zero if it has not been.
	Set time.Time `json:"set"`
	// PutOff is set once it was missed. A box that is seldom on would otherwise miss it for ever.
	PutOff bool `json:"put_off,omitempty"`
}

// kept are the dates on the disk, also of timers that this run does not have.
type kept struct {
	saved machine.Record
	log   *slog.Logger

	mu    sync.Mutex
	dates map[string]date
}

func loadKept(saved machine.Record, log *slog.Logger) *kept {
	k := &kept{saved: saved, log: log}
	data, err := saved.Load()
	if err == nil {
		err = json.Unmarshal(data, &k.dates)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Warn("the timers' dates cannot be read, so they are set anew", "error", err)
	}
	if err != nil || k.dates == nil {
		k.dates = map[string]date{}
	}
	return k
}

func (k *kept) get(name string) date {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.dates[name]
}

func (k *kept) put(name string, d date) {
	k.mu.Lock()
	defer k.mu.Unlock()
	old, had := k.dates[name]
	switch {
	case d.Due.IsZero() && !had, d.Due.Equal(old.Due) && d.PutOff == old.PutOff && !d.Set.Before(old.Set):
		return
	case d.Due.IsZero():
		delete(k.dates, name)
	default:
		k.dates[name] = d
	}
	data, err := json.Marshal(k.dates)
	if err == nil {
		err = k.saved.Save(data)
	}
	if err != nil {
		k.log.Warn("the timers' dates cannot be saved; check the disk", "error", err)
	}
}
