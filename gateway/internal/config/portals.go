package config

import (
	"slices"
	"strings"
)

// Portal is an Unseenet group's counterpart on another network (UN-RFC 0023 section 3.5).
type Portal struct {
	Group, Network string
	// Relay is Nostr's, as the manifest names it. Connect, if it is set, is how the gateway reaches it.
	Relay, Connect string
	// ID is the room's alias, or the id of the Nostr group.
	ID     string
	Admins []string
	// DelayMax is in seconds.
	DelayMax int
}

func (c *Config) readPortals(r *reading, value any) {
	const shape = "must be tables with their name in double brackets: [[portals]]"
	items, ok := value.([]any)
	if whole := r.entry("portals", 0, nil); !ok && value != nil {
		whole.fault("", shape)
	} else if len(items) > maxItems {
		whole.fault("", "are too many; share them among several gateways")
		return
	}
	for i, item := range items {
		values, ok := item.(map[string]any)
		if t := r.entry("portals", i+1, values); ok {
			c.readPortal(t)
		} else {
			t.fault("", shape)
		}
	}
}

func (c *Config) readPortal(t *table) {
	p := Portal{Network: "nostr", DelayMax: c.ExportDelayMax}
	if t.text("group", &p.Group, maxLine); !isGroupID(p.Group) {
		t.fault("group", `must be the whole Group ID of the Unseenet group, like "example@" and its owner's fingerprint`)
	}
	t.number("delay_max", &p.DelayMax, 0, day)
	t.text("network", &p.Network, maxLine)
	p.Network = strings.ToLower(p.Network)
	n := NetworkNamed(p.Network)
	if !n.Portals {
		t.fault("network", `must be "nostr" or "matrix"; no other network has portals`)
		return
	} else if t.values["network"] == nil && t.values["room"] != nil {
		t.fault("room", `is for Matrix; add network = "matrix"`)
		return
	}
	n.readPortal(&p, t)
	t.close()
	if slices.ContainsFunc(c.Portals, p.shares) {
		t.fault("", "leads where an earlier portal does; take one out, or give it another room or id")
	}
	c.Portals = append(c.Portals, p)
}

func (p Portal) shares(other Portal) bool {
	return p.Network == other.Network && p.Relay == other.Relay && p.ID == other.ID
}
