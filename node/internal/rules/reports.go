package rules

import (
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/marks"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// reportSurcharge is the postage that a reported key pays on top, in bits (UN-RFC 0045 section 6).
const reportSurcharge = 6

// reportable spares control articles, so that a reported key can still renew and withdraw,
// and reports, so that no issuer silences another.
func reportable(a *article.Article) bool {
	return len(a.Control()) == 0 && manifest.KeyBoundName(a.Group) != manifest.ReportsName
}

// keyReported tells whether an issuer that is followed in some way has a report in force of the author.
func (ad *admission) keyReported(follows func(settings.Issuer) bool) (bool, error) {
	for _, issuer := range ad.settings.Forms.Issuers {
		if !follows(issuer) || !reportable(ad.Article) {
			continue
		}
		found, err := marksOfKey(ad.tx, issuer.Group, ad.Author, ad.now)
		if err != nil || slices.ContainsFunc(found, func(m Mark) bool { return !m.Lapsed }) {
			return err == nil, err
		}
	}
	return false, nil
}

func (ad *admission) surcharge() (int, error) {
	if reported, err := ad.keyReported(func(i settings.Issuer) bool { return i.SurchargesKeys }); !reported {
		return 0, err
	}
	return reportSurcharge, nil
}

// deletable also spares private posts, which no issuer can have read (UN-RFC 0045 section 4),
// and the groups that every node must carry whole (UN-RFC 0055 section 4).
func (ad *admission) deletable(a *article.Article) bool {
	return reportable(a) && !inbox.Sealed(a.Message) && !ad.judge.Mandatory(a.Group)
}

// checkReported applies the reports that came before an article (UN-RFC 0045 section 6).
func (ad *admission) checkReported() error {
	if reported, err := ad.keyReported(func(i settings.Issuer) bool { return i.RefusesKeys }); err != nil {
		return err
	} else if reported && !ad.judge.Mandatory(ad.Group) {
		return forbid("this node follows an issuer of spam reports who reports that key; use another node")
	}
	for _, issuer := range ad.settings.Forms.Issuers {
		if !issuer.DeletesPosts || !ad.deletable(ad.Article) {
			continue
		}
		if found, err := ad.tx.Tagged(marksTag(issuer.Group, ad.ID.String())); err != nil {
			return err
		} else if len(found) > 0 {
			return forbid("this node follows an issuer of spam reports who reports that article")
		}
	}
	return nil
}

// followReport deletes the posts that a report names, if the operator chose that for its issuer.
func (ad *admission) followReport() error {
	if !slices.ContainsFunc(ad.settings.Forms.Issuers, func(i settings.Issuer) bool { return i.DeletesPosts && i.Group == ad.Group }) {
		return nil
	}
	for _, id := range marks.Read(ad.Article).Posts {
		post, err := withdrawable(ad.tx, id)
		if post != nil && ad.deletable(post) {
			err = ad.deleteReported(post)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (ad *admission) deleteReported(post *article.Article) error {
	if err := withdraw(ad.tx, post); err != nil {
		return err
	}
	if err := dropReactions(ad.tx, post); err != nil {
		return err
	}
	if kept, err := keptIn(ad.tx, post.Group); err != nil || !kept.names(post.ID) {
		return err
	}
	group, err := ad.judge.manifests.current(ad.tx, post.Group)
	if err != nil {
		return store.UnlessNotFound(err)
	}
	return refreshKept(ad.tx, group.Manifest)
}
