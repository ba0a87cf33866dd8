package peering

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/sources"
	"unseenet-box/node/internal/store"
)

// batchSize is how many articles are offered in two round trips.
const batchSize = 512

// verdict is a peer's last word on an offer.
type verdict int

const (
	unanswered verdict = iota
	wanted
	// later is 431, or an article that was held back because one that it needs got 431.
	later
	// brokeOff is the article whose answer was next when the connection failed.
	brokeOff
	// declined is one that the peer has, or that is not for it.
	declined
	refused
	taken
)

func (v verdict) final() bool { return v >= declined }

type verdicts map[article.ID]verdict

// stream offers articles on a link with CHECK and TAKETHIS (RFC 4644).
type stream struct {
	link
	// streaming is the connection that is in streaming mode.
	streaming *onntp.Client
	// answered is what the peer has had its say on, lately and on this connection.
	answered map[article.ID]bool
	// carried is what the peer said that it carries, at carriedAt.
	carried   nodelist.Carried
	carriedAt time.Time
}

func (s *stream) open(ctx context.Context) (*onntp.Client, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	if s.stranger != nil {
		return nil, s.stranger
	}
	// At every connection, and at least daily (UN-RFC 0055 section 6).
	if now := s.node.Now(); c != s.streaming || now.Sub(s.carriedAt).Abs() >= day/2 {
		info, err := sources.AskInfo(c)
		if err != nil {
			return nil, err
		}
		s.carried, s.carriedAt = info.Carried, now
	}
	if c == s.streaming {
		return c, nil
	}
	if _, err := c.Ask("MODE STREAM", 203); err != nil {
		return nil, unlisted(err)
	}
	s.streaming, s.answered = c, map[article.ID]bool{}
	return c, nil
}

// peerCarries follows UN-RFC 0055 section 6. A key-bound group goes to a partial
// peer too, which may need it for its own users (UN-RFC 0040 section 8).
func (s *stream) peerCarries(group string) bool {
	return manifest.IsKeyBound(group) || s.node.Judge.Mandatory(group) || s.carried.Has(group)
}

// unlisted makes a 480 the same error as a failed authentication.
func unlisted(err error) error {
	if answer, ok := errors.AsType[onntp.Answer](err); ok && answer.Code == 480 {
		return fmt.Errorf("%w: %w", onntp.ErrNotPeer, err)
	}
	return err
}

// send offers a batch in its order. The verdicts are good even with an error.
func (s *stream) send(ctx context.Context, batch []*offer) (verdicts, error) {
	got := verdicts{}
	err := s.exchange(ctx, batch, got)
	if err != nil {
		s.hangUp()
		return got, err
	}
	s.troubles.over(notListed)
	if len(s.answered) > 8*batchSize {
		clear(s.answered)
	}
	for id, v := range got {
		s.answered[id] = v.final()
	}
	return got, nil
}

func (s *stream) exchange(ctx context.Context, batch []*offer, got verdicts) error {
	c, err := s.open(ctx)
	if err != nil {
		return err
	}
	if batch, err = s.withRipening(batch); err != nil {
		return err
	}
	var asked, sent []article.ID
	for _, o := range batch {
		// It may have been withdrawn or made local while it waited.
		if _, ok, err := s.mayLeave(o.ID); err != nil {
			return err
		} else if ok && o.suits(c) && s.peerCarries(o.Group) {
			asked = append(asked, o.ID)
		} else {
			got[o.ID] = declined
		}
	}
	if err := s.check(c, asked, got); err != nil {
		return err
	}
	for _, o := range batch {
		if got[o.ID] == wanted && got.putOffAny(o.needs) {
			got[o.ID] = later
		} else if got[o.ID] == wanted {
			sent = append(sent, o.ID)
		}
	}
	return s.takeThis(c, sent, got)
}

func (v verdicts) putOffAny(ids []article.ID) bool {
	return slices.ContainsFunc(ids, func(id article.ID) bool { return v[id] == later })
}

// withRipening puts each author's current ripe@ manifest before their first
// article, whatever groups the peer is sent (UN-RFC 0025 section 3.4).
func (s *stream) withRipening(batch []*offer) (all []*offer, err error) {
	placed := map[article.ID]bool{}
	place := func(o *offer) {
		if !placed[o.ID] {
			placed[o.ID], all = true, append(all, o)
		}
	}
	for _, o := range batch {
		chain, err := s.chainFor(o)
		if err != nil {
			return nil, err
		}
		if chain != nil {
			place(chain)
			if !slices.Contains(o.needs, chain.ID) {
				o.needs = append(o.needs, chain.ID)
			}
		}
		place(o)
	}
	return all, nil
}

// chainFor gives the ripe@ manifest that the peer may lack for o, or nil.
func (s *stream) chainFor(o *offer) (*offer, error) {
	if o.ripe == "" {
		return nil, nil
	}
	group, err := s.node.Store.Group(o.ripe)
	if err != nil || s.answered[group.Manifest] {
		return nil, store.UnlessNotFound(err)
	}
	chain, err := s.describe(group.Manifest)
	if chain == nil || chain.fromPeer {
		return nil, err
	}
	return chain, nil
}

func (s *stream) check(c *onntp.Client, ids []article.ID, got verdicts) error {
	return pipeline(c, 2*batchSize, func(expect func(article.ID) error) error {
		for _, id := range ids {
			if err := errors.Join(expect(id), c.Send("CHECK "+id.String())); err != nil {
				return err
			}
		}
		return nil
	}, func(id article.ID) error {
		return got.read(c, id, 238, wanted, 438, declined)
	})
}

func (s *stream) takeThis(c *onntp.Client, ids []article.ID, got verdicts) error {
	var gone []article.ID
	err := pipeline(c, 2*batchSize, func(expect func(article.ID) error) error {
		for _, id := range ids {
			// A whole batch could take 32 MiB, so each is read only now.
			if a, err := s.node.Store.Article(id); errors.Is(err, store.ErrNotFound) {
				gone = append(gone, id)
			} else if err != nil {
				return err
			} else if err := errors.Join(expect(id), c.Send("TAKETHIS "+id.String()), c.SendBlock(a.Raw)); err != nil {
				return err
			}
		}
		return nil
	}, func(id article.ID) error {
		return got.read(c, id, 239, taken, 439, refused)
	})
	for _, id := range gone {
		got[id] = declined
	}
	return err
}

// read notes the answer about one article, which is yes, no or "later".
func (v verdicts) read(c *onntp.Client, id article.ID, yes int, ifYes verdict, no int, ifNo verdict) error {
	answer, err := c.ReadAnswer()
	about, _, _ := strings.Cut(answer.Text, " ")
	switch {
	case answer.Code == 400 || answer.Code == 480:
		return unlisted(answer) // not about this article
	case err != nil:
		v[id] = brokeOff
		return err
	case about == id.String() && answer.Code == yes:
		v[id] = ifYes
	case about == id.String() && answer.Code == no:
		v[id] = ifNo
	case about == id.String() && answer.Code == 431:
		v[id] = later
	default:
		v[id] = brokeOff
		return answer
	}
	return nil
}
