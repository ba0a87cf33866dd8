package appliance

import (
	"cmp"
	"context"
	"io"
	"net"
	"slices"
	"time"

	"unseenet-box/appliance/internal/download"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/appliance/internal/updating"
	"unseenet-box/appliance/internal/web/home"
	"unseenet-box/appliance/internal/web/settings"
	screens "unseenet-box/appliance/internal/web/updates"
	"unseenet-box/hw"
	"unseenet-box/internal/onntp"
	"unseenet-box/updates"
)

type updatesPart struct {
	// release is the version that runs, and meet gives a stick as all other parts are to use it.
	release func() string
	meet    func(hw.Stick) hw.Stick
}

func (s *station) addUpdates() error {
	s.updates = updatesPart{release: func() string { return Version }, meet: func(plugged hw.Stick) hw.Stick { return plugged }}
	if s.box.firmware == nil {
		screens.AddPlain(s.routes, Version)
		return nil
	}
	m := updating.New(updating.Options{
		Updater: s.box.firmware.Updater, Store: records.Value[updating.Saved]{Folder: s.records, Name: "updates", Version: updating.Version},
		Open: s.download, Locked: func() bool { return s.choicesNow().Locked }, InUse: s.stickInUse,
		Restart: func() error { return s.leave(settings.Rebooting) },
		Reading: func(on bool) { s.light.set(updateVoice, map[bool]hw.Pattern{true: hw.StickBusy}[on]) },
		Now:     s.box.Now, Random: s.box.Random, Log: s.box.Log,
	})
	screens.Add(s.routes, screens.Options{Manager: m, CheckPassword: s.gate.Check})
	s.home.add(func(now time.Time) home.News { return screens.News(m.View(), now) })
	s.updates = updatesPart{release: func() string { return cmp.Or(m.View().Running.Version, Version) }, meet: m.Arrived}
	s.background(m.Run)
	return nil
}

func (s *station) download(ctx context.Context, address string) (io.ReadCloser, int64, error) {
	file, err := download.Client{Tor: s.dialTor, Limit: updates.MaxBundle}.Open(ctx, address)
	if err != nil {
		return nil, 0, err
	}
	return file, file.Size, nil
}

// dialTor has no other way to fall back on. Each dialer draws its own secret, and so shares no circuit.
func (s *station) dialTor(ctx context.Context, address string) (net.Conn, error) {
	s.engine.mu.Lock()
	t := s.engine.tor
	s.engine.mu.Unlock()
	if t == nil {
		return nil, onntp.ErrTorDown
	}
	dial, err := t.Door().Dialer(s.box.Random)
	if err != nil {
		return nil, err
	}
	return dial(ctx, address)
}

// stickInUse takes in a stick that was left in for its renewals, since its stay lives in memory.
func (s *station) stickInUse() bool {
	all := s.sticks.queue.View("")
	return all.Busy || slices.ContainsFunc(all.Sticks, func(v sticks.View) bool { return v.State == sticks.Waiting || !v.Until.IsZero() })
}
