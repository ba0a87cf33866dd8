package clock

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// Format is that of the saved time: RFC 3339, in UTC.
const Format = "clock 1"

const (
	saveEvery = time.Hour
	// A clock that gets set tells nobody, so one in doubt is looked at, less often as time goes by.
	firstLook, slowestLook = time.Second, 30 * time.Second
)

func (g *Guard) load() (saved time.Time) {
	text, err := g.o.Saved.Load()
	if err == nil {
		err = saved.UnmarshalText(text)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		g.o.Log.Warn("the last saved time cannot be read, so the clock is taken as it is", "error", err)
	}
	return saved
}

// Save writes the time down, if it is believed.
func (g *Guard) Save() error {
	g.saving.Lock()
	defer g.saving.Unlock()
	g.mu.Lock()
	status := g.read()
	if status.Doubt == "" {
		g.floor = status.Now
	}
	g.mu.Unlock()
	if status.Doubt != "" {
		return nil
	}
	return g.o.Saved.Save([]byte(status.Now.UTC().Format(time.RFC3339)))
}

// Run watches the clock until ctx ends. It saves the time at the start and the end,
// every hour, and after a jump that is believed.
func (g *Guard) Run(ctx context.Context) {
	save := func() {
		if err := g.Save(); err != nil {
			g.o.Log.Warn("the time cannot be saved; check the disk", "error", err)
		}
	}
	defer save()
	for look := firstLook; ; {
		changed, wait := g.Changed(), saveEvery
		if save(); g.Believed() {
			look = firstLook
		} else {
			wait, look = look, min(look+look/10, slowestLook)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-time.After(wait):
		}
	}
}
