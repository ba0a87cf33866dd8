package rules

import (
	"fmt"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
)

// Retention is the longest window that the node has now.
func (j *Judge) Retention() time.Duration { return j.settings.Retention }

// checkWindow lets an old article in only if it would be kept (UN-RFC 0012
// section 3, UN-RFC 0017 section 2.1).
func (ad *admission) checkWindow() (err error) {
	window := min(ad.settings.Retention, ad.group.Retention)
	if !ad.Date.Before(ad.now.Add(-window)) {
		return nil
	}
	if ad.keep, err = ad.wouldBeKept(); err != nil || ad.keep {
		return err
	}
	return article.Refuse(article.Date, fmt.Sprintf("older than retention, which is %d days here", max(0, window/manifest.Day)))
}
