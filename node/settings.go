package node

import (
	"math"
	"time"

	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
)

// Settings are what node.toml says. Get them from DefaultSettings, ParseSettings or CheckSettings.
// They show what matters to the program around the node.
type Settings struct{ all settings.Settings }

// DefaultSettings are those of a node without a node.toml.
func DefaultSettings() Settings { return Settings{settings.Default()} }

// ParseSettings reads a node.toml. The warnings are for the operator.
func ParseSettings(file []byte) (s Settings, warnings []string, err error) {
	s.all, warnings, err = settings.Parse(file)
	return s, warnings, err
}

// CheckSettings gives a file's settings if there are no mistakes.
func CheckSettings(file SettingsFile) (s Settings, mistakes, warnings []SettingFinding) {
	s.all, mistakes, warnings = settings.Check(file)
	return s, mistakes, warnings
}

// Name is the node's.
func (s Settings) Name() string { return s.all.Name }

// Retention is how long posts are kept, unless the store remembers a longer time.
func (s Settings) Retention() time.Duration { return s.all.Retention }

// RootList is the group beside which those lie that every node carries (UN-RFC 0055 section 4).
func (s Settings) RootList() string { return s.all.Carries.RootList }

// Announces tells whether the node is to be made known.
func (s Settings) Announces() bool { return s.all.Announce.Enabled }

// RipenTo is the level that the key of an announced node is to reach, or -1 for no more than it needs.
func (s Settings) RipenTo() int { return int(s.all.Announce.RipenTo) }

// Peer is a node that the settings name.
type Peer struct{ Name, Address string }

// Peers are in the order of the file.
func (s Settings) Peers() (peers []Peer) {
	for _, peer := range s.all.Peers {
		peers = append(peers, Peer{peer.Name, peer.Address})
	}
	return peers
}

// TorSettings are the file's [tor].
type TorSettings = settings.Tor

// Tor is for whoever gives the node its Dial.
func (s Settings) Tor() TorSettings { return s.all.Tor }

// SettingsConsequences says what a change of settings deletes or gives away. Where before is silent, the store
// remembers, and card says what. If that is nil, for the node cannot be asked, the worst is assumed.
func SettingsConsequences(before, after Settings, card *Card) []string {
	was := before.all
	if !was.Card.RetentionSaid {
		was.Retention = math.MaxInt64
		if card != nil {
			was.Retention = time.Duration(card.FullDays) * manifest.Day
		}
	}
	if !was.Card.ArchiveSaid {
		was.Card.Archive = card == nil || card.Archive
	}
	return settings.Consequences(was, after.all)
}
