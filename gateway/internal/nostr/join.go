package nostr

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/nostrevent"
)

// The wait before a join request is repeated doubles between these, so that admins are not pestered.
const (
	firstJoinRest = time.Minute
	lastJoinRest  = 24 * time.Hour
	// troubleRest is the longest after a request that never reached the admins.
	troubleRest = 10 * time.Minute
)

// joining is what came of the last join request.
type joining struct {
	mu sync.Mutex
	// answer has no Label before the first.
	answer nostrevent.Answer
	asked  time.Time
	rest   time.Duration
	// doubted is set when the relay has refused a message, as it would a stranger's.
	doubted bool
}

func (j *joining) doubt() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.doubted = true
}

// roll is the relay's lists of a group. One that it does not publish has no ID.
type roll struct{ admins, members nostrevent.Event }

func (s *Source) roll(ctx context.Context) (r roll, err error) {
	if r.admins, err = s.official(ctx, nostrevent.KindAdmins); err == nil {
		r.members, err = s.official(ctx, nostrevent.KindMembers)
	}
	if isWithheld(err) { // some show them to members alone
		err = nil
	}
	return r, err
}

// listed gives the date of the newest list that has the key.
func (r roll) listed(public string) (at int64, ok bool) {
	for _, list := range []nostrevent.Event{r.admins, r.members} {
		if slices.Contains(list.Values("p"), public) {
			at, ok = max(at, list.CreatedAt), true
		}
	}
	return at, ok
}

// Member reads the relay's lists (UN-RFC 0026 section 6.1).
func (s *Source) Member(ctx context.Context, account string) (network.Membership, error) {
	lists, err := s.roll(ctx)
	if err != nil || lists.admins.ID == "" && lists.members.ID == "" {
		return network.Unknown, err
	}
	if public, ok := nostrevent.ParseNpub(strings.TrimSpace(account)); ok {
		if _, listed := lists.listed(public); listed {
			return network.Member, nil
		}
	}
	return network.Stranger, nil
}

// standing is what the relay shows of the gateway's membership.
type standing struct{ member, removed, hasList bool }

func (s *Source) standing(ctx context.Context) (standing, error) {
	document, err := s.relay.inform(ctx)
	if err != nil {
		return standing{}, err
	}
	lists, err := s.roll(ctx)
	if err != nil {
		return standing{}, err
	}
	f := s.inGroup(nostrevent.KindPutUser, nostrevent.KindRemoveUser)
	f.Tags["p"], f.Authors = []string{s.relay.public}, append(idsIn(lists.admins.Values("p")...), document.key)
	decision, err := s.relay.newest(ctx, f)
	if err != nil && !isWithheld(err) {
		return standing{}, err
	}
	at, listed := lists.listed(s.relay.public)
	removed := decision.Kind == nostrevent.KindRemoveUser && at <= decision.CreatedAt
	return standing{!removed && (listed || decision.Kind == nostrevent.KindPutUser), removed, lists.members.ID != ""}, nil
}

// Join follows UN-RFC 0026 sections 5.1 and 6. After a removal it does not ask again: an open group would say yes.
func (s *Source) Join(ctx context.Context) error {
	j := &s.joining
	j.mu.Lock()
	defer j.mu.Unlock()
	shown, err := s.standing(ctx)
	if err == nil && !shown.member && !shown.removed {
		var asked bool
		if asked, err = s.askToJoin(ctx, shown); asked && shown.hasList {
			shown, err = s.standing(ctx)
		}
	}
	remedy := "; ask an admin of the group to add " + nostrevent.Npub(s.relay.public)
	switch {
	case err != nil:
		return err
	case shown.removed:
		return errors.New("the gateway was removed from the Nostr group, and sends nothing there" + remedy)
	case shown.member, j.admitted(shown):
		return nil
	case j.answer.Accepted, strings.Contains(j.answer.Text, "pending"):
		return errors.New("the gateway has asked to join the Nostr group, and waits for the answer" + remedy)
	case j.troubled():
		return errors.New("the Nostr relay could not take the request to join (" + network.OneLine(j.answer.Text, maxReason) + "); the gateway asks again by itself")
	}
	return errors.New("the Nostr relay does not let the gateway join (" + network.OneLine(j.answer.Text, maxReason) + ")" + remedy)
}

// admitted takes a plain yes for an answer only where there is no list to show it: a relay also says yes to a request that it puts by for the admins.
func (j *joining) admitted(shown standing) bool {
	return prefix(j.answer.Text) == "duplicate" ||
		j.answer.Accepted && !shown.hasList && !strings.Contains(j.answer.Text, "pending")
}

// troubled is true of an answer that tells of the relay, and not of the group.
func (j *joining) troubled() bool {
	return !j.answer.Accepted && prefix(j.answer.Text) == "error"
}

func (s *Source) askToJoin(ctx context.Context, shown standing) (asked bool, err error) {
	j, now := &s.joining, s.relay.now()
	if j.answer.Label == "" && !j.doubted {
		f := s.inGroup(nostrevent.KindJoin)
		f.Authors = []string{s.relay.public}
		earlier, err := s.relay.newest(ctx, f)
		if err != nil && !isDeclined(err) {
			return false, err
		}
		if earlier.ID != "" {
			j.answer, j.asked, j.rest = nostrevent.Answer{Label: nostrevent.OK, Accepted: true}, earlier.Time(), firstJoinRest
		}
	}
	if j.admitted(shown) && !j.doubted || !passed(now, j.asked, j.rest) {
		return false, nil
	}
	request, err := s.sign(nostrevent.KindJoin, now, "Unseenet gateway (UN-RFC 0023)")
	if err != nil {
		return false, err
	}
	answer, err := s.relay.publish(ctx, request)
	if err != nil {
		return false, err
	}
	j.answer, j.asked, j.rest, j.doubted = answer, now, min(max(2*j.rest, firstJoinRest), lastJoinRest), false
	if j.troubled() {
		j.rest = min(j.rest, troubleRest)
	}
	return true, nil
}
