package rules

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/emoji"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/store"
)

// checkComment applies UN-RFC 0030 section 4.
func (ad *admission) checkComment() error {
	references := ad.References()
	if len(references) == 0 {
		return forbid("only the channel's posters start threads; you may comment on one")
	}
	root, err := ad.answered(references[0], isRoot)
	if err != nil {
		return err
	}
	if root == nil {
		return ad.tooEarly(references[0], "the thread is not on this node yet")
	}
	if root.Group != ad.Group || !isRoot(root) {
		return forbid("not a comment on a thread in this channel")
	}
	named, _ := article.ParseID(references[0])
	return ad.checkThreadOpen(named, root)
}

// checkStillOpen applies the group's own deadline. It counts from a root's earliest
// version, so that an edit does not open its thread again (UN-RFC 0042 section 3.2).
func (ad *admission) checkStillOpen(root *article.Article) error {
	if ad.group.CommentPeriod == 0 {
		return nil
	}
	began, err := firstWritten(ad.tx, root)
	if err == nil && ad.Date.After(time.Unix(began, 0).Add(ad.group.CommentPeriod)) {
		return forbid("comments and reactions on this thread have closed")
	}
	return err
}

// checkReaction applies UN-RFC 0048 sections 3, 4.4 and 6.1.
func (ad *admission) checkReaction() error {
	symbol, references := ad.Get("Reaction"), ad.References()
	switch {
	case !emoji.Valid(symbol) || emoji.Bare(keys.TrimSpace(ad.Body)) != emoji.Bare(symbol):
		return malformed("Reaction holds exactly one emoji, and the body is the same")
	case ad.Get("Subject") != "" || len(references) == 0:
		return malformed("a reaction has no subject, and names its article in References")
	case ad.MediaType() != "text/plain" || ad.Has("Blobs"):
		return malformed("a reaction is plain text without files")
	case !ad.group.TakesReaction(symbol):
		return forbid("this group does not take that reaction")
	}
	last := references[len(references)-1]
	target, err := ad.answered(last, func(a *article.Article) bool { return kindOf(a) != reaction })
	if err != nil {
		return err
	}
	if target == nil {
		return ad.tooEarly(last, "the article reacted to is not on this node yet")
	}
	if target.Group != ad.Group || len(target.Control()) > 0 || kindOf(target) == reaction {
		return forbid("a reaction is to an ordinary article in the same group")
	}
	if ad.group.CommentPeriod == 0 {
		return nil
	}
	root, err := ad.answered(references[0], isRoot)
	if err != nil || root == nil {
		return err
	}
	return ad.checkStillOpen(root)
}

func reactionTarget(a *article.Article) (article.ID, bool) {
	if kindOf(a) != reaction || len(a.Control()) > 0 || len(a.References()) == 0 {
		return article.ID{}, false
	}
	references := a.References()
	return article.ParseID(references[len(references)-1])
}

// originOf stands for the outside author whom a reaction names, and is nil if it names none (UN-RFC 0048 section 9).
func originOf(a *article.Article) []byte {
	network, from := a.Get("Origin-Network"), a.Get("Origin-From")
	if network == "" || from == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(network + "\n" + from))
	return sum[:16]
}

// checkOneReaction applies UN-RFC 0048 section 5. A gateway speaks for many, and has one for each (section 9).
func (ad *admission) checkOneReaction(replaces []article.ID) error {
	target, ok := reactionTarget(ad.Article)
	if !ok {
		return nil
	}
	given, err := ad.tx.Tagged(reactorTag(target, ad.Get("Author-Key")))
	if ad.group.Gatewayed && ad.group.Moderates(ad.Author) {
		origin := originOf(ad.Article)
		given = slices.DeleteFunc(given, func(t store.Tagged) bool { return !bytes.Equal(t.Value, origin) })
	}
	if len(given) > 0 && !slices.ContainsFunc(given, func(t store.Tagged) bool { return slices.Contains(replaces, t.ID) }) {
		return forbid("this key has reacted to that article already; a change names that reaction in Supersedes")
	}
	return err
}

// answered finds the current version of an article in References. It gives nil
// for one that may still come. Of those that claim to replace an article that never
// came, only one that fits counts, or anybody could have its replies refused for good.
func (ad *admission) answered(reference string, fits func(*article.Article) bool) (*article.Article, error) {
	id, ok := article.ParseID(reference)
	if !ok {
		return nil, nil
	}
	if claims, err := claimsOn(ad.tx, ad.Group, id); err != nil {
		return nil, err
	} else if len(claims) > 0 {
		return firstClaim(ad.tx, ad.Group, id, claims, fits)
	}
	current, err := currentVersion(ad.tx, ad.Group, id)
	if err != nil {
		return nil, err
	}
	a, err := held(ad.tx, current)
	if a == nil && err == nil && ad.tx.Seen(id) {
		return nil, forbid("that thread is no longer on this node")
	}
	return a, err
}

// tooEarly puts a reply off, and holds it until what it answers comes (UN-RFC 0030 section 4.1).
func (ad *admission) tooEarly(reference, detail string) error {
	if id, ok := article.ParseID(reference); ok {
		ad.judge.early.hold(id, ad.candidate, ad.now)
	}
	return article.Refuse(article.Later, detail)
}
