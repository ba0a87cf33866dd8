package config

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Network is all that sets one network's settings apart from another's.
type Network struct {
	// Name is that of its table and its hierarchy. Title and Noun, which is what it calls a source, are for people.
	Name, Title, Noun string
	Portals           bool

	section func(*Config) *Section
	// server is where the gateway's account is, or "".
	server    func(*Config) string
	groupName func(prefix, id, name string) (string, error)
	// list is the key of its groups, and id that of a group's source. renames lets a group have a name besides,
	// and counts lets it start at "last:N".
	list, id        string
	renames, counts bool
	// read takes the keys of its table that Section has not, and readPortal those of a [[portals]] entry.
	read       func(*Config, *table, Network)
	readPortal func(*Portal, *table)
	// lacks says what must still be set before it can be served.
	lacks func(*Config) []error
}

// Networks are all that a gateway serves.
func Networks() []Network { return []Network{nostrNetwork(), matrixNetwork(), usenetNetwork()} }

// NetworkNamed is zero for an unknown name.
func NetworkNamed(name string) Network {
	for _, n := range Networks() {
		if n.Name == name {
			return n
		}
	}
	return Network{}
}

// Section is what every network's table has. Its Way is that of groups which give none.
type Section struct {
	Prefix, Host, Proxy           string
	ManifestSerial, RetentionDays int
	Way
}

// Way is how a group is carried.
type Way struct{ Direction, Start string }

// Last is the N of a Start that is "last:N", and else 0.
func Last(w Way) int {
	count, _ := strings.CutPrefix(w.Start, last)
	n, _ := strconv.Atoi(count)
	return n
}

// Section gives a known network's.
func (c *Config) Section(network string) *Section { return NetworkNamed(network).section(c) }

// Uses tells whether the settings have an account, a group or a portal on a network.
func (c Config) Uses(network string) bool {
	return NetworkNamed(network).server(&c) != "" || HasPortal(c, network) ||
		slices.ContainsFunc(c.Groups, func(g Group) bool { return g.Network == network })
}

// HasPortal tells whether any portal leads to a network.
func HasPortal(c Config, network string) bool {
	return slices.ContainsFunc(c.Portals, func(p Portal) bool { return p.Network == network })
}

// Exports tells whether any group is carried to a network too.
func Exports(c Config, network string) bool {
	return slices.ContainsFunc(c.Groups, func(g Group) bool { return g.Network == network && g.Direction == Both })
}

// GroupName is a group's in Unseenet, without a fingerprint. One that is joined has its name already, so only its source is checked.
func (c Config) GroupName(g Group) (string, error) {
	return NetworkNamed(g.Network).groupName(c.Section(g.Network).Prefix, g.ID, SourceName(g))
}

// SourceName is what the adapter names the group after.
func SourceName(g Group) string {
	if g.Join != "" {
		return "joined"
	}
	return g.Name
}

func (c *Config) readNetwork(t *table, n Network) {
	if t.values == nil {
		return
	}
	s := n.section(c)
	t.text("prefix", &s.Prefix, maxLine)
	t.text("host", &s.Host, maxLine)
	t.number("manifest_serial", &s.ManifestSerial, 0, math.MaxInt32)
	t.number("retention_days", &s.RetentionDays, 1, 36500)
	if t.text("proxy", &s.Proxy, maxLine); s.Proxy != "" {
		if u, err := url.Parse(s.Proxy); err != nil || u.Hostname() == "" || !slices.Contains([]string{"socks5", "socks5h", "http"}, u.Scheme) {
			t.fault("proxy", "must be like socks5h://127.0.0.1:9050 or http://proxy.example.org:3128")
		}
	}
	if s.Prefix == "" {
		s.Prefix = n.Name
	}
	s.readWay(t, n)
	n.read(c, t, n)
	t.close()
}

func (w *Way) readWay(t *table, n Network) {
	t.choice("direction", &w.Direction, Import, Both)
	if !n.counts || !w.readLast(t) {
		t.choice("start", &w.Start, New, All)
	}
}

// readGroups takes a table's list, whose entries begin as like.
func (c *Config) readGroups(in *table, n Network, like Group) {
	for _, item := range in.list(n.list) {
		values, ok := item.(map[string]any)
		if !ok {
			values = map[string]any{n.id: item}
		}
		g, t := like, &table{reading: in.reading, name: in.name + " " + n.list + ":", values: values, line: func(string) int { return in.line(n.list) }}
		if t.text(n.id, &g.ID, maxLine); n.renames {
			t.text("name", &g.Name, maxLine)
		}
		t.text("group", &g.Join, maxLine)
		g.readWay(t, n)
		t.close()
		g.Network = n.Name
		if g.Join != "" && !isGroupID(g.Join) {
			t.fault("group", fmt.Sprintf(`must be a whole Group ID, like "%s.example@" and its owner's fingerprint`, n.Name))
		} else if _, err := c.GroupName(g); err != nil {
			t.fault("", err.Error())
		}
		c.Groups = append(c.Groups, g)
	}
}
