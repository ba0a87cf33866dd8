package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/internal/article"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
)

// HandOverWarning must be shown before a group is handed over (UN-RFC 0015 section 9).
const HandOverWarning = admission.OfferWarning

// Do is Ask for a gateway that is not running. It also does what a running one would do next.
// Save and ShowExports dial nothing, and take settings that are not complete.
func Do(ctx context.Context, o Options, r Request) (answer Answer, err error) {
	reads := r.Action == Save || r.Action == ShowExports
	if err := o.Config.Check(); err != nil && !reads {
		return answer, err
	}
	open := with
	if r.Action.NeedsGroupKey() { // a key may have to ripen, and the status must show that meanwhile
		open = serve
	}
	err = open(ctx, o, func(ctx context.Context, g *gateway) (err error) {
		if slices.Contains([]Action{ShowStatus, Approve, Refuse}, r.Action) {
			brief, cancel := context.WithTimeout(ctx, time.Minute)
			_ = g.deskEverywhere(brief) // to see what has come; the status shows a failure
			cancel()
		}
		if answer, err = g.do(ctx, r); err != nil || reads || r.Action == ShowStatus {
			return err
		}
		if err := g.followUp(ctx, r.Action); err != nil {
			return fmt.Errorf("that is noted, and will be finished when the gateway next runs, but for now: %w", err)
		}
		return nil
	})
	return answer, err
}

func (g *gateway) deskEverywhere(ctx context.Context) error {
	return together(g.lanes(), func(lane string) error { return g.deskOnce(ctx, lane) })
}

func (g *gateway) followUp(ctx context.Context, a Action) (err error) {
	if a == Refuse || a == AskAgain {
		err = g.deskEverywhere(ctx)
	}
	return errors.Join(err, together(g.groups(), func(s *served) error {
		if len(s.engine.Ordered()) == 0 || !g.o.serves(s.entry.Network) {
			return nil
		}
		return g.passOnce(ctx, s)
	}))
}

func (g *gateway) do(ctx context.Context, r Request) (a Answer, err error) {
	r.Group, r.Key, r.ID, r.Reason = keys.TrimSpace(r.Group), keys.TrimSpace(r.Key), keys.TrimSpace(r.ID), keys.TrimSpace(r.Reason)
	r.GroupKey = cmp.Or(r.GroupKey, g.o.GroupKey)
	if r.Action.NeedsGroupKey() {
		if err := g.o.Clock(); err != nil {
			return a, fmt.Errorf("nothing is signed while the clock is in doubt: %w", err)
		}
		defer g.wakeAll()
	}
	done := func(line string, err error) (Answer, error) {
		if err != nil {
			return Answer{}, err
		}
		return Answer{Said: []string{line}}, nil
	}
	switch r.Action {
	case ShowStatus:
		a.Status = g.status()
	case ShowExports:
		a.Exports, err = g.exports(r.Group, r.ID)
	case Save:
		a.Saved, err = g.save()
	case CreateGroups:
		a.Said, err = g.createGroups(ctx, r.Settings, r.ID, r.GroupKey)
	case Approve:
		a.Said, err = g.approve(ctx, r)
	case Refuse:
		if err = g.desk.Decline(r.ID, r.Reason); err == nil {
			_, err = g.follow()
		}
		return done("The request is refused, and its sender is told why.", err)
	case SignIn, SignOut, Leave:
		a.Secret, err = g.account(ctx, r)
	case Dismiss:
		return done("The post is off the desk.", g.desk.Dismiss(r.ID))
	case Stop, Allow:
		who, err := typedKey(r.Key)
		if err != nil {
			return a, err
		} else if r.Action == Stop {
			return done("This gateway exports nothing more by that key.", g.desk.Refuse(who))
		}
		return done("This gateway exports that key's posts again.", g.desk.Allow(who))
	case Admit, RemoveGateway, HandOver, Accept, AskAgain, Ban, Unban:
		a.Said, err = g.govern(ctx, r)
	case Retract, OptOut, OptIn, Release:
		a.Said, err = g.order(r)
	default:
		err = fmt.Errorf("the gateway knows no action %s; if it is of an older release, restart it", article.Quote(string(r.Action)))
	}
	return a, err
}

func (g *gateway) wakeAll() {
	for _, s := range g.groups() {
		idle.Wake(s.wake)
	}
	idle.Wake(g.announce)
}

