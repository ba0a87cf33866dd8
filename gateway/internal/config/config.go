// Package config reads and writes gateway.toml, the file of unseenet-gateway 0.2.0.
package config

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// The directions, and where a first listing starts.
const (
	Import, Both = "import", "both"
	New, All     = "new", "all"
	last         = "last:"
)

// Config is a gateway.toml. Its paths are absolute, once it is read from a folder.
type Config struct {
	// State is the reference's SQLite file. It is only read; Journal and Socket lie beside it.
	State                          string
	GatewayKey, GroupKey, NostrKey string
	// MatrixToken and UsenetPassword are files too. No secret of theirs is in the settings.
	MatrixToken, UsenetPassword string

	// GroupOwner and Operator are public keys, and Contact is the operator's inbox.
	GroupOwner, Operator, Contact string
	Host, Name, Abuse, Policy     string
	// Directory is "" for a gateway that does not announce itself.
	Directory            string
	AutoCreate, Requests bool

	// Interval and ExportDelayMax are in seconds.
	Interval, ExportDelayMax int
	PowBits, ExportPerHour   int
	// ExportMinPow is negative if the operator wrote none.
	ExportMinPow int

	// Node is host:port, reached through Tor if SocksPort is set.
	Node, SocksPort string

	Nostr  Nostr
	Matrix Matrix
	Usenet Usenet

	Groups  []Group
	Portals []Portal

	// Notes are for the operator: what in the file has no effect, or another than in the reference.
	Notes []string
}

// Group is a source that is gatewayed.
type Group struct {
	// Relay is set on Nostr alone.
	Network, Relay string
	// ID is the group, room or newsgroup there. Name follows the prefix, and is made from ID if it is empty.
	ID, Name string
	// Join is the Group ID of another owner's group, which this gateway helps to serve.
	Join string
	Way
}

// DefaultRetention is that of a group, in days.
const DefaultRetention = 90

// Default has no groups, and keeps its files in a folder.
func Default(folder string) Config {
	c := Config{
		State: filepath.Join(folder, "state.sqlite"), GatewayKey: filepath.Join(folder, "gateway.key"), GroupKey: filepath.Join(folder, "group.key"),
		Directory: gatewayed.Directory, Requests: true,
		Interval: 60, ExportDelayMax: 600, PowBits: 18, ExportPerHour: 10, ExportMinPow: -1,
	}
	for _, file := range c.secretFiles() {
		*file.path = file.usual
	}
	for _, n := range Networks() {
		*n.section(&c) = Section{Prefix: n.Name, ManifestSerial: 1, RetentionDays: DefaultRetention, Way: Way{Import, New}}
	}
	return c
}

// secretFile is a network's. It lies beside the gateway key, unless its key in [gateway] says otherwise.
type secretFile struct {
	key, usual string
	path       *string
}

func (c *Config) secretFiles() []secretFile {
	beside := func(name string) string { return filepath.Join(filepath.Dir(c.GatewayKey), name) }
	return []secretFile{
		{"nostr_key", beside("nostr.key"), &c.NostrKey},
		{"matrix_token", beside("matrix.token"), &c.MatrixToken},
		{"usenet_password", beside("usenet.password"), &c.UsenetPassword},
	}
}

// Journal is the path of the gateway's own records.
func (c Config) Journal() string { return c.State + ".journal" }

// Socket is where a running gateway takes requests.
func (c Config) Socket() string { return c.State + ".socket" }

// GroupID is that of a group in Unseenet. It is "" while its owner is not known, or its name is not fit.
func (c Config) GroupID(g Group) string {
	if g.Join != "" {
		return g.Join
	}
	owner, noOwner := keys.ParsePublic(c.GroupOwner)
	name, noName := c.GroupName(g)
	if noOwner != nil || noName != nil {
		return ""
	}
	return manifest.GroupID(name, owner)
}

// GroupsOn gives those of one network.
func GroupsOn(c Config, network string) []Group {
	return slices.DeleteFunc(slices.Clone(c.Groups), func(g Group) bool { return g.Network != network })
}

// Founds tells whether any group is the group key's own.
func (c Config) Founds() bool {
	return slices.ContainsFunc(c.Groups, func(g Group) bool { return g.Join == "" })
}

// Same tells whether two files say the same to a gateway.
func Same(c Config, other Config) bool {
	c.Notes, other.Notes = nil, nil
	return reflect.DeepEqual(c, other)
}

// ChainFile is where the ripening of a key file's key is kept.
func ChainFile(keyFile string) string { return keyFile + ".state.json" }

func isGroupID(text string) bool {
	_, _, ok := manifest.SplitID(text)
	return ok && text == strings.TrimSpace(text)
}
