package rules

import (
	"crypto/sha256"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
)

// How long a peer is asked to try again with an article that has overtaken a
// manifest. After that the group may simply not exist (UN-RFC 0040 section 6).
const (
	ordinaryWait = 15 * time.Minute
	keyBoundWait = 6 * time.Hour
	maxMissing   = 10000
)

// Want is a manifest that a peer has and we need.
type Want struct{ Peer, Group string }

// missing notes since when each manifest has been waited for.
type missing struct {
	// since goes by hash, for a stranger's Newsgroups can fill an article.
	since *lru.Cache[[32]byte, time.Time]
	wants chan Want
}

func newMissing() *missing {
	since, _ := lru.New[[32]byte, time.Time](maxMissing)
	return &missing{since: since, wants: make(chan Want, 256)}
}

func (m *missing) found(group string) { m.since.Remove(sha256.Sum256([]byte(group))) }

// ManifestsWanted names manifests to fetch. What is not read in time is dropped.
func (j *Judge) ManifestsWanted() <-chan Want { return j.missing.wants }

// waitsFor tells whether the sender should try again when a group's manifest has come.
func (ad *admission) waitsFor(group string) bool {
	if !ad.from.Peer {
		return false
	}
	wait, missing := ordinaryWait, ad.judge.missing
	if manifest.IsKeyBound(group) {
		wait = keyBoundWait
	}
	if since, known, _ := missing.since.PeekOrAdd(sha256.Sum256([]byte(group)), ad.now); known && ad.now.Sub(since) > wait {
		return false
	}
	if _, _, valid := manifest.SplitID(group); valid && ad.from.Name != "" && !ad.from.Pulled { // a puller asks by itself
		select {
		case missing.wants <- Want{ad.from.Name, group}:
		default:
		}
	}
	return true
}

func errManifestAwaited() error {
	return article.Refuse(article.Later, "a manifest that the article needs is not on this node yet")
}
