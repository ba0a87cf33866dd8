package config

import (
	"path/filepath"
	"strconv"

	"github.com/pelletier/go-toml/v2"
)

type written struct {
	Gateway struct {
		State          string `toml:"state"`
		GatewayKey     string `toml:"gateway_key"`
		GroupKey       string `toml:"group_key"`
		NostrKey       string `toml:"nostr_key,omitempty"`
		GroupOwner     string `toml:"group_owner"`
		Operator       string `toml:"operator"`
		Contact        string `toml:"contact"`
		Host           string `toml:"host"`
		Name           string `toml:"name"`
		Abuse          string `toml:"abuse"`
		Policy         string `toml:"policy"`
		Directory      string `toml:"directory"`
		AutoCreate     bool   `toml:"auto_create"`
		Requests       bool   `toml:"requests"`
		Interval       int    `toml:"interval"`
		PowBits        int    `toml:"pow_bits"`
		ExportMinPow   *int   `toml:"export_min_pow,omitempty"`
		ExportPerHour  int    `toml:"export_per_hour"`
		ExportDelayMax int    `toml:"export_delay_max"`
	} `toml:"gateway"`
	Unseenet struct {
		Node string `toml:"node"`
		// Socks is a number, as the reference wants it, unless it is more than a port.
		Socks any `toml:"socks_port,omitempty"`
	} `toml:"unseenet"`
	Nostr struct {
		Prefix         string         `toml:"prefix"`
		Host           string         `toml:"host,omitempty"`
		Proxy          string         `toml:"proxy,omitempty"`
		ManifestSerial int            `toml:"manifest_serial"`
		RetentionDays  int            `toml:"retention_days"`
		ProfileRelays  []string       `toml:"profile_relays"`
		Relays         []writtenRelay `toml:"relays"`
	} `toml:"nostr"`
}

type writtenRelay struct {
	URL       string         `toml:"url"`
	Direction string         `toml:"direction,omitempty"`
	Start     string         `toml:"start,omitempty"`
	Groups    []writtenGroup `toml:"groups,inline"`
}

type writtenGroup struct {
	ID   string `toml:"id"`
	Name string `toml:"name,omitempty"`
	Join string `toml:"group,omitempty"`
}

// Text is a file for a folder, which Parse and the reference read. Waiting networks are left out.
func (c Config) Text(folder string) ([]byte, error) {
	path := func(path string) string {
		if short, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(short) && short[0] != '~' {
			return short
		}
		return path
	}
	var w written
	g, n := &w.Gateway, &w.Nostr
	g.State, g.GatewayKey, g.GroupKey = path(c.State), path(c.GatewayKey), path(c.GroupKey)
	if c.NostrKey != filepath.Join(filepath.Dir(c.GatewayKey), "nostr.key") {
		g.NostrKey = path(c.NostrKey)
	}
	g.GroupOwner, g.Operator, g.Contact, g.Directory = c.GroupOwner, c.Operator, c.Contact, c.Directory
	g.Host, g.Name, g.Abuse, g.Policy = c.Host, c.Name, c.Abuse, c.Policy
	g.AutoCreate, g.Requests, g.Interval, g.PowBits = c.AutoCreate, c.Requests, c.Interval, c.PowBits
	g.ExportPerHour, g.ExportDelayMax = c.ExportPerHour, c.ExportDelayMax
	if c.ExportMinPow >= 0 {
		g.ExportMinPow = &c.ExportMinPow
	}
	w.Unseenet.Node = c.Node
	if port, err := strconv.Atoi(c.SocksPort); err == nil {
		w.Unseenet.Socks = port
	} else if c.SocksPort != "" {
		w.Unseenet.Socks = c.SocksPort
	}
	n.Prefix, n.Host, n.Proxy, n.ProfileRelays = c.Nostr.Prefix, c.Nostr.Host, c.Nostr.Proxy, c.Nostr.ProfileRelays
	n.ManifestSerial, n.RetentionDays = c.Nostr.ManifestSerial, c.Nostr.RetentionDays
	for _, r := range c.Nostr.Relays {
		relay := writtenRelay{URL: r.URL, Direction: r.Direction, Start: r.Start}
		for _, group := range r.Groups {
			relay.Groups = append(relay.Groups, writtenGroup(group))
		}
		n.Relays = append(n.Relays, relay)
	}
	return toml.Marshal(w)
}
