package rules

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

func isPin(control []string) bool {
	return len(control) == 2 && (control[0] == "pin" || control[0] == "unpin")
}

func parsePin(a *article.Article) (version, error) {
	control := a.Control()
	if !isPin(control) {
		return version{}, malformed("not a pin")
	}
	target, ok := article.ParseID(control[1])
	if !ok { // the network takes any text, of any length; it then stands for an article that never comes
		sum := sha256.Sum256([]byte(control[1]))
		target = article.ID(sum[:len(target)])
	}
	return versionOf(a, target.String(), control[0] == "unpin")
}

// takePin applies UN-RFC 0033 sections 3 and 5.2.
func (ad *admission) takePin() error {
	const maxNote = 256
	note := strings.ReplaceAll(keys.TrimSpace(ad.Body), "\r\n", "\n")
	switch {
	case !bracketed(ad.Control()[1]):
		return malformed("a pin names a Message-ID")
	case !takesPins(ad.group.Manifest):
		return forbid("inboxes and local groups have no pins")
	case !ad.group.Moderates(ad.Author):
		return forbid("only the owner or a moderator may pin")
	case ad.group.Type == manifest.Closed && note != "":
		return malformed("a pin in a closed group has no note")
	case utf8.RuneCountInString(note) > maxNote:
		return malformed(fmt.Sprintf("a pin's note is at most %d characters", maxNote))
	}
	if err := ad.checkPinTarget(); err != nil {
		return err
	}
	pin, err := parsePin(ad.Article)
	if err != nil {
		return err
	}
	if err := ad.checkReplaces(pin, parsePin, "a pin replaces a pin or unpin of the same target"); err != nil {
		return err
	}
	return inTurn(ad.add, ad.refreshKept, func() error { return ad.thinOut(pinsTag(ad.Group)) })
}

func takesPins(m *manifest.Manifest) bool { return m.Type != manifest.Inbox && !m.Local }

// checkPinTarget passes a target that has not come: the pin is then pending.
func (ad *admission) checkPinTarget() error {
	control := ad.Control()
	id, _ := article.ParseID(control[1])
	switch target, err := held(ad.tx, id); {
	case target == nil:
		return err
	case target.Group != ad.Group:
		return forbid("a pin goes in the group of its target")
	case len(target.Control()) > 0:
		return forbid("control articles cannot be pinned")
	case control[0] == "pin":
		refs, _ := blob.Refs(target.Message) // checked before it was accepted
		return ad.checkKeptBlobs(refs)
	}
	return nil
}

// keptByPins gives the pins in force, the current unpins, and then the current
// versions of what is pinned (UN-RFC 0033 sections 4.2 and 5.1).
func keptByPins(tx *store.Tx, m *manifest.Manifest, extra ...version) (keptList, error) {
	if !takesPins(m) {
		return nil, nil
	}
	all, err := versionsUnder(tx, pinsTag(m.Group), m.Moderates, extra...)
	if err != nil {
		return nil, err
	}
	var pins, unpins, targets keptList
	for _, v := range currentOnes(all) {
		if v.Undoes {
			unpins = append(unpins, keptArticle{ID: v.ID, Lapses: true})
			continue
		}
		if len(pins) == m.MaxPins {
			continue
		}
		target, cancelled, err := pinnedVersion(tx, m, v.Subject)
		if err != nil {
			return nil, err
		}
		if !cancelled {
			pins, targets = append(pins, keptArticle{ID: v.ID}), append(targets, target)
		}
	}
	return slices.Concat(pins, unpins[:min(len(unpins), maxKept)], targets), nil
}

// pinnedVersion finds what a pin keeps. A pin outlasts the history, so the pending
// edits and cancels that count on the way there are from now on remembered for good.
func pinnedVersion(tx *store.Tx, m *manifest.Manifest, target string) (kept keptArticle, cancelled bool, err error) {
	id, _ := article.ParseID(target)
	path, err := versionsFrom(tx, m.Group, id)
	if err != nil {
		return kept, false, err
	}
	kept = keptArticle{ID: path[len(path)-1], Via: path[:len(path)-1]}
	for _, version := range path {
		withdrawals, err := withdrawalsOf(tx, m.Group, version)
		if err != nil {
			return kept, false, err
		}
		for _, w := range withdrawals {
			cancels := w.Edit == nil && (w.Valid || m.Moderates(w.By))
			cancelled = cancelled || cancels && version == kept.ID
			if counts := cancels || w.Edit != nil && slices.Contains(path, *w.Edit); !counts || !w.lapses {
				continue
			}
			if err := tx.PutFact(w.fact(m.Group, version, time.Time{})); err != nil {
				return kept, false, err
			}
		}
	}
	return kept, cancelled, nil
}
