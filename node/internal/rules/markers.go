package rules

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// maxMarkers bounds what one key's markers add to the work for each reply to a thread.
const maxMarkers = 64

// isMarker tells of a control that closes or opens a thread (UN-RFC 0030 section 3.2).
func isMarker(control []string) bool {
	return len(control) == 2 && (control[0] == "comments-close" || control[0] == "comments-open")
}

// parseMarker gives a pin too, with no subject, so that no marker replaces one.
func parseMarker(a *article.Article) (version, error) {
	switch control := a.Control(); {
	case isMarker(control):
		return versionOf(a, control[1], control[0] == "comments-open")
	case isPin(control):
		return version{}, nil
	}
	return version{}, malformed("not a marker")
}

// takeMarker applies UN-RFC 0030 section 3.2. Who may write a marker depends on
// its thread, so one that comes first is put off as a comment is.
func (ad *admission) takeMarker() error {
	const maxNote = 256
	target, note := ad.Control()[1], strings.ReplaceAll(keys.TrimSpace(ad.Body), "\r\n", "\n")
	switch {
	case !bracketed(target):
		return malformed("comments-close and comments-open name a Message-ID")
	case !ad.group.ClosesThreads():
		return forbid("inboxes and local groups have no threads to close")
	case ad.Encrypted():
		return malformed("a thread's close or open is never encrypted")
	case ad.group.Type == manifest.Closed && note != "":
		return malformed("in a closed group a thread's close or open has no note")
	case utf8.RuneCountInString(note) > maxNote:
		return malformed(fmt.Sprintf("the note of a close or open is at most %d characters", maxNote))
	}
	mayClose := func(root *article.Article) bool { return root.Author == ad.Author || ad.group.Moderates(ad.Author) }
	root, err := ad.answered(target, func(a *article.Article) bool { return isRoot(a) && mayClose(a) })
	switch {
	case err != nil:
		return err
	case root == nil:
		return ad.tooEarly(target, "the thread is not on this node yet")
	case root.Group != ad.Group || !isRoot(root):
		return forbid("comments are closed and opened on a thread root in the same group")
	case !mayClose(root):
		return forbid("only the entry's author, the owner or a moderator closes or opens its comments")
	}
	marker, err := parseMarker(ad.Article)
	if err != nil {
		return err
	}
	if err := ad.checkReplaces(marker, parseMarker, "a close or open replaces one of the same thread"); err != nil {
		return err
	}
	id, _ := article.ParseID(target)
	if !marker.Undoes {
		if err := ad.awaitStragglers(append(versionsOf(root), id)); err != nil {
			return err
		}
	}
	return inTurn(ad.add, func() error { return ad.thinOutMarkers(id) })
}

func markerTags(a *article.Article) []store.Tag {
	marker, err := parseMarker(a)
	if root, ok := article.ParseID(marker.Subject); ok && err == nil {
		return []store.Tag{{Name: markersTag(root), Value: encode(marker)}}
	}
	return nil
}

// thinOutMarkers counts by key, so that an author cannot push a moderator's close out.
func (ad *admission) thinOutMarkers(root article.ID) error {
	own, err := versionsUnder(ad.tx, markersTag(root), func(key keys.Public) bool { return key == ad.Author })
	if err != nil || len(own) <= maxMarkers {
		return err
	}
	// Only the first to come goes, since a later one may be all that shows it replaced.
	arrivals, err := ad.tx.Tagged(markersTag(root))
	for _, t := range arrivals {
		isOwn := func(v version) bool { return v.ID == t.ID }
		if slices.ContainsFunc(own, isOwn) && !slices.ContainsFunc(currentOnes(own), isOwn) {
			return ad.tx.Delete(t.ID)
		}
	}
	return err
}

// checkNotClosed refuses a reply if the current marker of a thread's author, or that of
// the group's owner and moderators, is a close. It holds for all versions of the root.
func (ad *admission) checkNotClosed(versions []article.ID, author keys.Public) error {
	var all []version
	for _, id := range versions {
		markers, err := versionsUnder(ad.tx, markersTag(id), func(keys.Public) bool { return true })
		if err != nil {
			return err
		}
		for _, marker := range markers {
			marker.Subject = ""
			all = append(all, marker)
		}
	}
	slices.SortFunc(all, newestFirst)
	for _, counts := range []func(keys.Public) bool{ad.group.Moderates, func(key keys.Public) bool { return key == author }} {
		chain := slices.DeleteFunc(slices.Clone(all), func(v version) bool { return !counts(v.Author) })
		if current := currentOnes(chain); len(current) > 0 && !current[0].Undoes {
			return forbid("comments on this thread were closed")
		}
	}
	return nil
}
