package settings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"unseenet-box/internal/lazy"
	"unseenet-box/internal/manifest"
)

// Card says how much the node keeps.
type Card struct {
	// Archive keeps articles past their window (UN-RFC 0012 section 5).
	Archive bool
	// ArchiveSaid is set if the file says so either way. Otherwise an archive stays one.
	ArchiveSaid bool
	// RetentionSaid and BlobRetentionSaid are set if the file has that retention_days. Otherwise a longer one stays.
	RetentionSaid, BlobRetentionSaid bool
	// Size bounds the store's files, in octets; 0 leaves that to the disk.
	Size int64
	// Shortest is the window below which the size does not press.
	Shortest time.Duration
	// Endurance is how many octets the card's maker says that it takes, or 0.
	Endurance int64
}

const (
	// minSize leaves the reserve and the index's own needs a small share.
	minSize   = 4_000_000
	maxOctets = 1_000_000_000_000_000_000
)

func defaultCard() Card { return Card{Shortest: manifest.Day} }

func (s *Settings) readCard(t tables) {
	c := &s.Card
	c.Archive, c.ArchiveSaid = t.node.boolean("archive", c.Archive), t.node.has("archive")
	if !c.Archive && slices.ContainsFunc(s.Peers, func(p Peer) bool { return p.Archive }) {
		t.node.warn("archive", "is not true, so a peer's archive = true has no effect; set both, or neither")
	}
	c.RetentionSaid, c.BlobRetentionSaid = t.node.has("retention_days"), t.blobs.has("retention_days")
	c.Size = t.card.octets("size", "8 GB")
	c.Endurance = t.card.octets("endurance", "20 TB")
	if c.Shortest = t.card.period("min_days", c.Shortest, manifest.Day); c.Shortest < manifest.Day {
		t.card.fail("min_days", "must be 1 or more")
	}
}

// twoReadings matches what is a fraction in one country and thousands in the next.
var twoReadings = lazy.Regexp(`,|^[1-9]\d{0,2}\.\d{3}(\D|$)`)

// octets reads a size as people write it, and gives 0 for none or "auto".
func (t *table) octets(key, example string) int64 {
	text := t.numeral(key, "auto")
	octets, err := humanize.ParseBytes(text)
	switch {
	case strings.EqualFold(text, "auto"):
	case twoReadings().MatchString(text):
		t.fail(key, `could be read in two ways; write it without separators, like "1500 MB" or "1.5 GB"`)
	case err != nil || octets > maxOctets:
		t.fail(key, fmt.Sprintf(`must be a number and a unit in quotes, like %q, or "auto"`, example))
	case octets < minSize:
		t.fail(key, fmt.Sprintf("is %s, and %s is the least; give the unit too, like %q", humanize.Bytes(octets), humanize.Bytes(minSize), example))
	default:
		return int64(octets)
	}
	return 0
}
