package naming

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/mail"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/names"
	"unseenet-box/internal/vault"
)

// attempt keeps a request fresh. A registrar refuses one that reaches it an hour after its Date (UN-RFC 0019
// section 6.8), and a slow board may work that long. Beginning anew loses nothing: each try has the same chance.
const attempt = 5 * time.Minute

// Cost tells a person of the project registrar's 30 bits of postage: 2³⁰ tries on four cores,
// each making 400,000 to 700,000 a second on a Pi 4, and 170,000 to 270,000 on a Pi 3.
const Cost = "an estimated 10 minutes on a Raspberry Pi 4 and 20 on a Pi 3, and with bad luck three times as long"

func (n *Names) renewAll(ctx context.Context, round *desk.Round, id vault.Identity, r registrar) (problems error) {
	// The name that is nearest to being lost goes first.
	for _, s := range slices.Backward(n.Of(id)) {
		if s.Stage != Due && s.Stage != Unknown {
			continue
		}
		claims, err := r.claimInbox()
		if err == nil && !round.MayPublish(id) {
			return n.hasten(id)
		} else if err == nil {
			err = n.renew(ctx, id, s, claims)
		}
		if err != nil && s.Stage == Due {
			err = fmt.Errorf("%w. It can be renewed until %s", err, web.Date(s.Until()))
		}
		if err != nil {
			problems = errors.Join(problems, fmt.Errorf("@%s was not renewed: %w", s.Name, err))
		}
	}
	return problems
}

func (r registrar) claimInbox() (string, error) {
	if len(r) == 0 {
		return "", errors.New("the box does not have the registrar's group yet; let it reach the network, and dock again")
	}
	if r.current().Council != nil {
		return "", errors.New("its registrar is run by a council, to which the box cannot write; renew it with the Unseenet program on a computer")
	}
	claims, named := r.current().Fields.Get("claims").Str()
	if !named {
		return "", errors.New("its registrar takes no requests just now; dock again later")
	}
	return claims, nil
}

// hasten gives an identity that must wait a moment well within the grace of its names. A stay may last longer than that.
func (n *Names) hasten(id vault.Identity) error {
	now, within := n.desk.Now(), desk.MaxStay
	for _, s := range n.Of(id) {
		if s.Stage == Due {
			within = min(within, s.Until().Sub(now)/2)
		}
	}
	wait, err := keybound.Wait(n.desk.Random(), max(within, time.Second))
	if err != nil {
		return err
	}
	return n.desk.Note(func(v *vault.Vault) error {
		if moment := v.RenewAt(id); moment.IsZero() || moment.Sub(now) > within {
			v.SetRenewAt(id, now.Add(wait))
		}
		return nil
	})
}

func (n *Names) renew(ctx context.Context, id vault.Identity, s Standing, claims string) error {
	subject, body := names.Renewal(s.Name)
	n.desk.Step(fmt.Sprintf("Renewing @%s. The registrar's postage takes %s. Leave the stick in", s.Name, Cost))
	for worked := attempt; ; worked += attempt {
		bounded, stop := n.withTimeout(ctx, attempt)
		_, err := mail.Send(bounded, n.desk, id, mail.Outgoing{Inbox: claims, Subject: subject, ContentType: names.MediaType, Text: body})
		timedOut := bounded.Err() != nil && ctx.Err() == nil
		stop()
		switch {
		case err == nil:
			n.sent(id, s)
			return nil
		case errors.Is(err, mail.ErrNoInbox):
			return errors.New("the box cannot reach the registrar's inbox; dock again later")
		case !timedOut:
			return err
		}
		n.desk.Step(fmt.Sprintf("Still renewing @%s, after %s. It takes %s", s.Name, web.Count(int64(worked.Minutes()), "minute"), Cost))
	}
}

// sent saves at once: the next name may take an hour, and the stick be pulled meanwhile.
func (n *Names) sent(id vault.Identity, s Standing) {
	now := n.desk.Now()
	if s.Stage == Unknown {
		n.desk.Tell(id.Name, fmt.Sprintf("The stick's certificate for @%s is old. The registrar was asked to renew it, and will if it is still yours.", s.Name))
	} else {
		n.desk.Tell(id.Name, fmt.Sprintf("The renewal of @%s was sent. The registrar needs an hour or two, and the stick need not wait for that.", s.Name))
	}
	if n.desk.Note(func(v *vault.Vault) error { v.SetNaming(v.Naming().WithRenewal(s.Name, now)); return nil }) == nil {
		_ = n.desk.Save() // the desk saves again after its hooks, and tells of a failure then
	}
}
