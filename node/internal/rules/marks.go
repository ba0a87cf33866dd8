package rules

import (
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/marks"
	"unseenet-box/node/internal/store"
)

// markTags file a report or a label article under what it names. The names hold
// its channel, so that no stranger's marks add to the cost of looking them up.
func markTags(a *article.Article) (tags []store.Tag) {
	m := marks.Read(a)
	for _, post := range m.Posts {
		tags = append(tags, store.Tag{Name: marksTag(a.Group, post.String())})
	}
	for key, until := range m.Keys {
		tags = append(tags, store.Tag{Name: marksTag(a.Group, key.String()), Value: encode(until.Unix())})
	}
	return tags
}

// maxMarks of one post or key are read for a client: as many as an answer lists (UN-RFC 0053 section 7.1).
const maxMarks = 1024

// Mark is an article that names a post or a key.
type Mark struct {
	store.Entry
	// Lapsed is set if that post is gone or that report has run out. The article's other entries may still count.
	Lapsed bool
}

// MarksOfPost gives the articles of a reports@ or labels@ channel that name a post (UN-RFC 0053 section 7.1).
func (j *Judge) MarksOfPost(channel string, post article.ID) ([]Mark, error) {
	tagged, err := j.store.LastTagged(marksTag(channel, post.String()), maxMarks)
	lapsed, found := len(tagged) > 0 && j.gone(post), make([]Mark, len(tagged))
	for i, t := range tagged {
		found[i] = Mark{t.Entry, lapsed}
	}
	return found, err
}

// MarksOfKey gives the articles of a reports@ channel that name a key.
func (j *Judge) MarksOfKey(channel string, key keys.Public) ([]Mark, error) {
	tagged, err := j.store.LastTagged(marksTag(channel, key.String()), maxMarks)
	return keyMarks(tagged, j.now(), err)
}

func marksOfKey(view store.View, channel string, key keys.Public, now time.Time) ([]Mark, error) {
	tagged, err := view.Tagged(marksTag(channel, key.String()))
	return keyMarks(tagged, now, err)
}

func keyMarks(tagged []store.Tagged, now time.Time, err error) ([]Mark, error) {
	found := make([]Mark, len(tagged))
	for i := 0; i < len(tagged) && err == nil; i++ {
		var until int64
		until, err = decode[int64](tagged[i].Value)
		found[i] = Mark{tagged[i].Entry, until <= now.Unix()}
	}
	return found, err
}

// MarkCounts tells whether any entry of a report or label article still counts (UN-RFC 0053 section 7.2).
func (j *Judge) MarkCounts(id article.ID) (bool, error) {
	a, err := held(j.store, id)
	if a == nil {
		return false, err
	}
	m := marks.Read(a)
	for _, until := range m.Keys {
		if until.After(j.now()) {
			return true, nil
		}
	}
	return slices.ContainsFunc(m.Posts, func(post article.ID) bool { return !j.gone(post) }), nil
}

// gone is not true of a post that never came: the reader may have it from another node.
func (j *Judge) gone(post article.ID) bool {
	_, err := j.store.Entry(post)
	return absent(err) && j.store.Seen(post)
}
