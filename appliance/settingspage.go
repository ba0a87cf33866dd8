package appliance

import (
	"bytes"
	"context"
	"io"
	"log/slog"

	"unseenet-box/appliance/internal/logcap"
	"unseenet-box/appliance/internal/web/gate"
	"unseenet-box/appliance/internal/web/settings"
)

// sharedLog is what the page shows of the log.
type sharedLog struct {
	logcap.Ring
	terminal io.Writer
	// own writes to the ring alone.
	own *slog.Logger
}

// Write never fails, or a terminal that has gone would cut the children off from the page's log.
func (l *sharedLog) Write(p []byte) (int, error) {
	_, _ = l.terminal.Write(p)
	return l.Ring.Write(p)
}

// keepLog is called once, before anything starts. It taps b.Log, and b.Err, to which the children write.
func (b *Box) keepLog() *sharedLog {
	shared := &sharedLog{terminal: b.Err}
	shared.own, _ = logcap.New(&shared.Ring, false) // nobody can read the last counts once the page is gone
	b.Err, b.Log = shared, slog.New(slog.NewMultiHandler(b.Log.Handler(), shared.own.Handler()))
	return shared
}

func (s *station) addSettings() error {
	s.log.own.Info("the box has started")
	settings.Add(s.routes, settings.Options{
		State: s.settingsState, Ask: s.ask, Log: s.log.Lines, Bench: s.box.trySpeed,
		Save: func(ctx context.Context, edit func([]byte) ([]byte, error)) error {
			_, err := s.saveSettings(ctx, edit) // the screens show the warnings for as long as they hold
			if err == nil {
				s.log.own.Info("the settings were saved")
			}
			return err
		},
		CheckPassword: s.gate.Check,
		Restart:       func() { s.restart(nil) },
		Reset:         s.factoryReset,
		Power:         s.power(),
		ChangeRole:    s.changeRole,
		Software:      "unseenet-box " + Version, Now: s.box.Now, Random: s.box.Random,
	})
	return nil
}

// changeRole is a full reset either way: a hidden node must not share a past with a public one (UN-RFC 0023 section 6.3).
func (s *station) changeRole() error {
	next := communityRole
	if s.state().Role == communityRole {
		next = homeRole
	}
	return s.reset(next, gate.PasswordRecord)
}

func (s *station) settingsState() settings.State {
	now := s.state()
	state := settings.State{
		File: now.file, Running: now.Settings, Config: s.box.Config != "", Lost: now.Lost,
		Community: now.Role == communityRole, NodeKey: now.NodeKey, Onion: now.Onion,
		Firmware: s.box.firmware != nil, Locked: now.Locked,
		NoTor: s.options.NoTor, Routes: routeWarnings(now.Settings, s.options.NoTor),
	}
	if state.Config {
		if file, err := readSettings(s.box.Config); err == nil { // or else saving says why not
			state.File, state.Stale = file, !bytes.Equal(file, now.file)
		}
	}
	return state
}
