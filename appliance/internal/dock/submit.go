package dock

import (
	"context"
	"errors"
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
)

// Submit signs an article for a moderated group, and sends it sealed to the moderators (UN-RFC 0009 section 3).
func (o Options) Submit(ctx context.Context, p Post, group *manifest.Manifest) (*article.Article, error) {
	l := link{Options: &o, circuit: "identity " + p.Key.Public().Fingerprint()}
	defer l.close()
	ripe, err := l.manifest(ctx, manifest.GroupID(manifest.RipeName, p.Key.Public()))
	if err != nil {
		return nil, err
	}
	var chain ripen.Chain
	if ripe != nil {
		chain = keybound.ChainIn(ripe.Fields)
	}
	if len(chain) > 0 {
		p.Draft = p.Draft.With(ripen.Header, chain.End().String())
	}
	bits := postage.Required(l.minPow, group.MinPow, ripen.LevelOf(chain.End().T).Surcharge())
	if bits > keybound.MaxPostage {
		return nil, fmt.Errorf("the group wants %d bits of postage, and the box pays %d at most", bits, keybound.MaxPostage)
	}
	o.Progress(fmt.Sprintf("Working out postage (%d bits)", bits))
	a, err := article.Sign(ctx, p.Draft, p.Key, bits)
	if err != nil {
		return nil, err
	}
	letter := inbox.Letter{Form: inbox.OneEnvelope, Sender: &p.Key, Inner: article.Message{Body: string(a.Raw), Headers: []article.Header{
		{Name: "From", Value: a.Get("From")}, {Name: "Subject", Value: "Submission to " + group.Name}, {Name: "Content-Type", Value: "message/unseenet"},
	}}}
	failed, delivered := errors.New("no moderator of this group has an inbox that the box can reach"), false
	for _, letter.Inbox = range moderatorsOf(group) {
		l.close() // it lay idle during the postage
		m, err := l.manifest(ctx, letter.Inbox)
		if err == nil && (m == nil || m.Type != manifest.Inbox || m.Expired(o.Now())) {
			continue
		} else if err == nil {
			letter.To = m.Owner
			err = o.deliver(ctx, letter)
		}
		if err != nil {
			failed = err
		}
		delivered = delivered || err == nil
	}
	if !delivered {
		return nil, failed
	}
	return a, nil
}

func moderatorsOf(group *manifest.Manifest) (inboxes []string) {
	if named, ok := group.Fields.Get("submissions").Str(); ok && named != "" {
		return []string{named}
	}
	// Only a gateway can pass a post on, and the owner's key may lie in a drawer (UN-RFC 0038 section 3.1).
	if _, claims := gatewayed.Of(group); claims && len(group.Moderators) > 0 {
		for _, key := range gatewayed.Gateways(group) {
			inboxes = append(inboxes, manifest.GroupID(manifest.InboxName, key))
		}
		return inboxes
	}
	if group.Council == nil {
		inboxes = append(inboxes, manifest.GroupID(manifest.InboxName, group.Owner))
	}
	for _, key := range group.Moderators {
		if !group.OwnedBy(key) {
			inboxes = append(inboxes, manifest.GroupID(manifest.InboxName, key))
		}
	}
	return inboxes
}

func (o Options) deliver(ctx context.Context, letter inbox.Letter) error {
	o.Progress("Sending it to a moderator")
	draft, key, err := letter.Seal(o.Random, o.Now())
	if err == nil {
		_, err = o.Post(ctx, Post{Draft: draft, Key: key, OneTime: true})
	}
	return err
}
