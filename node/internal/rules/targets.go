package rules

import (
	"cmp"
	"errors"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
)

// What can be said of a share's target that the node does not serve (UN-RFC 0060 sections 6.2 and 6.4).
var (
	ErrTargetGone    = errors.New("the article is gone, or was never in that group")
	ErrTargetUnknown = errors.New("another node may have the article")
	ErrNotFetched    = errors.New("this node does not fetch that group")
)

// Target gives the article that a share names, or its newest version (UN-RFC 0060 section 6.2, steps 1 and 2).
// An edit of one that never came may be a stranger's, and is left to ClaimedTarget.
func (j *Judge) Target(id article.ID, group string) ([]byte, error) {
	newest := id
	claims, err := claimsOn(j.store, group, id)
	if err == nil && len(claims) == 0 {
		newest, err = currentVersion(j.store, group, id)
	}
	if err != nil {
		return nil, err
	}
	switch stored, err := j.Article(newest); {
	case err == nil && stored.Group == group:
		return stored.Raw, nil
	case err == nil:
		return nil, ErrTargetGone
	case !absent(err):
		return nil, err
	}
	_, unserved := j.Group(group)
	m, _ := j.Manifest(group)
	switch removal := j.Removed(group); {
	case removal == ByOwner, unserved == nil && j.store.Seen(newest):
		return nil, ErrTargetGone
	case m != nil && (m.Local || m.Type == manifest.Closed || m.Type == manifest.Inbox): // no other node has one to share
		return nil, ErrTargetGone
	case unserved != nil && !j.Mandatory(group) && (!j.settings.Fetch || j.excluded(group) || removal == ByOperator):
		return nil, ErrNotFetched
	}
	return nil, ErrTargetUnknown
}

// ClaimedTarget gives an edit of a target that never came, or ErrTargetGone. If another node
// gave the original, the edit is its author's; if that is nil, nobody can tell whose it should be.
func (j *Judge) ClaimedTarget(id article.ID, group string, original []byte) ([]byte, error) {
	claims, err := claimsOn(j.store, group, id)
	if err != nil {
		return nil, err
	}
	if a, err := article.Reread(original); err == nil {
		claims = slices.DeleteFunc(claims, func(w withdrawal) bool { return w.By != a.Author })
	}
	edit, err := firstClaim(j.store, group, id, claims, func(*article.Article) bool { return true })
	if edit == nil {
		return nil, cmp.Or(err, ErrTargetGone)
	}
	stored, err := j.Article(edit.ID)
	if absent(err) {
		return nil, ErrTargetGone
	}
	return stored.Raw, err
}

// IsTarget checks what another node gave for a share's target (UN-RFC 0060 sections 4.2 and 6.2, step 4).
func (j *Judge) IsTarget(raw []byte, id article.ID, group string) bool {
	a, err := article.Read(raw)
	if err != nil || len(raw) > j.settings.MaxSize || a.ID != id || a.Group != group ||
		a.Encrypted() || len(a.Control()) > 0 || a.Paid() < j.settings.MinPow {
		return false
	}
	// A cancel that came without its target can be judged now.
	all, err := withdrawalsOf(j.store, group, id)
	m, _ := j.Manifest(group)
	return err == nil && !slices.ContainsFunc(all, func(w withdrawal) bool {
		return w.Valid || w.By == a.Author || w.Edit == nil && m != nil && m.Moderates(w.By)
	})
}
