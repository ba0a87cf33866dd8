package person

import (
	"errors"
	"fmt"
	"time"

	"unseenet-box/appliance/internal/reading"
	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

// FitsTimeline tells whether a group has entries at all (UN-RFC 0034 section 6.2).
func FitsTimeline(g reading.Listing) bool {
	return g.Type != "" && g.Type != manifest.Inbox && g.Type != manifest.State && g.View != "chat" && g.View != "data" && g.View != manifest.PagesView
}

// InTimeline takes the group's entry of state.Timeline, if it has one.
func InTimeline(g reading.Listing, choice canon.Value) bool {
	if on := choice.Get("on"); on.Kind() == canon.Boolean {
		return on.IsTrue() && FitsTimeline(g)
	}
	return g.View == "feed"
}

// SetTimeline keeps a choice only where it differs from the default (UN-RFC 0044 section 4.2).
func SetTimeline(v *vault.Vault, g reading.Listing, on bool, now time.Time) error {
	switch {
	case !v.Entries(state.Subscribed)[g.ID].Exists() || !FitsTimeline(g):
		return errors.New("only a feed, or a group of threads, that you have subscribed to can be in the timeline")
	case on == InTimeline(g, canon.Value{}):
		return v.Drop(state.Timeline, g.ID, now)
	}
	return v.Put(state.Timeline, g.ID, canon.Object().With("on", canon.Bool(on)), now)
}

// What a thread can be marked as (UN-RFC 0044 section 4.5).
const Watched, Ignored = "watched", "ignored"

// MarkThread takes Watched, Ignored, or anything else for neither.
func MarkThread(v *vault.Vault, first article.ID, is string, now time.Time) error {
	switch marked := v.Entries(state.Threads); {
	case is != Watched && is != Ignored:
		return v.Drop(state.Threads, first.String(), now)
	case len(marked) >= state.MaxThreads && !marked[first.String()].Exists():
		return fmt.Errorf("you watch or ignore %d threads, which is the most; take one off the list first", state.MaxThreads)
	}
	return v.Put(state.Threads, first.String(), canon.Object().With("is", canon.String(is)), now)
}
