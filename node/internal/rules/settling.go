package rules

import (
	"crypto/sha256"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

// Some articles wait for a manifest whose Message-ID they cannot know. They are held
// with the early replies, under a topic that stands in for it.

// bodyTopic is settled when a council manifest with that hash counts.
func bodyTopic(hash [32]byte) article.ID { return article.ID(hash[:len(article.ID{})]) }

// ownerTopic is settled when a group passes to that key.
func ownerTopic(group string, owner keys.Public) article.ID {
	return bodyTopic(sha256.Sum256([]byte(group + " " + owner.String())))
}

func (ad *admission) awaitSettling(topic article.ID) {
	ad.judge.early.hold(topic, ad.candidate, ad.now)
}

func (ad *admission) settle(topic article.ID) { ad.settles = &topic }

// settledBy gives what waited for the effect of an article that is now stored.
func (j *Judge) settledBy(c *candidate) []*offer {
	if c.settles == nil {
		return nil
	}
	return j.early.release(&candidate{Article: &article.Article{ID: *c.settles}}, j.now())
}
