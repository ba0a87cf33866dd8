package gateway

import (
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/network"
)

// minPerGroup is a group's exports in an hour, unless one key alone may have more.
const minPerGroup = 120

// served is a group of the settings, one whose invitation was approved, or a portal.
type served struct {
	id    string
	entry Group
	// portal is nil for a gatewayed group.
	portal  *Portal
	invited bool
	source  network.Source
	engine  *engine.Engine
	// wake asks for a pass at once, with no wait after earlier failures.
	wake chan struct{}
	// stop, once it runs, returns when it has ended.
	stop func()
}

// name is what the journal knows it by.
func (s *served) name() string {
	if s.portal != nil {
		return engine.PortalName(s.id, s.source.Profile())
	}
	return s.id
}

func (g *gateway) groups() []*served { return *g.served.Load() }

// gatewayed leaves the portals out, whose manifests are their owners' own affair.
func (g *gateway) gatewayed() []*served {
	return slices.DeleteFunc(slices.Clone(g.groups()), func(s *served) bool { return s.portal != nil })
}

func (g *gateway) openSources() error {
	c := g.o.Config
	var all []*served
	for _, n := range config.Networks() {
		if !c.Uses(n.Name) {
			continue
		}
		l, err := openLink(g.o, n.Name)
		if err != nil {
			return err
		}
		g.links = append(g.links, l)
	}
	for _, entry := range c.Groups {
		s, err := g.openGroup(entry, c.GroupID(entry))
		if err != nil {
			return err
		}
		all = append(all, s)
	}
	for _, p := range c.Portals {
		counterpart, err := g.link(p.Network).portal(p)
		if err != nil {
			return err
		}
		entry := Group{Network: p.Network, Relay: p.Relay, ID: p.ID, Way: Way{Direction: config.Both}}
		all = append(all, &served{id: p.Group, entry: entry, portal: &p, source: counterpart, wake: make(chan struct{}, 1)})
	}
	g.served.Store(&all)
	return nil
}

func (g *gateway) openGroup(entry Group, id string) (s *served, err error) {
	s = &served{id: id, entry: entry, wake: make(chan struct{}, 1)}
	s.source, err = g.link(entry.Network).source(entry, id)
	return s, err
}

// invitedGroups opens those of the approved invitations that are not served yet, and that the settings leave room for.
func (g *gateway) invitedGroups(carried []admission.Invitation) (fresh []*served) {
	for _, i := range carried {
		if g.link(i.Network) == nil || slices.ContainsFunc(g.gatewayed(), func(s *served) bool { return s.id == i.Group }) {
			continue
		}
		section := g.o.Config.Section(i.Network)
		name, _, _ := strings.Cut(i.Group, "@")
		entry := Group{Network: i.Network, ID: i.Source, Name: strings.TrimPrefix(name, section.Prefix+"."), Way: section.Way}
		if i.Join {
			entry.Name, entry.Join = "", i.Group
		}
		s, err := g.openGroup(entry, i.Group)
		if err != nil {
			g.o.Log.Warn("an approved room cannot be carried; refuse its request", "group", i.Group, "error", err)
			continue
		}
		s.invited, fresh = true, append(fresh, s)
	}
	return fresh
}

// follow brings what is served in line with the invitations that stand approved.
func (g *gateway) follow() (changed bool, err error) {
	g.following.Lock()
	defer g.following.Unlock()
	carried := g.desk.Carried()
	all := slices.DeleteFunc(slices.Clone(g.groups()), func(s *served) bool {
		gone := s.invited && !slices.ContainsFunc(carried, func(i admission.Invitation) bool { return i.Group == s.id && i.Source == s.entry.ID })
		if changed = changed || gone; gone && s.stop != nil {
			s.stop()
		}
		return gone
	})
	g.served.Store(&all)
	fresh, l := g.invitedGroups(carried), g.ledger()
	if !changed && len(fresh) == 0 {
		return false, nil
	}
	l.note(fresh)
	for _, s := range fresh {
		if s.engine = g.newEngine(s); g.start != nil {
			g.start(s)
		}
	}
	now := slices.Concat(all, fresh)
	g.served.Store(&now)
	g.tellOffice()
	return true, l.Commit()
}

func (g *gateway) newEngine(s *served) *engine.Engine {
	c := g.o.Config
	delay := c.ExportDelayMax
	if s.portal != nil {
		delay = s.portal.DelayMax
	}
	return engine.New(engine.Options{
		Node: g.node, Source: s.source, Group: s.id, Portal: s.portal != nil, Limits: &g.limits, Journal: g.journal,
		Now: g.o.Now, Clock: g.o.Clock, Random: g.o.Random, Log: g.o.Log,
		Policy: engine.Policy{
			Name: config.Title(c), Export: s.entry.Direction == config.Both, All: s.entry.Start == config.All || config.Last(s.entry.Way) > 0,
			Interval: g.interval(), MaxDelay: time.Duration(delay) * time.Second,
			PerKey: c.ExportPerHour, PerGroup: max(minPerGroup, c.ExportPerHour), MinPostage: max(c.ExportMinPow, 0), Refuses: g.desk.Refuses,
		},
	})
}