func typedKey(text string) (keys.Public, error) {
	key, err := keys.ParsePublic(text)
	if err != nil { // not quoted, in case a secret was pasted
		return key, errors.New(`that is no public key; give "ed25519:" and its 52 characters`)
	}
	return key, nil
}

// named gives the one group that a text names, once for each of its portals, or all for none.
func (g *gateway) named(text string) (found []*served, err error) {
	for _, s := range g.groups() {
		name, _, _ := strings.Cut(s.id, "@")
		if text == "" || text == s.id || text == name || text == s.entry.ID {
			found = append(found, s)
		}
	}
	switch {
	case text == "":
	case len(found) == 0:
		err = fmt.Errorf("the gateway serves no group %s; give a Group ID that its status shows", article.Quote(text))
	case slices.ContainsFunc(found, func(s *served) bool { return s.id != found[0].id }):
		err = fmt.Errorf("%s fits several groups; give the whole Group ID", article.Quote(text))
	}
	return found, err
}

// govern does what concerns a group's manifest.
func (g *gateway) govern(ctx context.Context, r Request) (said []string, err error) {
	groups, err := g.named(r.Group)
	if err != nil {
		return nil, err
	}
	groups = slices.DeleteFunc(groups, func(s *served) bool { return s.portal != nil })
	if len(groups) == 0 && r.Group != "" {
		return nil, errors.New("the gateway is only a portal of that group; its owner changes it with an Unseenet client")
	} else if len(groups) == 0 || len(groups) > 1 && r.Action != Ban && r.Action != Unban {
		return nil, errors.New("name the group that is meant")
	}
	who, err := typedKey(r.Key)
	if err != nil && r.Action != Accept && r.Action != AskAgain {
		return nil, err
	}
	var errs []error
	for _, s := range groups {
		var line string
		key := g.o.signer(r.GroupKey)
		switch r.Action {
		case Admit:
			line, err = "the gateway is admitted", g.desk.Admit(ctx, s.id, who, key)
		case RemoveGateway:
			line, err = "the key is not among its gateways any more", g.desk.Remove(ctx, s.id, who, key)
		case HandOver:
			line, err = "it is offered, and the other key has 7 days to accept", g.desk.Offer(ctx, s.id, who, key)
		case Accept:
			line, err = "the group key owns it", g.desk.Accept(ctx, s.id, key)
		case AskAgain:
			line, err = "its owner is asked again", g.desk.AskAgain(s.id)
		case Ban:
			line, err = "the key is banned", g.desk.Ban(ctx, s.id, who, r.Reason, key)
		default:
			line, err = "the key is not banned", g.desk.Unban(ctx, s.id, who, key)
		}
		if errs = append(errs, err); err == nil {
			said = append(said, s.id+": "+line+".")
		}
	}
	return said, errors.Join(errs...)
}

// knowing gives the groups on whose network a text can be an author. If there are none, it says what each network wants.
func knowing(groups []*served, author string) (found []*served, err error) {
	wants := map[string]bool{}
	for _, s := range groups {
		if _, unfit := s.source.Person(author); unfit == nil {
			found = append(found, s)
		} else if !wants[s.entry.Network] {
			wants[s.entry.Network], err = true, errors.Join(err, unfit)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return nil, err
}

// order gives the engines what their next pass carries out.
func (g *gateway) order(r Request) (said []string, err error) {
	groups, err := g.named(r.Group)
	if err != nil {
		return nil, err
	}
	if r.Action == OptOut || r.Action == OptIn {
		if groups, err = knowing(groups, r.ID); err != nil {
			return nil, err
		}
	}
	for _, s := range groups {
		var line string
		var failure error
		switch r.Action {
		case Retract:
			line, failure = "the message is being taken back", s.engine.Retract(r.ID)
		case Release:
			line, failure = "the message is tried again", s.engine.Release(r.ID)
		case OptOut:
			line, failure = "the author's messages are being cancelled, and no more are imported", s.engine.OptOut(r.ID)
		default:
			line, failure = "the author's new messages are imported again", s.engine.OptIn(r.ID)
		}
		if failure == nil {
			said = append(said, s.id+": "+line+".")
		} else if !errors.Is(failure, engine.ErrUnknown) {
			err = errors.Join(err, failure)
		}
	}
	if len(said) == 0 {
		err = cmp.Or(err, engine.ErrUnknown)
	}
	return said, err
}
