package rules

import (
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"unseenet-box/internal/article"
)

// maxStragglers is well above what early holds, so that what it had no room for is still known.
const maxStragglers = 4 * maxEarly

// straggler is a pulled reply that will be fetched again.
type straggler struct {
	thread article.ID
	source string
	since  time.Time
}

// stragglers keep a thread's close from overtaking its comments. A node must refuse a comment
// that comes after the close, whenever it was written (UN-RFC 0030 section 4), so only
// the order can save those that the source took in time.
type stragglers struct {
	replies *lru.Cache[article.ID, straggler]
}

func newStragglers() stragglers {
	replies, _ := lru.New[article.ID, straggler](maxStragglers)
	return stragglers{replies}
}

// note takes the verdict on any article. One that is refused for its key's level gets
// a second try, with the chain.
func (s stragglers) note(c *candidate, now time.Time) {
	if c.verdict == nil || !c.from.Pulled || len(c.References()) == 0 {
		return
	}
	switch reason, known := article.ReasonOf(c.verdict), s.replies.Contains(c.ID); {
	case known && reason != article.Later:
		s.replies.Remove(c.ID)
	case !known && (reason == article.Later || reason == article.Ripening || reason == article.Postage):
		if thread, ok := article.ParseID(c.References()[0]); ok {
			s.replies.Add(c.ID, straggler{thread, c.from.Name, now})
		}
	}
}

// awaitStragglers puts a close off, for an hour at most. Only its own source's replies
// count, so that nobody else can keep a thread open.
func (ad *admission) awaitStragglers(versions []article.ID) error {
	replies := ad.judge.behind.replies
	for _, id := range replies.Keys() {
		r, known := replies.Peek(id)
		if known && ad.from.Peer && r.source == ad.from.Name && slices.Contains(versions, r.thread) &&
			ad.now.Sub(r.since).Abs() < earlyFor && !ad.tx.Seen(id) {
			return article.Refuse(article.Later, "comments that came before this close have yet to be taken")
		}
	}
	return nil
}
