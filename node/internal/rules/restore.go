package rules

import (
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/overview"
	"unseenet-box/node/internal/store"
)

// Restorer files what another node had accepted, without judging it again: by
// today's manifests and clock, much of it would not be let in a second time.
// Articles go in first, then the history, then the rest, and Group last.
type Restorer struct {
	judge *Judge
	tx    *store.Tx
}

// Restorer works inside one transaction.
func (j *Judge) Restorer(tx *store.Tx) Restorer { return Restorer{j, tx} }

// Article stores an article under its old number, which is 0 for an rmgroup.
// If it is its group's current manifest, current is that, parsed.
func (r Restorer) Article(a *article.Article, number int64, received time.Time, current *manifest.Manifest) error {
	record := restored(a, number, received)
	if filed, err := r.councilCopy(a, record); filed || err != nil {
		return err
	}
	switch control := a.Control(); {
	case current != nil:
		record.Current = groupSettings(current)
	case len(control) == 2 && control[0] == "cancel":
		// The other node may have noted only the first of several.
		if target, ok := article.ParseID(control[1]); ok {
			if err := r.Cancel(a.Group, target, a.Author); err != nil {
				return err
			}
		}
	case isPin(control), a.Has("Page") && len(control) == 0, len(control) > 0 && control[0] == "key-update":
		record.Kept = true // or, past its window, Group would not see it
	}
	_, err := r.tx.Add(record)
	return err
}

func restored(a *article.Article, number int64, received time.Time) store.New {
	return withLifetime(store.New{
		ID: a.ID, Group: a.Group, Date: a.Date, Raw: a.Raw, Overview: overview.Of(a), Tags: tagsOf(a),
		Number: number, Unlisted: number == 0, Received: received,
	}, a)
}

// councilCopy counts a council's chain anew, since the count is what keeps it.
func (r Restorer) councilCopy(a *article.Article, record store.New) (filed bool, err error) {
	if !manifest.Is(a) || !strings.Contains(a.Body, `"council"`) {
		return false, nil
	}
	m, _ := manifest.Reparse(a)
	if m == nil || m.Council == nil {
		return false, nil
	}
	current, err := r.judge.manifests.current(r.tx, a.Group)
	if store.UnlessNotFound(err) != nil {
		return false, err
	}
	if _, err = r.judge.fileCopy(r.tx, current, m, a, record); article.ReasonOf(err) != "" {
		_, err = r.tx.Add(record)
	}
	return true, err
}

// Cancel notes that a key cancelled an article.
func (r Restorer) Cancel(group string, target article.ID, by keys.Public) error {
	return r.withdrawal(group, target, withdrawal{By: by})
}

// Edit notes that a key replaced an article. first is the Date of its earliest version, or 0.
func (r Restorer) Edit(group string, target, edit article.ID, by keys.Public, messageKind string, first int64) error {
	return r.withdrawal(group, target, withdrawal{By: by, Edit: &edit, Kind: kind(messageKind), First: first})
}

func (r Restorer) withdrawal(group string, target article.ID, w withdrawal) error {
	_, err := r.tx.Held(target)
	w.Valid = absent(err) && r.tx.Seen(target)
	// Its age is not known, nor under which retention the node will run.
	return r.tx.PutFact(w.fact(group, target, time.Time{}))
}

// Epoch notes a closed group's member key.
func (r Restorer) Epoch(group string, epoch int64, member keys.Public, closesPrevious bool) error {
	return beginEpoch(r.tx, group, keyArticle{epoch, &member, closesPrevious})
}

// Dropped notes that the operator dropped a group.
func (r Restorer) Dropped(group string) error {
	return r.tx.PutFact(store.Fact{Subject: droppedSubject, Item: group})
}

// Refused notes that a blob is refused.
func (r Restorer) Refused(id, reason string) error { return refuseBlob(r.tx, id, reason) }

// Group sets a group's last number, and works out what it keeps.
func (r Restorer) Group(group string, high int64) error {
	if err := r.tx.RaiseHigh(group, high); err != nil {
		return err
	}
	m, err := r.judge.manifests.current(r.tx, group)
	if err != nil {
		return store.UnlessNotFound(err)
	}
	var onTrial []article.ID
	for _, tag := range []string{pinsTag(group), pagesTag(group), keyUpdatesTag(group)} {
		tagged, err := r.tx.Tagged(tag)
		if err != nil {
			return err
		}
		for _, t := range tagged {
			onTrial = append(onTrial, t.ID)
		}
	}
	return refreshKept(r.tx, m.Manifest, onTrial...)
}
