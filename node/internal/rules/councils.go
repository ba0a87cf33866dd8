package rules

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/store"
)

// What one council can make a node keep. A few changes a month take half a century to
// reach the first, and a member in order signs one body for each seq.
const (
	maxSeq           = 2048
	maxVotesOfMember = 8
)

// errChainAwaited is for a copy that is ahead of the chain.
func errChainAwaited() error {
	return article.Refuse(article.Later, "the council manifest before this one does not count here yet")
}

// takeCopy judges one member's copy of a council manifest (UN-RFC 0054 sections 5 and 6).
func (ad *admission) takeCopy(m *manifest.Manifest) error {
	// Only the genesis tells whose group this is. As on the network, fields that have
	// a form in other groups are not looked at: a council gives some of those names its own meaning.
	if err := ad.checkSuccession(m, ad.group == nil && m.Serial == 1); err != nil {
		return err
	}
	record := ad.record()
	if m.Local {
		record.Source = LocalSource // until it counts, no manifest says so
	}
	counts, err := ad.judge.fileCopy(ad.tx, ad.group, m, ad.Article, record)
	if article.ReasonOf(err) == article.Later {
		ad.awaitSettling(bodyTopic(m.Council.Prev))
		ad.judge.missing.since.Add(behindKey(ad.Group), ad.now)
	} else if counts {
		ad.settle(bodyTopic(m.Council.Hash))
		ad.judge.missing.found(ad.Group)
	}
	if err == nil && ad.group == nil && m.Serial == 1 {
		return ad.noteFounding()
	}
	return err
}

// checkPostageOrChain asks no ripening of a peer's copy in one of the network's own
// councils. The ripe@ of a member who left lapses, and no new node could then count the chain.
func (ad *admission) checkPostageOrChain() error {
	err := ad.checkPostage()
	if err == nil || !ad.from.Peer || !manifest.Is(ad.Article) || !ad.judge.Mandatory(ad.Group) ||
		ad.paid < postage.Required(ad.settings.MinPow, 0, ripen.Top.Surcharge()) {
		return err
	}
	if m, _ := manifest.Reparse(ad.Article); m != nil && m.Council != nil {
		return nil
	}
	return err
}

// fileCopy stores a copy, and moves the group to the manifest that is then current.
// It tells whether this copy made its body count.
func (j *Judge) fileCopy(tx *store.Tx, current *carried, m *manifest.Manifest, a *article.Article, record store.New) (counts bool, err error) {
	var known int64
	if current != nil {
		known = current.Serial
	}
	last, disputed, err := chainEnd(tx, m.Group, known)
	if err != nil {
		return false, err
	}
	p, err := pollAt(tx, m.Group, m.Serial)
	switch {
	case err != nil:
		return false, err
	case disputed && m.Serial > last:
		return false, notCarried("the council is disputed: two different manifests count for one seq")
	case m.Serial > maxSeq:
		return false, notCarried(fmt.Sprintf("this node follows a council for %d manifests", maxSeq))
	case m.Serial > last+1:
		return false, errChainAwaited()
	}
	q, err := quorumFor(tx, m, a, p)
	if err != nil {
		return false, err
	}
	b := ballotOf(m.Council, a.Author, q)
	if !slices.Contains(q.Voters, a.Author) || slices.ContainsFunc(p, func(v vote) bool { return v.ballot == b }) {
		_, err := tx.Add(record) // it changes nothing, but the network carries it
		return false, err
	}
	if err := makeRoom(tx, p, b); err != nil {
		return false, err
	}
	record.Kept, record.Tags = true, append(record.Tags, store.Tag{Name: votesTag(m.Group, m.Serial), Value: b.encode()})
	deciding := append(p, vote{a.ID, b}).deciding()
	counts = slices.Contains(deciding, vote{a.ID, b})
	forks := len(deciding) > 1
	if counts && !forks && m.Serial > known {
		record.Current = groupSettings(m)
	}
	if _, err := tx.Add(record); err != nil {
		return false, err
	}
	switch {
	case forks:
		j.log.Warn("a council has signed two manifests for one seq, so its group stays as it was before them; tell its members",
			"group", m.Group, "seq", m.Serial)
		return false, reinstate(tx, m.Group, m.Serial-1)
	case record.Current != nil:
		if err := refreshKept(tx, m); err != nil {
			return false, err
		}
		known = m.Serial
	}
	// The chain goes on from here only if the store had lost the current manifest.
	if last, _, err = chainEnd(tx, m.Group, known); err != nil || last == known {
		return counts, err
	}
	return counts, reinstate(tx, m.Group, last)
}

