package home

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
)

const (
	// MaxPostage is the most that is paid for an article.
	MaxPostage = keybound.MaxPostage
	// maxLetterPostage is lower, since a stranger sets an inbox's price. It is four times that of a usual inbox.
	maxLetterPostage = 28

	// A node refuses a post whose Date is an hour old (UN-RFC 0049 section 3.2). So a search for
	// postage begins under one that is at most staleAfter old, and ends at searchUntil.
	staleAfter, searchUntil = 30 * time.Minute, 45 * time.Minute
)

// terms are what the node and a group ask of an article.
type terms struct {
	nodePow, groupPow int
	level             ripen.Level
}

// termsOf takes nil for a group that is about to be made.
func (c *Client) termsOf(ctx context.Context, group *manifest.Manifest) (t terms, err error) {
	err = c.reading.ask(ctx, func(s *session) error {
		t.nodePow, t.level = s.Terms()
		return nil
	})
	if group != nil {
		t.groupPow, t.level = group.MinPow, ripen.Minimum(t.level, group.MinRipe)
	}
	return t, err
}

func (t terms) bits(level ripen.Level) int {
	return postage.Required(t.nodePow, t.groupPow, level.Surcharge())
}

// Sign ripens the key first if it must, which can take hours. It dates the draft anew if its Date would be too old.
func (c *Client) Sign(ctx context.Context, draft article.Message) (*article.Article, error) {
	group := draft.Get("Newsgroups")
	k, err := c.recall(ctx, group)
	if err != nil && !errors.Is(err, ErrNoGroup) {
		return nil, err
	}
	t, err := c.termsOf(ctx, k.served)
	if err != nil {
		return nil, err
	}
	chain, err := c.chainFor(ctx, c.self, t.level)
	if err != nil {
		return nil, err
	}
	a, err := c.sign(ctx, withChain(draft, chain), c.o.Key, max(t.bits(chain.Level()), c.demanded(group, chain.Level())))
	if err == nil {
		c.signed.Add(sha256.Sum256(a.Raw), struct{}{})
		c.note(func(s *Standing) { s.Postage = a.Paid() })
	}
	return a, err
}

func withChain(m article.Message, chain ripen.Chain) article.Message {
	if len(chain) == 0 {
		return m
	}
	return m.With(ripen.Header, chain.End().String())
}

// levelOf is what an article claims of its author's key.
func levelOf(m article.Message) ripen.Level {
	point, _ := ripen.ParsePoint(m.Get(ripen.Header))
	return ripen.LevelOf(point.T)
}

func affordable(m article.Message, bits int) error {
	most := MaxPostage
	if inbox.Sealed(m) {
		most = maxLetterPostage
	}
	if bits > most {
		return article.Refuse(article.Postage, fmt.Sprintf("need %d bits, and the gateway pays %d at most; ripen its key further, or use a node or group that asks for less", bits, most))
	}
	return nil
}

// sign pays at least the operator's floor. A search loses nothing by beginning again under a later Date.
func (c *Client) sign(ctx context.Context, draft article.Message, key keys.Private, bits int) (*article.Article, error) {
	if err := affordable(draft, bits); err != nil {
		return nil, err
	}
	for {
		now := c.o.Now()
		date, err := time.Parse(time.RFC1123Z, draft.Get("Date"))
		if err != nil || now.Sub(date) > staleAfter {
			date = article.Rounded(now)
			draft = draft.With("Date", date.Format(time.RFC1123Z))
		}
		search, stop := context.WithTimeout(ctx, searchUntil-now.Sub(date))
		a, err := article.SignWith(search, c.verifier, draft, key, max(bits, c.o.Floor))
		late := errors.Is(err, context.DeadlineExceeded) || err == nil && c.o.Now().Sub(date) > searchUntil // a machine may sleep
		if stop(); !late || ctx.Err() != nil {
			return a, err
		}
	}
}

// Approve refuses what the node would not take from the author's key, so that it can be asked before
// anything is sent to the other network. It adds postage that is missing.
func (c *Client) Approve(ctx context.Context, submission *article.Article) ([]byte, error) {
	k, err := c.recall(ctx, submission.Group)
	if err != nil {
		return nil, err
	}
	t, err := c.termsOf(ctx, k.served)
	if err != nil {
		return nil, err
	}
	level, err := c.provenLevel(ctx, submission)
	if err != nil {
		return nil, err
	} else if level < t.level {
		return nil, article.Refuse(article.Ripening, fmt.Sprintf("level %s needed, and the author's key is known at level %s; let it ripen, and post again", t.level, level))
	}
	approval := c.o.Key.Sign(keys.ForApproval, []byte(submission.Group+"\x00"+submission.ID.String()))
	a, err := rewritten(submission.With("Approved-By", c.Key().String()).With("Approval", approval.String()))
	if err == nil && a.Paid() < t.bits(level) {
		a, err = repaid(ctx, a, t.bits(level))
	}
	if err != nil {
		return nil, err
	}
	return a.Raw, nil
}

// provenLevel is what an article claims, if its author's ripe@ bears that out. The node has verified the chain.
func (c *Client) provenLevel(ctx context.Context, a *article.Article) (ripen.Level, error) {
	if !a.Has(ripen.Header) {
		return ripen.Unripe, nil
	}
	point, err := ripen.ParsePoint(a.Get(ripen.Header))
	if err != nil {
		return 0, article.Refuse(article.Syntax, err.Error())
	}
	k, err := c.lookUp(ctx, ripeGroup(a.Author), true)
	if err != nil || !chainIn(k.served).Has(point) {
		return ripen.Unripe, err
	}
	return ripen.LevelOf(point.T), nil
}

// rewritten is an article whose unsigned headers were changed, and whose Message-ID is therefore the same.
func rewritten(m article.Message) (*article.Article, error) {
	raw, err := m.Bytes()
	if err != nil {
		return nil, err
	}
	return article.Read(raw)
}

// repaid needs no key, since postage is not signed (UN-RFC 0002 section 3).
func repaid(ctx context.Context, a *article.Article, bits int) (*article.Article, error) {
	if err := affordable(a.Message, bits); err != nil {
		return nil, err
	}
	stamp, err := postage.Solve(ctx, a.Canonical(), bits)
	if err != nil {
		return nil, err
	}
	return rewritten(a.With(postage.Header, stamp))
}
