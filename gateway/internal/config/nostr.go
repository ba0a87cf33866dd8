package config

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"unseenet-box/gateway/internal/nostr"
)

func (c *Config) readNostr(t *table) {
	if t.values == nil {
		return
	}
	n := &c.Nostr
	t.text("prefix", &n.Prefix, maxLine)
	t.text("host", &n.Host, maxLine)
	t.number("manifest_serial", &n.ManifestSerial, 0, math.MaxInt32)
	t.number("retention_days", &n.RetentionDays, 1, 36500)
	if t.text("proxy", &n.Proxy, maxLine); n.Proxy != "" {
		if u, err := url.Parse(n.Proxy); err != nil || u.Hostname() == "" || !slices.Contains([]string{"socks5", "socks5h", "http"}, u.Scheme) {
			t.fault("proxy", "must be like socks5h://127.0.0.1:9050 or http://proxy.example.org:3128")
		}
	}
	for _, item := range t.list("profile_relays") {
		address, _ := item.(string)
		n.ProfileRelays = append(n.ProfileRelays, t.address("profile_relays", strings.TrimSpace(address)))
	}
	if !t.has("profile_relays") {
		t.note("profile_relays", "is not set, so names are looked up on the group's own relay only, where unseenet-gateway asks four public ones; list others there, or write []")
	}

	common := Relay{Direction: Import, Start: New}
	common.readWay(t)
	switch single := t.has("relay"); {
	case !t.has("relays"):
		n.readRelay(t, "relay", common)
	case single || t.has("groups"):
		t.fault("relay", "and groups cannot stand beside [[nostr.relays]]; move them into a table of that kind")
	default:
		for i, item := range t.list("relays") {
			values, ok := item.(map[string]any)
			if !ok {
				t.fault("relays", "must be [[nostr.relays]] tables, each with url and groups")
				break
			}
			entry, relay := t.relay(i, values), common
			relay.readWay(entry)
			n.readRelay(entry, "url", relay)
			entry.close()
		}
	}
	t.has("groups")
	t.close()
}

func (r *Relay) readWay(t *table) {
	t.choice("direction", &r.Direction, Import, Both)
	t.choice("start", &r.Start, New, All)
}

func (t *table) address(key, address string) string {
	if err := nostr.CheckURL(address); err != nil {
		t.fault(key, "cannot be used: "+err.Error())
	}
	return address
}

func (n *Nostr) readRelay(t *table, key string, r Relay) {
	if t.text(key, &r.URL, maxLine); r.URL == "" {
		t.fault(key, `is missing; give the relay's address, like "wss://relay.example.org"`)
	} else {
		t.address(key, r.URL)
	}
	for _, item := range t.list("groups") {
		r.Groups = append(r.Groups, n.readGroup(t, item))
	}
	n.Relays = append(n.Relays, r)
}

func (n *Nostr) readGroup(in *table, item any) (g Group) {
	values, ok := item.(map[string]any)
	if !ok {
		values = map[string]any{"id": item}
	}
	t := &table{reading: in.reading, name: in.name + " groups:", values: values, line: func(string) int { return in.line("groups") }}
	t.text("id", &g.ID, maxLine)
	t.text("name", &g.Name, maxLine)
	t.text("group", &g.Join, maxLine)
	t.close()
	if g.Join != "" && !isGroupID(g.Join) {
		t.fault("group", `must be a whole Group ID, like "nostr.example@" and its owner's fingerprint`)
	} else if _, err := nostr.GroupName(n.Prefix, g.ID, g.SourceName()); err != nil {
		t.fault("", fmt.Sprint(err))
	}
	return g
}

// SourceName is what the adapter names the group after. A group that is joined has its name already.
func (g Group) SourceName() string {
	if g.Join != "" {
		return "joined"
	}
	return g.Name
}
