package rules

import (
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// kind is what a message is (UN-RFC 0028 section 3.1, UN-RFC 0048 section 3.1, UN-RFC 0060 section 4.1).
type kind string

const (
	hidden     kind = "" // inside the ciphertext
	post       kind = "post"
	chat       kind = "chat"
	reaction   kind = "reaction"
	plainShare kind = "share" // a share without a comment
)

func kindOf(a *article.Article) kind {
	if a.Encrypted() {
		return hidden
	}
	return declaredKind(a)
}

func declaredKind(a *article.Article) kind {
	if k := kind(strings.ToLower(a.Get("Message-Kind"))); k == chat || k == reaction || k == plainShare {
		return k
	}
	return post
}

func (k kind) mayBe(other kind) bool { return k == other || k == hidden || other == hidden }

// takeOrdinary judges and stores what is not a control article.
func (ad *admission) takeOrdinary() error {
	isPage := ad.Has("Page")
	var e edit
	var err error
	if isPage {
		err = ad.checkPage()
	} else {
		e, err = ad.checkEdit()
	}
	if err != nil {
		return err
	}
	applyEdit := func() error { return ad.applyEdit(e) }
	if err := ad.checkWithdrawn(); err != nil {
		return err
	} else if ad.refusal != nil {
		// What it replaced goes all the same, as it would have in the other order.
		return inTurn(applyEdit, ad.refreshKept)
	}
	tags, err := ad.checkThread(e)
	if err != nil {
		return err
	}
	checkOneReaction := func() error { return ad.checkOneReaction(e.replaces) }
	if err := inTurn(ad.checkPermitted, ad.checkShare, ad.checkProposal, checkOneReaction, ad.checkBlocks, ad.checkReported); err != nil {
		return err
	}
	if isPage {
		if tags, err = ad.editorTags(); err != nil {
			return err
		}
	}
	add := func() error { return ad.addWith(tags...) }
	kept, err := keptIn(ad.tx, ad.Group)
	if err != nil {
		return err
	}
	ad.keep = ad.keep || kept.names(ad.ID)
	if err := inTurn(ad.takeBlobs, add, ad.followRefusalList, ad.followReport, applyEdit); err != nil {
		return err
	}
	if isPage {
		return inTurn(ad.refreshKept, func() error { return ad.thinOut(pagesTag(ad.Group)) })
	}
	if len(e.replaces) > 0 || ad.keep {
		return ad.refreshKept()
	}
	return nil
}

// addWith stores the article with tags that do not follow from it alone.
func (ad *admission) addWith(tags ...store.Tag) error {
	record := ad.record()
	record.Tags = append(record.Tags, tags...)
	_, err := ad.tx.Add(record)
	return err
}

// checkPermitted applies the rule of the group's type (UN-RFC 0004 section 5).
func (ad *admission) checkPermitted() error {
	g, k := ad.group, kindOf(ad.Article)
	switch {
	case g.Type == manifest.Inbox:
		return ad.checkSealed()
	case slices.Contains(g.Banned, ad.Author):
		return forbid("banned from this group")
	case g.Type == manifest.Closed:
		return ad.checkMember()
	case k == hidden:
		return forbid("only closed groups and inboxes take encrypted articles")
	}
	if err := ad.checkTags(); err != nil {
		return err
	}
	switch {
	case k == reaction:
		return ad.checkReaction()
	case k == chat && !g.Chats: // UN-RFC 0028 section 5
		return forbid("this group takes posts with a subject, not a chat line")
	case k == post && !g.Posts:
		return forbid("this group takes chat lines, not a post with a subject")
	case g.Writes(ad.Author), g.Type == manifest.Moderated && ad.approver != nil && g.Moderates(*ad.approver):
		return nil
	case ad.Has("Page"): // a wiki's, which checkPage has judged
		return nil
	case g.Type == manifest.Moderated:
		return forbid("not allowed to post in moderated group without a moderator's approval")
	case g.Comments:
		return ad.checkComment()
	}
	return forbid("not allowed to post in channel group: only its posters write here")
}
