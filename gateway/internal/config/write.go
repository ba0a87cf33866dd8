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
		MatrixToken    string `toml:"matrix_token,omitempty"`
		UsenetPassword string `toml:"usenet_password,omitempty"`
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
	Nostr   *writtenNostr   `toml:"nostr,omitempty"`
	Matrix  *writtenMatrix  `toml:"matrix,omitempty"`
	Usenet  *writtenUsenet  `toml:"usenet,omitempty"`
	Portals []writtenPortal `toml:"portals,omitempty"`
}

type writtenSection struct {
	Prefix         string `toml:"prefix"`
	Host           string `toml:"host,omitempty"`
	Proxy          string `toml:"proxy,omitempty"`
	Direction      string `toml:"direction"`
	Start          string `toml:"start"`
	ManifestSerial int    `toml:"manifest_serial"`
	RetentionDays  int    `toml:"retention_days"`
}

type writtenGroup struct {
	ID        string `toml:"id,omitempty"`
	Room      string `toml:"room,omitempty"`
	Name      string `toml:"name,omitempty"`
	Join      string `toml:"group,omitempty"`
	Direction string `toml:"direction,omitempty"`
	Start     string `toml:"start,omitempty"`
}

// differing adds what sets a group's way apart from its table's.
func (w writtenGroup) differing(own, usual Way) writtenGroup {
	if own != usual {
		w.Direction, w.Start = own.Direction, own.Start
	}
	return w
}

// Text is a file for a folder, which Parse and the reference read.
func Text(c Config, folder string) ([]byte, error) {
	path := func(path string) string {
		if short, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(short) && short[0] != '~' {
			return short
		}
		return path
	}
	var w written
	g := &w.Gateway
	g.State, g.GatewayKey, g.GroupKey = path(c.State), path(c.GatewayKey), path(c.GroupKey)
	for i, into := range []*string{&g.NostrKey, &g.MatrixToken, &g.UsenetPassword} {
		if file := c.secretFiles()[i]; *file.path != file.usual {
			*into = path(*file.path)
		}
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
	for _, n := range Networks() {
		if s := n.section(&c); c.Uses(n.Name) {
			n.write(&c, &w, writtenSection{s.Prefix, s.Host, s.Proxy, s.Direction, s.Start, s.ManifestSerial, s.RetentionDays})
		}
	}
	for _, p := range c.Portals {
		w.Portals = append(w.Portals, p.written())
	}
	return toml.Marshal(w)
}