// quorumFor refuses a copy by a key that has no say. One that can never count has no voters.
func quorumFor(tx *store.Tx, m *manifest.Manifest, a *article.Article, p poll) (manifest.Quorum, error) {
	if m.Serial == 1 {
		// Eighty bits are few enough for whoever drafts a genesis to find it a twin.
		if manifest.CouncilGroupID(m.Name, m.Council.Hash) != m.Group || len(p) > 0 && !p.hasBody(m.Council.Hash) {
			return manifest.Quorum{}, forbid("this is not the genesis that the Group ID names")
		}
		if !m.Council.Has(a.Author) {
			return manifest.Quorum{}, forbid("a genesis is posted by its members")
		}
		q, _ := m.Council.Genesis()
		return q, nil
	}
	v, _, before, err := countedAt(tx, m.Group, m.Serial-1)
	if err != nil {
		return manifest.Quorum{}, err
	}
	if !before.Council.Has(a.Author) {
		return manifest.Quorum{}, forbid("a council manifest is posted by the members of the one before it")
	}
	q, _ := m.Council.Following(before.Council, v.lastAdmission())
	return q, nil
}

// countedAt reads the manifest that counts for a seq.
func countedAt(tx *store.Tx, group string, seq int64) (v vote, stored store.Article, m *carried, err error) {
	p, err := pollAt(tx, group, seq)
	deciding := p.deciding()
	if err == nil && len(deciding) > 0 {
		stored, err = tx.Article(deciding[0].ID)
	}
	if absent(err) || err == nil && len(deciding) == 0 {
		err = errChainAwaited() // the store lost a copy, which the next pull brings back
	}
	if err != nil {
		return v, stored, nil, err
	}
	m, err = parseCarried(stored.Raw)
	return deciding[0], stored, m, err
}

// makeRoom lets go of a member's earliest vote that decided nothing, once it has too many.
func makeRoom(tx *store.Tx, p poll, b ballot) error {
	deciding := p.deciding()
	idle := slices.DeleteFunc(slices.Clone(p), func(v vote) bool { return v.Voter != b.Voter || deciding.hasBody(v.Body) })
	if len(idle) < maxVotesOfMember {
		return nil
	}
	return tx.Delete(idle[0].ID)
}

// reinstate makes a manifest current that the node holds already. The store takes
// that only with a new article, so a copy is filed again under its old number.
func reinstate(tx *store.Tx, group string, seq int64) error {
	v, stored, m, err := countedAt(tx, group, seq)
	if err != nil {
		return err
	}
	a, err := article.Reread(stored.Raw)
	if err != nil {
		return err
	}
	whole, err := manifest.Reparse(a)
	if err != nil {
		return err
	}
	record := restored(a, stored.Number, stored.Received)
	record.Source, record.Kept, record.Current = stored.Source, true, groupSettings(whole)
	record.Tags = append(record.Tags, store.Tag{Name: votesTag(group, seq), Value: v.encode()})
	if err := tx.Delete(a.ID); err != nil {
		return err
	}
	if _, err := tx.Add(record); err != nil {
		return err
	}
	return refreshKept(tx, m.Manifest)
}

// behindKey notes, among the missing manifests, when a group last had a copy that was ahead of its chain.
func behindKey(group string) [32]byte { return sha256.Sum256([]byte("behind " + group)) }

// unlessCouncilBehind asks a peer to try again with an article that has overtaken
// the copies which would let its author in, since a refusal is for good.
func (ad *admission) unlessCouncilBehind(verdict error) error {
	if article.ReasonOf(verdict) != article.Permission || !ad.from.Peer || ad.group == nil || ad.group.Council == nil || manifest.Is(ad.Article) {
		return verdict
	}
	next, err := pollAt(ad.tx, ad.Group, ad.group.Serial+1)
	if err != nil {
		return err
	}
	since, behind := ad.judge.missing.since.Peek(behindKey(ad.Group))
	admitting := slices.ContainsFunc(next, func(v vote) bool { return v.Newcomer == ad.Author })
	if len(next.deciding()) == 0 && (admitting || behind && ad.now.Sub(since) <= ordinaryWait) {
		return errManifestAwaited()
	}
	return verdict
}
