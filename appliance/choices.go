package appliance

import (
	"context"
	"errors"
	"fmt"
	"os"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/web/home"
	"unseenet-box/node"
)

// role says whether the node is hidden or public (UN-RFC 0023 section 6.3).
type role string

const (
	homeRole      role = "home"
	communityRole role = "community"
)

// profile is what the owner has chosen beside node.toml.
type profile struct {
	// Role is empty until it is chosen.
	Role role `json:"role"`
	// Joined is set by the last step of the setup. Tor does not start before.
	Joined bool `json:"joined"`
	// LAN lets the home's other machines reach the node.
	LAN bool `json:"lan"`
}

func profileIn(kept *records.Folder) records.Value[profile] {
	return records.Value[profile]{Folder: kept, Name: "profile", Version: 1}
}

// choices are all that the owner has decided.
type choices struct {
	profile
	Locked   bool
	Settings node.Settings
	file     []byte
	// Lost is why the settings that the box kept cannot be used. They may have named
	// bridges or a long retention, so neither Tor nor the node starts until others are saved.
	Lost string
}

func (s *station) loadChoices() (err error) {
	b, c := s.box, &s.chosen
	c.Locked = s.file.Locked
	if c.profile, err = profileIn(s.records).Load(); errors.Is(err, records.ErrDamaged) {
		b.Log.Error("the box's role was lost to a damaged card, so it is a Home box; check the card")
		// One that has never used Tor may be waiting for its bridges.
		c.profile = profile{Role: homeRole, Joined: s.options.NoTor || b.folder().UsedTor()}
	} else if err != nil {
		return err
	}
	if b.Config != "" {
		c.Settings, c.file, _, err = b.readConfig()
	} else {
		c.Settings, c.file, err = b.ownSettings(s.keys)
	}
	if err == nil {
		err = unreachable(c.file, s.options.NoTor)
	}
	if err == nil && !s.options.NoTor {
		err = b.rememberBridges(len(c.Settings.Tor().Bridges) > 0)
	}
	if err != nil {
		b.Log.Error("the settings cannot be used, so the node waits; mend them on the box's page", "error", err)
		c.Settings, c.Lost = node.DefaultSettings(), err.Error()
	}
	return nil
}

func (b *Box) bridged() bool {
	_, err := os.Lstat(b.folder().Bridged())
	return err == nil
}

// saveSettings checks what edit makes of node.toml's text, syncs it, and returns once the node has taken it up.
// After an error nothing has changed.
func (s *station) saveSettings(ctx context.Context, edit func(old []byte) ([]byte, error)) (warnings []string, err error) {
	err = s.change(ctx, func(c *choices) (err error) {
		if s.box.Config != "" { // somebody may have edited it since
			if c.file, err = readSettings(s.box.Config); err != nil {
				return fmt.Errorf("cannot read the settings: %w; check the file of --config", err)
			}
		}
		if c.file, err = edit(c.file); err != nil {
			return err
		}
		if c.Settings, warnings, err = node.ParseSettings(c.file); err != nil {
			return err
		}
		if err := unreachable(c.file, s.options.NoTor); err != nil {
			return err
		}
		warnings = append(warnings, routeWarnings(c.Settings, s.options.NoTor)...)
		// The setup does not ask whether lost bridges are still needed. The box waits for the settings' screens, which do.
		if c.Joined || len(c.Settings.Tor().Bridges) > 0 || !s.box.bridged() {
			c.Lost = ""
		}
		return s.writeSettings(c)
	})
	return warnings, err
}

func (s *station) writeSettings(c *choices) (err error) {
	// The mark goes first and comes last, so that a power cut never leaves it beside settings without bridges.
	bridges, marked := len(c.Settings.Tor().Bridges) > 0, s.box.bridged()
	if !bridges && c.Lost == "" {
		s.box.markBridges(false)
	}
	if s.box.Config == "" {
		err = s.records.Write(settingsRecord, c.file)
	} else if err = s.box.writeConfig(c.file); err != nil && s.records.GiveUpSpare() {
		err = s.box.writeConfig(c.file)
	}
	if err == nil && bridges && !s.options.NoTor || err != nil && marked {
		s.box.markBridges(true)
	}
	return err
}

// change applies what decide has stored. It waits for the node for as long as ctx allows.
func (s *station) change(ctx context.Context, decide func(*choices) error) error {
	return s.alone(func() error {
		c := s.chosen // only change writes it
		if err := decide(&c); err != nil {
			return err
		}
		s.mu.Lock()
		s.chosen = c
		s.mu.Unlock()
		s.engine.apply(ctx, c)
		return nil
	})
}

func (s *station) changeProfile(ctx context.Context, decide func(*profile) error) error {
	return s.change(ctx, func(c *choices) error {
		if err := decide(&c.profile); err != nil {
			return err
		}
		return profileIn(s.records).Save(c.profile)
	})
}

// errNeedsReset keeps a node that was hidden from becoming public under the same keys (UN-RFC 0023 section 6.3).
var errNeedsReset = errors.New("this box has been on the network as a hidden node, so it becomes a Community box only by a full reset; keep Home for now, and change the role in Settings")

func (s *station) setRole(ctx context.Context, r role) error {
	return s.change(ctx, func(c *choices) error {
		// A folder that has run without a page was hidden, unless it announced itself.
		if hidden := c.Joined || s.box.folder().UsedTor() && !c.Settings.Announces(); hidden && c.Role != communityRole && r == communityRole {
			return errNeedsReset
		}
		c.Role = r
		return profileIn(s.records).Save(c.profile)
	})
}

// join ends the setup, and lets Tor start.
func (s *station) join(ctx context.Context) error {
	return s.changeProfile(ctx, func(p *profile) error { p.Joined = true; return nil })
}

func (s *station) setLAN(ctx context.Context, on bool) error {
	err := s.changeProfile(ctx, func(p *profile) error { p.LAN = on; return nil })
	if err == nil && !s.engine.hasTried(on) {
		return home.ErrNotYet
	}
	return err
}
