package dock

import (
	"context"
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
)

const (
	// maxPayments bounds how often a node may raise its price for one article.
	maxPayments = 4
	// slowPostage and above takes long enough to be worth a word.
	slowPostage = 22
)

// payment is an article to be signed and posted.
type payment struct {
	draft article.Message
	key   keys.Private
	// chain is the key's ripening as the node knows it, and groupMin the group's least postage.
	chain    ripen.Chain
	groupMin int
	slow     func(bits int)
	// check judges what signing gave.
	check func(*article.Article, error) error
}

// pay signs and posts, with more postage if the node asks for it. It gives the article if that was sent.
func (l *link) pay(ctx context.Context, p payment) (*article.Article, error) {
	if len(p.chain) > 0 {
		p.draft = p.draft.With(ripen.Header, p.chain.End().String())
	}
	bits := postage.Required(l.minPow, p.groupMin, ripen.LevelOf(p.chain.End().T).Surcharge())
	for payments := 1; ; payments++ {
		switch {
		case l.lost != nil:
			return nil, l.lost
		case bits > keybound.MaxPostage:
			return nil, failure(CodeRefused, "the node wants %d bits of postage, and the dock pays %d at most; use a node that asks for less", bits, keybound.MaxPostage)
		case bits >= slowPostage:
			p.slow(bits)
		}
		a, err := article.Sign(ctx, p.draft, p.key, bits)
		if ctx.Err() != nil {
			return nil, errInterrupted
		} else if err = p.check(a, err); err != nil {
			return nil, err
		}
		err = l.post(ctx, a)
		if article.ReasonOf(err) != article.Postage || payments == maxPayments {
			return a, err
		}
		paid := bits
		if bits, _ = onntp.PostageNeeded(err); bits <= paid {
			return a, err
		}
	}
}

// Post is an article that a person wants sent.
type Post struct {
	Draft article.Message
	Key   keys.Private
	// OneTime is for a key that signs only this, and so has no ripening to be looked up.
	OneTime bool
	// Progress is told of postage that takes a while. Without it, that of the Options is.
	Progress func(step string)
}

// Post signs and posts with the postage and the ripening that the node wants. It gives the article
// once the node has it. A refusal is an *article.Refusal; a group that is not there is onntp.ErrNoGroup.
func (o Options) Post(ctx context.Context, p Post) (*article.Article, error) {
	l := link{Options: &o, circuit: "identity " + p.Key.Public().Fingerprint()}
	defer l.close()
	if p.Progress == nil {
		p.Progress = o.Progress
	}
	pay := payment{
		draft: p.Draft, key: p.Key,
		slow:  func(bits int) { p.Progress(fmt.Sprintf("Working out postage (%d bits)", bits)) },
		check: func(_ *article.Article, err error) error { return err },
	}
	// A control article may be the one that makes its group. The node says if it wants more for it.
	if len(p.Draft.Control()) == 0 {
		group, err := l.manifest(ctx, p.Draft.Get("Newsgroups"))
		if err != nil {
			return nil, err
		} else if group == nil {
			return nil, onntp.ErrNoGroup
		}
		pay.groupMin = group.MinPow
	}
	if err := l.ask(ctx, greetWait, func(*onntp.Client) error { return nil }); err != nil {
		return nil, err
	}
	if !p.OneTime {
		ripe, err := l.manifest(ctx, manifest.GroupID(manifest.RipeName, p.Key.Public()))
		if err != nil {
			return nil, err
		} else if ripe != nil {
			pay.chain = keybound.ChainIn(ripe.Fields)
		}
	}
	a, err := l.pay(ctx, pay)
	if err != nil && article.ReasonOf(err) != article.Duplicate { // a duplicate was taken when the answer got lost
		return nil, err
	}
	return a, nil
}

// manifest gives the one that the node serves, verified, or nil.
func (l *link) manifest(ctx context.Context, group string) (*manifest.Manifest, error) {
	found, err := l.manifests(ctx, group)
	if raw, ok := found[group]; ok {
		return verified(raw, group)
	}
	return nil, err
}
