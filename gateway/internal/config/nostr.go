package config

import (
	"cmp"
	"strings"

	"unseenet-box/gateway/internal/nostr"
)

// Nostr is the table of that name.
type Nostr struct {
	Section
	ProfileRelays []string
}

func nostrNetwork() Network {
	return Network{
		Name: "nostr", Title: "Nostr", Noun: "group", Portals: true, list: "groups", id: "id", renames: true,
		section: func(c *Config) *Section { return &c.Nostr.Section }, server: func(*Config) string { return "" },
		groupName: nostr.GroupName, read: (*Config).readNostr, readPortal: (*Portal).readNostr,
		lacks: func(*Config) []error { return nil },
	}
}

const aRelay = `the relay's address, like "wss://relay.example.org"`

func (c *Config) readNostr(t *table, n Network) {
	for _, item := range t.list("profile_relays") {
		address, _ := item.(string)
		address = strings.TrimSpace(address)
		t.usable("profile_relays", nostr.CheckURL(address))
		c.Nostr.ProfileRelays = append(c.Nostr.ProfileRelays, address)
	}
	if !t.has("profile_relays") {
		t.note("profile_relays", "is not set, so names are looked up on the group's own relay only, where unseenet-gateway asks four public ones; list others there, or write []")
	}
	like := Group{Way: c.Nostr.Way}
	single, listed := t.has("relay"), t.has("groups")
	switch several := t.has("relays"); {
	case several && (single || listed):
		t.fault("relay", "and groups cannot stand beside [[nostr.relays]]; move them into a table of that kind")
	case single || listed:
		t.needed("relay", &like.Relay, aRelay, nostr.CheckURL)
		c.readGroups(t, n, like)
	default:
		for i, item := range t.list("relays") {
			values, ok := item.(map[string]any)
			if !ok {
				t.fault("relays", "must be [[nostr.relays]] tables, each with url and groups")
				break
			}
			entry, like := t.relay(i, values), like
			like.readWay(entry, n)
			entry.needed("url", &like.Relay, aRelay, nostr.CheckURL)
			c.readGroups(entry, n, like)
			entry.close()
		}
	}
}

func (p *Portal) readNostr(t *table) {
	t.needed("relay", &p.Relay, aRelay, nostr.CheckURL)
	if t.text("connect", &p.Connect, maxLine); p.Connect != "" {
		t.usable("connect", nostr.CheckURL(p.Connect))
	}
	t.text("id", &p.ID, maxLine)
	p.ID = cmp.Or(p.ID, nostr.PortalID(p.Group))
	if _, err := nostr.GroupName("", p.ID, "portal"); isGroupID(p.Group) {
		t.usable("id", err)
	}
}
