package appliance

import (
	"context"

	"unseenet-box/appliance/internal/web/setup"
	"unseenet-box/hw"
)

func (s *station) addSetup() error {
	if !s.chosen.Joined {
		s.light.set(setupVoice, hw.Unclaimed)
	}
	return setup.Add(setup.Options{
		Routes: s.routes, Records: s.records, Gate: s.gate.Gate, SetLock: s.setLock, SaveSettings: s.saveSettings,
		State: func() setup.State {
			c := s.choicesNow()
			return setup.State{Community: c.Role == communityRole, Locked: c.Locked, Tor: !s.options.NoTor, Settings: c.file}
		},
		SetRole: func(ctx context.Context, community bool) error {
			if community {
				return s.setRole(ctx, communityRole)
			}
			return s.setRole(ctx, homeRole)
		},
		Join: func(ctx context.Context) error {
			err := s.join(ctx)
			if err == nil {
				s.light.set(setupVoice, hw.Dark)
			}
			return err
		},
	})
}
