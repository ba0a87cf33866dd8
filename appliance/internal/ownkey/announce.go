package ownkey

import (
	"context"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/schedule"
)

const (
	// An announcement is repeated at a random moment of its third week, which leaves
	// nine days for failures before the 30 of UN-RFC 0055 section 5.2.
	repeatAfter, repeatWithin = 14 * manifest.Day, 7 * manifest.Day
	// leastGap is what nodes may insist on (section 5.4).
	leastGap = manifest.Day
	// lookEvery finds a change of what the node carries. It costs no write and no connection.
	lookEvery = 4 * time.Hour
)

// announced is the last announcement that a node took.
type announced struct {
	// Said is its group, and its body without the date.
	Said string    `json:"said"`
	Date time.Time `json:"date"`
	// Again is the moment of the next.
	Again time.Time `json:"again"`
}

// Announce makes the node that has this key known from now on (UN-RFC 0055 sections
// 3.4 and 5.2). node gives the group to post in and what to say, as they are at that time.
func (k *Key) Announce(node func() (group, says string, err error)) {
	saved := note[announced]{k, k.o.Ripener.Record(k.public, "announced", "announced 1")}
	last := saved.load()
	k.o.Timers.Add(schedule.Timer{Name: "announce the node, if that is due", Run: func(ctx context.Context, now time.Time) (time.Time, error) {
		group, says, err := node()
		if err != nil {
			return time.Time{}, err
		}
		if due := last.due(group+" "+says, now); due.After(now) {
			return now.Add(min(due.Sub(now), lookEvery)), nil
		}
		a, err := k.Post(ctx, group, func(now time.Time) (_ article.Message, err error) {
			if _, says, err = node(); err != nil { // ripening may have taken days
				return article.Message{}, err
			}
			return nodelist.Draft(group, now, says)
		})
		if err != nil {
			return time.Time{}, err
		}
		last = announced{group + " " + says, a.Date, a.Date.Add(repeatAfter + k.wait(repeatWithin))}
		k.o.Log.Info("the node is announced", "again", last.Again.Format(time.DateOnly))
		return now.Add(lookEvery), saved.save(last)
	}})
}

func (a announced) due(said string, now time.Time) time.Time {
	switch {
	case a.Date.After(now.Add(leastGap)): // by a clock that has since been put right
		return now
	case a.Said != said:
		return a.Date.Add(leastGap)
	}
	return a.Again
}
