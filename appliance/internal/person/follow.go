// Package person is what a person does with their state and in their groups, apart from any screen.
package person

import (
	"slices"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

// Texts gives the strings of a list.
func Texts(list canon.Value) (texts []string) {
	for _, item := range list.Items() {
		if text, ok := item.Str(); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func lists(list canon.Value, text string) bool { return slices.Contains(Texts(list), text) }

func adding(list canon.Value, text string) canon.Value {
	return canon.Array(append(without(list, text).Items(), canon.String(text))...)
}

func without(list canon.Value, text string) canon.Value {
	return canon.Array(slices.DeleteFunc(list.Items(), func(item canon.Value) bool { return item.Is(text) })...)
}

func current(c *onntp.Client, groups []string, now time.Time) (found []*manifest.Manifest, err error) {
	served, err := c.Manifests(groups)
	for _, group := range groups {
		if m, err := keybound.Verified(served[group], group); err == nil && !m.Expired(now) {
			found = append(found, m)
		}
	}
	return found, err
}

// FeedsOf gives a key's personal groups, and the feeds that its profile lists and in which it has a role
// (UN-RFC 0034 section 6.1, UN-RFC 0022 section 4.5).
func FeedsOf(c *onntp.Client, key keys.Public, now time.Time) (feeds []string, err error) {
	own, err := current(c, []string{
		manifest.GroupID(manifest.FeedName, key), manifest.GroupID(manifest.SiteName, key), manifest.GroupID(manifest.ProfileName, key),
	}, now)
	var listed []string
	for _, m := range own {
		if m.Name == manifest.ProfileName {
			listed = Texts(m.Fields.Get(manifest.ProfileName).Get("feeds"))
		} else {
			feeds = append(feeds, m.Group)
		}
	}
	if err != nil || len(listed) == 0 {
		return feeds, err
	}
	others, err := current(c, listed, now)
	for _, m := range others {
		if m.View == "feed" && (m.Moderates(key) || slices.Contains(m.Posters, key)) {
			feeds = append(feeds, m.Group)
		}
	}
	return feeds, err
}

// Follow follows a key, and subscribes to those of its feeds that the person has not left.
func Follow(v *vault.Vault, key keys.Public, feeds []string, now time.Time) error {
	entry := v.Entries(state.Following)[key.Fingerprint()]
	if !entry.Exists() {
		entry = canon.Object().With("name", canon.Nil()).With("feeds", canon.Array()).With("skip", canon.Array())
	}
	for _, feed := range feeds {
		if lists(entry.Get("skip"), feed) || v.Entries(state.Subscribed)[feed].Exists() && followedFor(v, feed) == "" {
			continue // left, or followed on its own
		}
		if !lists(entry.Get("feeds"), feed) {
			entry = entry.With("feeds", adding(entry.Get("feeds"), feed))
		}
		if err := v.Put(state.Subscribed, feed, canon.Object(), now); err != nil {
			return err
		}
	}
	return v.Put(state.Following, key.Fingerprint(), entry.With("key", canon.String(key.String())), now)
}

// followedFor gives the fingerprint of somebody because of whom a feed is followed, or "".
func followedFor(v *vault.Vault, feed string) string {
	for fingerprint, entry := range v.Entries(state.Following) {
		if lists(entry.Get("feeds"), feed) {
			return fingerprint
		}
	}
	return ""
}

// Unfollow also leaves the feeds that were followed only because of that person (UN-RFC 0034 section 6.1).
func Unfollow(v *vault.Vault, fingerprint string, now time.Time) error {
	feeds := Texts(v.Entries(state.Following)[fingerprint].Get("feeds"))
	err := v.Drop(state.Following, fingerprint, now)
	for _, feed := range feeds {
		if err == nil && followedFor(v, feed) == "" {
			err = Leave(v, feed, now)
		}
	}
	return err
}

// Leave unsubscribes. The group's place in the timeline goes with it, and following its author does not bring it back.
func Leave(v *vault.Vault, group string, now time.Time) error {
	for fingerprint, entry := range v.Entries(state.Following) {
		if lists(entry.Get("feeds"), group) {
			entry = entry.With("feeds", without(entry.Get("feeds"), group)).With("skip", adding(entry.Get("skip"), group))
			if err := v.Put(state.Following, fingerprint, entry, now); err != nil {
				return err
			}
		}
	}
	if err := v.Drop(state.Timeline, group, now); err != nil {
		return err
	}
	return v.Drop(state.Subscribed, group, now)
}
