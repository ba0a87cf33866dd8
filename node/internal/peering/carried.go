package peering

import (
	"context"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/manifest"
	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// maxWildmat leaves room for the rest of NEWNEWS in a line of 512 octets (UN-RFC 0005 section 6).
const maxWildmat = 480

// pack joins patterns into wildmats that fit a line. Together those match all that the
// patterns do; they match more only if an exclusion is parted from what it excludes from.
func pack(patterns []string) (lines []wildmat.Pattern) {
	var line string
	for _, pattern := range patterns {
		excludes := strings.HasPrefix(pattern, "!")
		switch {
		case line != "" && len(line)+1+len(pattern) <= maxWildmat:
			line += "," + pattern
		case excludes:
		case len(pattern) > maxWildmat:
			return []wildmat.Pattern{wildmat.All}
		default:
			lines, line = append(lines, wildmat.Pattern(line)), pattern
		}
	}
	return slices.DeleteFunc(append(lines, wildmat.Pattern(line)), func(p wildmat.Pattern) bool { return p == "" })
}

// broadly gives what is asked of the peer by pattern: what the operator says, or else what the node
// carries. No wildmat can name a part of the key space, so a node with any asks for all of it.
func (p *peer) broadly() []wildmat.Pattern {
	if p.Pull != wildmat.All {
		return []wildmat.Pattern{p.Pull}
	}
	names, anyKeys := p.node.Settings.Carries.Groups, len(p.node.Judge.KeyRanges()) > 0
	if names == wildmat.All && anyKeys {
		return []wildmat.Pattern{wildmat.All}
	}
	var patterns []string
	for name := range strings.SplitSeq(string(names), ",") {
		patterns = append(patterns, name+"@*")
	}
	for _, name := range manifest.KeyBoundNames() {
		if !anyKeys && name != manifest.RipeName { // any author's chain may be needed
			name = "!" + name
		}
		patterns = append(patterns, name+"@*")
	}
	return pack(patterns)
}

func matchesAny(patterns []wildmat.Pattern, group string) bool {
	return slices.ContainsFunc(patterns, func(p wildmat.Pattern) bool { return p.Match(group) })
}

// fetchCarried lists and fetches what the node carries.
func (p *puller) fetchCarried(ctx context.Context, theirTime time.Time, withState bool) error {
	judge, broad := p.node.Judge, p.broadly()
	if withState || p.cursor == 0 {
		p.caughtUp = map[string]bool{}
	}
	posts := reach{theirTime, p.cursor, judge.Retention, withState}
	for _, groups := range broad {
		if err := p.fetchNews(ctx, groups, posts); err != nil {
			return err
		}
	}
	// Inboxes are the last whose window is shortened.
	private, whole := posts, posts
	private.window, whole.window = judge.PrivateRetention, p.ownersWindow
	if p.since(posts).Sub(p.since(private)) > margin && matchesAny(broad, manifest.InboxName+"@") {
		if err := p.fetchNews(ctx, manifest.InboxName+"@*", private); err != nil {
			return err
		}
	}
	shortened := p.since(posts).Sub(p.since(whole)) > margin
	// The first of the network's groups names the others (UN-RFC 0055 section 4.1).
	for asked := []string(nil); ; {
		groups := slices.DeleteFunc(judge.MandatoryGroups(), func(g string) bool {
			return slices.Contains(asked, g) || !shortened && p.getsWhole(broad, g)
		})
		if len(groups) == 0 || len(asked) > maxMandatory {
			break
		}
		if err := p.fetchByName(ctx, broad, groups, theirTime); err != nil {
			return err
		}
		asked = append(asked, groups...)
	}
	return p.fetchNeeded(ctx, broad, theirTime)
}

// maxMandatory ends the asking if the network's groups keep changing. There are 64 at most (UN-RFC 0055 section 4.1).
const maxMandatory = 256

// getsWhole tells whether the node would have all of a group from the peer even if it were not one of the network's own.
func (p *puller) getsWhole(broad []wildmat.Pattern, group string) bool {
	s := p.node.Settings
	name, _, _ := manifest.SplitID(group)
	return matchesAny(broad, group) && p.Accept.Match(group) && s.Carries.Groups.Match(name) && !s.Excludes.Match(group) &&
		s.NewGroups == settings.Accept && !s.Carries.EndorsedOnly
}

func (p *peer) ownersWindow() time.Duration { return p.node.Settings.Retention }

// fetchByName gets the whole window of groups that are new to it, and what has come since of those that no pattern takes in.
func (p *puller) fetchByName(ctx context.Context, broad []wildmat.Pattern, groups []string, theirTime time.Time) error {
	var fresh, known []string
	for _, group := range groups {
		if !p.caughtUp[group] {
			fresh = append(fresh, group)
		} else if !matchesAny(broad, group) {
			known = append(known, group)
		}
	}
	for _, line := range pack(known) {
		if err := p.fetchNews(ctx, line, reach{theirTime, p.cursor, p.ownersWindow, false}); err != nil {
			return err
		}
	}
	for _, line := range pack(fresh) {
		if err := p.fetchNews(ctx, line, reach{theirTime, 0, p.ownersWindow, true}); err != nil {
			return err
		}
	}
	for _, group := range fresh {
		p.caughtUp[group] = true
	}
	return nil
}

// fetchNeeded keeps up the key-bound groups that the node's own users need, which reconciling does not reach
// (UN-RFC 0040 section 8). Naming them tells who lives here, so they are never asked of a source
// that only stands for itself, and of the others on 32 circuits apart from the pull, by the owner's fingerprint.
func (p *puller) fetchNeeded(ctx context.Context, broad []wildmat.Pattern, theirTime time.Time) error {
	judge := p.node.Judge
	if slices.Equal(judge.KeyRanges(), []store.KeyRange{{ToEnd: true}}) || p.source != nil && !p.node.Sources.Vouched(*p.source) {
		return nil
	}
	byCircuit := map[string][]string{}
	for _, group := range judge.Needed() {
		if _, owner, _ := manifest.SplitID(group); !p.caughtUp[group] || !matchesAny(broad, group) {
			circuit := ""
			if p.source != nil {
				circuit = "needed " + owner[:min(1, len(owner))]
			}
			byCircuit[circuit] = append(byCircuit[circuit], group)
		}
	}
	for circuit, groups := range byCircuit {
		if err := p.fetchApart(ctx, broad, circuit, groups, theirTime); err != nil {
			return err
		}
	}
	return nil
}

func (p *puller) fetchApart(ctx context.Context, broad []wildmat.Pattern, circuit string, groups []string, theirTime time.Time) error {
	if p.source != nil {
		p.hangUp()
		p.circuit = circuit
		defer func() { p.hangUp(); p.circuit = "" }()
	}
	// NEWNEWS lists no key-bound manifest that is older than the time given (UN-RFC 0040 section 5).
	fresh := slices.DeleteFunc(slices.Clone(groups), func(g string) bool { return p.caughtUp[g] })
	accepted, err := p.fetchManifests(ctx, fresh)
	if p.tally.accepted += accepted; err != nil {
		return err
	}
	return p.fetchByName(ctx, broad, groups, theirTime)
}
