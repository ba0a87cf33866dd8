package settings

import (
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/wildmat"
)

// Consequences says, in sentences for the owner, what going from one set of settings to another
// does that cannot be undone: what it deletes, and what it gives away.
func Consequences(before, after Settings) []string {
	return append(deletions(before, after), disclosures(before, after)...)
}

type sentences []string

func (s *sentences) addIf(happens bool, sentence string) {
	if happens {
		*s = append(*s, sentence)
	}
}

func deletions(before, after Settings) (s sentences) {
	// The store keeps a longer retention, and stays an archive, unless the file says otherwise.
	s.addIf(after.Retention < before.Retention && after.Card.RetentionSaid,
		"Posts older than "+days(after.Retention)+" are deleted from this box, private posts among them.")
	s.addIf(after.Blobs.Retention < before.Blobs.Retention && after.Card.BlobRetentionSaid,
		"Attached files older than "+days(after.Blobs.Retention)+" are deleted from this box.")
	s.addIf(before.Card.Archive && !after.Card.Archive && after.Card.ArchiveSaid,
		"The archive's history is deleted. Other nodes may no longer have it.")
	s.addIf(after.Card.Size > 0 && (before.Card.Size == 0 || after.Card.Size < before.Card.Size),
		"The oldest posts are deleted whenever the store would take more than "+humanize.Bytes(uint64(after.Card.Size))+".")
	s.addIf(after.Card.Shortest < before.Card.Shortest,
		"When space is short, posts older than "+days(after.Card.Shortest)+" may be deleted.")
	s.addIf(!covers(after.Carries.Groups, before.Carries.Groups) || !covers(before.Excludes, after.Excludes),
		"Groups that are no longer carried are hidden at once. Their posts are deleted after 30 days, or sooner if space is short.")
	s.addIf(after.Carries.Partial && (!before.Carries.Partial || slices.ContainsFunc(before.Carries.Prefixes, func(had string) bool {
		return !slices.ContainsFunc(after.Carries.Prefixes, func(has string) bool { return strings.HasPrefix(had, has) })
	})), "Inboxes and profiles outside the chosen share are hidden, and later deleted, unless somebody here uses them.")
	s.addIf(slices.ContainsFunc(after.Blobs.RefusalKeys, func(key keys.Public) bool { return !slices.Contains(before.Blobs.RefusalKeys, key) }),
		"Whoever holds the keys that you added can have any attached file deleted from this box, for good.")
	s.addIf(slices.ContainsFunc(after.Forms.Issuers, func(is Issuer) bool {
		return is.DeletesPosts && !slices.ContainsFunc(before.Forms.Issuers, func(was Issuer) bool { return was.Key == is.Key && was.DeletesPosts })
	}), "This reporter can have any post deleted from this box, for good.")
	return s
}

func disclosures(before, after Settings) (s sentences) {
	s.addIf(after.Announce.Enabled && !before.Announce.Enabled,
		"Everybody is told this box's onion address. Anybody can then read what it holds and see when it is on.")
	s.addIf(len(before.Tor.Bridges) > 0 && len(after.Tor.Bridges) == 0,
		"Without bridges, your internet provider can see that the box uses Tor.")
	s.addIf(after.Tor.DirectPeers && !before.Tor.DirectPeers,
		"Peers without an onion address learn this box's IP address, and so may anybody on the way to them.")
	s.addIf(after.Tor.Socks.IsSet() && !after.Tor.Socks.OnThisMachine() && after.Tor.Socks != before.Tor.Socks,
		"The machine with that SOCKS port, and the network on the way to it, see all that the box reads and posts.")
	s.addIf(before.Operator.Notify != "" && after.Operator.Notify == "" || before.Tor.Program != "" && after.Tor.Program == "" ||
		before.Tor.TransportProgram != "" && after.Tor.TransportProgram == "",
		"A program is removed from the settings, and this page cannot put it back.")
	return s
}

func days(period time.Duration) string {
	if period%manifest.Day == 0 {
		return english.Plural(int(period/manifest.Day), "day", "")
	}
	return humanize.Ftoa(period.Hours()/24) + " days"
}

// covers is true if wide surely matches all that narrow does: it only has more that let in, or fewer that leave out.
func covers(wide, narrow wildmat.Pattern) bool {
	wides, narrows := strings.Split(string(wide), ","), strings.Split(string(narrow), ",")
	if narrow == "" || narrows[len(narrows)-1] == "!*" || wides[len(wides)-1] == "*" {
		return true
	}
	for len(wides)+len(narrows) > 0 {
		switch {
		case len(wides) > 0 && len(narrows) > 0 && wides[0] == narrows[0]:
			wides, narrows = wides[1:], narrows[1:]
		case len(narrows) > 0 && strings.HasPrefix(narrows[0], "!"):
			narrows = narrows[1:]
		case len(wides) > 0 && !strings.HasPrefix(wides[0], "!"):
			wides = wides[1:]
		default:
			return false
		}
	}
	return true
}
