package rules

import (
	"time"

	"unseenet-box/internal/article"
)

// maxPostAge is how far back a POST may be dated (UN-RFC 0049 section 3.2).
const maxPostAge = time.Hour

// checkPostDate comes after the history, or a client that repeats a POST late would write it twice.
func (ad *admission) checkPostDate() error {
	if !ad.from.Posted || !ad.Date.Before(ad.now.Add(-maxPostAge)) {
		return nil
	}
	// Anybody can write Approved-By, so only a moderator's signature counts. Without
	// the manifest there is no telling, and the article is refused for its group.
	if ad.approver != nil && len(ad.Control()) == 0 && (ad.group == nil || ad.group.Moderates(*ad.approver)) {
		return nil
	}
	// Clients look for "in the past", and then date the article anew (section 3.4).
	return article.Refuse(article.Date, "Date is over an hour in the past; check your clock, and post it again")
}
