package person

import (
	"time"

	"unseenet-box/appliance/internal/reading"
	"unseenet-box/internal/article"
	"unseenet-box/internal/vault"
)

// underWay is how long a post may take to arrive. A mark by date that came closer would cover posts that nobody has seen.
const underWay = time.Hour

// MarkRead marks each of the posts.
func MarkRead(v *vault.Vault, group string, posts []reading.Stamp) {
	mark(v, group, posts, time.Time{})
}

func mark(v *vault.Vault, group string, posts []reading.Stamp, to time.Time) {
	dates := make(map[article.ID]time.Time, len(posts))
	for _, p := range posts {
		dates[p.ID] = p.Date
	}
	v.MarkRead(group, dates, to)
}

// MarkAllRead marks a group's newest posts, and all before them.
func MarkAllRead(v *vault.Vault, group string, newest []reading.Stamp, now time.Time) {
	mark(v, group, newest, latestBefore(newest, now.Add(-underWay)))
}

// Advance moves a group's mark by date up to the first unread post (UN-RFC 0044 section 4.3).
// Unless newest is the whole group, that takes a mark which already reaches into it.
func Advance(v *vault.Vault, group string, newest []reading.Stamp, whole bool, now time.Time) {
	marks, limit := v.ReadMarks(group), now.Add(-underWay)
	var read []reading.Stamp
	for _, p := range newest {
		whole = whole || marks.Covers(article.ID{}, p.Date)
		if marks.Covers(p.ID, p.Date) {
			read = append(read, p)
		} else if p.Date.Before(limit) {
			limit = p.Date
		}
	}
	if whole {
		mark(v, group, read, latestBefore(read, limit))
	}
}

func latestBefore(posts []reading.Stamp, limit time.Time) (latest time.Time) {
	for _, p := range posts {
		if p.Date.Before(limit) && p.Date.After(latest) {
			latest = p.Date
		}
	}
	return latest
}
