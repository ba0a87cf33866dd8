package keeper

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// removeAfter its expiry an inbox is gone for good, with its posts (UN-RFC 0029 section 5).
const removeAfter = 30 * day

// Trouble is why an identity's new posts are not held. They stay on the node for the inbox's retention.
type Trouble string

// The troubles.
const (
	// Full is a quota that is used up.
	Full Trouble = "full"
	// NoRoom is a card that is full, or cannot be written.
	NoRoom Trouble = "card"
	// NotServed is an inbox that has not expired, and that the box's node does not serve.
	NotServed Trouble = "not served"
)

func (k *Keeper) setTrouble(id *identity, trouble Trouble) {
	k.mu.Lock()
	defer k.mu.Unlock()
	id.trouble = trouble
}

// collect honours withdrawals, and then holds the new posts, oldest first. Nothing gives way to a newer post.
func (k *Keeper) collect(c *onntp.Client, id *identity, m *manifest.Manifest) error {
	g, err := c.Group(m.Group)
	if errors.Is(err, onntp.ErrNoGroup) { // only the network has it
		k.setTrouble(id, NotServed)
		return nil
	} else if err != nil || g == id.looks.inbox {
		return err
	}
	id.looks.inbox = onntp.Group{}
	controls, err := k.withdraw(c, id, m, g)
	if err != nil {
		return err
	}
	var trouble Trouble
	var unwritten error
	listed := map[string]bool{}
	err = eachHeader(c, "Message-ID", g, func(number int64, text string) error {
		postID, _ := article.ParseID(text)
		name := id.shelf.nameOf(postID)
		if _, known := id.shelf.has(name); known {
			listed[name] = true
		} else if _, isControl := slices.BinarySearch(controls, number); !isControl && trouble == "" {
			a, err := fetch(c, text, m.Group)
			if a == nil || !inbox.Sealed(a.Message) {
				return err
			}
			trouble, unwritten = k.hold(id, a)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if k.setTrouble(id, trouble); trouble != NoRoom {
		id.looks.inbox = g
	}
	return errors.Join(unwritten, id.shelf.remove(slices.DeleteFunc(id.shelf.names(false), func(name string) bool { return listed[name] })...))
}

func (k *Keeper) hold(id *identity, a *article.Article) (Trouble, error) {
	const sealing = 64
	switch room := roomFor(int64(len(a.Raw)) + sealing); {
	case id.shelf.taken()+room > k.quota:
		return Full, nil
	case id.shelf.free()-room < k.reserve:
		return NoRoom, nil
	}
	if err := id.shelf.put(a); err != nil {
		return NoRoom, err
	}
	return "", nil
}

// withdraw drops the held posts that are cancelled, and gives the numbers of all control articles. The node
// takes anybody's cancel of a post that it no longer has, so the keeper must judge (UN-RFC 0004 section 7.1).
func (k *Keeper) withdraw(c *onntp.Client, id *identity, m *manifest.Manifest, g onntp.Group) (controls []int64, err error) {
	err = eachHeader(c, "Control", g, func(number int64, control string) error {
		words := keys.Fields(control)
		if len(words) > 0 {
			controls = append(controls, number)
		}
		if len(words) != 2 || words[0] != "cancel" {
			return nil
		}
		targetID, _ := article.ParseID(words[1])
		name := id.shelf.nameOf(targetID)
		target := k.read(id, name)
		if target == nil {
			return nil
		}
		cancel, err := fetch(c, strconv.FormatInt(number, 10), m.Group)
		if cancel == nil || !slices.Equal(cancel.Control(), words) || cancel.Author != target.Author && !m.Moderates(cancel.Author) {
			return err
		}
		return id.shelf.empty(name)
	})
	return controls, err
}

// read gives nil for a post that is not held, or cannot be read: one bad block must not withhold the others.
func (k *Keeper) read(id *identity, name string) *article.Article {
	a, err := id.shelf.get(name)
	if errors.Is(err, errDamaged) {
		k.o.Log.Warn("a held private post was damaged, and is lost unless the node still has it; check the card")
		id.looks.inbox = onntp.Group{}
	} else if err != nil {
		k.o.Log.Warn("a held private post cannot be read, and is tried again at the next docking; check the card", "error", err)
	}
	return a
}

// mindMissingInbox ends the posts with their inbox (UN-RFC 0029 section 6). Expiry counts only if it is
// sure, and has been seen for a day: a box that was off does not yet know what other devices have renewed.
func (k *Keeper) mindMissingInbox(id *identity, removed bool, now time.Time, sure bool) error {
	e := k.entryOf(id)
	expires, known := e.Groups[manifest.InboxName]
	removed = removed || slices.Contains(e.Removed, manifest.InboxName)
	if id.looks.inbox = (onntp.Group{}); known && !removed && now.Before(expires) {
		k.setTrouble(id, NotServed)
		return nil
	}
	if k.setTrouble(id, ""); id.looks.expiredSince.IsZero() {
		id.looks.expiredSince = now
	}
	if removed || sure && known && now.Sub(expires) >= removeAfter && now.Sub(id.looks.expiredSince) >= day {
		return id.shelf.remove(append(id.shelf.names(true), id.shelf.names(false)...)...)
	}
	return nil
}
