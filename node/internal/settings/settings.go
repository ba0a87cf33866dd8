// Package settings holds what an operator decides about a node, and reads it from node.toml.
package settings

import (
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/wildmat"
)

// The words of NewGroups, Profiles, Avatars and Sites that let something in.
// Any other word refuses, and is shown as it is in the node information.
const (
	Accept  = "accept"
	Trusted = "trusted" // NewGroups alone: only from TrustedOwners
	refuse  = "refuse"
)

// Settings are a node's, checked. They do not change while it runs.
type Settings struct {
	Name            string
	MaxSize         int
	MinPow          int
	MinRipe         ripen.Level
	Retention       time.Duration
	NewGroups       string
	TrustedOwners   []keys.Public
	RequirePeerAuth bool
	PullInterval    time.Duration
	HonourBlocks    bool
	Profiles        string
	Avatars         string
	Sites           string
	Excludes        wildmat.Pattern
	// Fetch is whether shared posts are fetched from groups that are not carried (UN-RFC 0060 section 6.4).
	Fetch bool
	// MaxClients is 0 for as many as memory and open files allow.
	MaxClients int

	Peers    []Peer
	Blobs    Blobs
	Operator Operator
	Tor      Tor
	Network  Network
	Card     Card
	Carries  Carries
	Announce Announce
	Forms    Forms
}

// Peer is another node (UN-RFC 0005 section 5.1).
type Peer struct {
	Name, Address string
	// Key is nil for a peer known by its password, or not at all.
	Key      *keys.Public
	Password string
	// Groups are sent to it, Accept are taken from it, Pull are asked of it; "" never pulls.
	Groups, Accept, Pull wildmat.Pattern
	// Archive waives the window for what is pulled from it (UN-RFC 0012 section 5.3).
	Archive bool
}

// Blobs says which files a node carries (UN-RFC 0027 section 8).
type Blobs struct {
	Enabled       bool
	MaxSize       int64
	Retention     time.Duration
	Encrypted     bool
	Groups        wildmat.Pattern
	RefusalKeys   []keys.Public
	RefusalGroups wildmat.Pattern
	DailyPerKey   int64
	DailyPerGroup int64
}

// Operator is who runs a node (UN-RFC 0011).
type Operator struct {
	Key, Contact, Description, Logging string
	// Notify is a command that is run when the Contact inbox has a new message.
	Notify string
}

// Default gives the settings of a node without a node.toml.
func Default() Settings {
	return Settings{
		Name: "unseenet", MaxSize: article.MaxSize, MinPow: 18, Retention: 90 * manifest.Day,
		NewGroups: Accept, RequirePeerAuth: true, PullInterval: time.Hour,
		Profiles: Accept, Avatars: "refuse", Sites: "refuse", Fetch: true,
		Blobs: Blobs{
			MaxSize: 1 << 20, Retention: 30 * manifest.Day, Groups: wildmat.All, RefusalGroups: wildmat.All,
			DailyPerKey: 32 << 20, DailyPerGroup: 256 << 20,
		},
		Operator: Operator{Logging: "accepted articles only, no reading activity"},
		Tor:      defaultTor(), Network: defaultNetwork(), Card: defaultCard(), Carries: defaultCarries(),
		Announce: defaultAnnounce(), Forms: defaultForms(),
	}
}

// Peer finds a peer by its name.
func (s *Settings) Peer(name string) (Peer, bool) {
	for _, peer := range s.Peers {
		if peer.Name == name {
			return peer, true
		}
	}
	return Peer{}, false
}
