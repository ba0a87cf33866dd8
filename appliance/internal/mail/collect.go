package mail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

// maxListed is how many of an inbox's newest articles are looked at on the node.
const maxListed = 100_000

var errFull = errors.New("the room for them on the stick is used up; delete some under Private posts")

// AfterSync is the hook that fetches at each docking. An inbox that had expired is back only after the sync.
func (m *Mailbox) AfterSync(ctx context.Context, round *desk.Round) (problems error) {
	for _, id := range round.Identities {
		if !round.Changes {
			problems = errors.Join(problems, m.Fetch(ctx, id))
		}
	}
	return problems
}

// Fetch takes an identity's new posts onto the stick, and the copies of what it sent from other devices.
func (m *Mailbox) Fetch(ctx context.Context, id vault.Identity) error {
	if err := m.desk.Clock(ctx); err != nil {
		return err
	}
	m.desk.Step("Fetching private posts")
	return errors.Join(m.collect(ctx, id), m.ask(ctx, func(c *onntp.Client) error {
		if err := errors.Join(m.settle(c, id), m.findCopies(c, id), m.learnLevels(c, id)); err != nil {
			return fmt.Errorf("the box's node did not answer about the private posts of %q (%w); try again later", id.Name, err)
		}
		return nil
	}))
}

func (m *Mailbox) ask(ctx context.Context, question func(*onntp.Client) error) error {
	c, err := m.desk.Client(ctx)
	if err != nil {
		return fmt.Errorf("the box's node does not answer (%w); try again later", err)
	}
	defer c.Close()
	return question(c)
}

// collection is one fetch.
type collection struct {
	*Mailbox
	id vault.Identity
	// known is what the stick has or has had, and used the room that it takes. Both count what is waiting.
	known   map[article.ID]bool
	used    int
	waiting []record
	came    []Letter
}

// collect asks the node first, since its numbers give the order. A failure there does not keep it from the keeper.
func (m *Mailbox) collect(ctx context.Context, id vault.Identity) error {
	c := &collection{Mailbox: m, id: id}
	err := c.run(func() error { return m.ask(ctx, c.fromNode) })
	if keeperErr := c.run(func() error { return c.fromKeeper(ctx) }); keeperErr != nil {
		err = keeperErr
	}
	rules := rulesOf(m.desk.Vault())
	if told := slices.DeleteFunc(c.came, rules.ignores); len(told) > 0 {
		m.desk.Tell(id.Name, web.Count(int64(len(told)), "private post")+" came.")
	}
	if err != nil {
		return fmt.Errorf("not all private posts of %q were fetched, and the rest wait: %w", id.Name, err)
	}
	return nil
}

// run starts from what the stick holds, so that nothing counts as safe whose write has failed.
func (c *collection) run(source func() error) error {
	c.known, c.waiting = map[article.ID]bool{}, nil
	err := c.with(c.id, func(s *store) error {
		for id := range s.letters {
			c.known[id] = true
		}
		for id := range s.gone {
			c.known[id] = true
		}
		c.used = s.used
		return nil
	})
	if err != nil {
		return err
	}
	err = source()
	if unwritten := c.flush(); unwritten != nil {
		return unwritten
	}
	return err
}

func (c *collection) wants(id article.ID) bool { return !c.known[id] && !c.passed[id] }

// take passes over what does not open, and what has a forged sender.
func (c *collection) take(a *article.Article) error {
	letter, err := open(a, c.id.Key, c.tick())
	if err != nil {
		c.passed[a.ID] = true
		return nil
	}
	r := record{Letter: &letter}
	if r.size = len(r.line()); c.used+r.size > c.room {
		return errFull
	}
	c.known[a.ID], c.used, c.waiting = true, c.used+r.size, append(c.waiting, r)
	if sizeOf(c.waiting) >= fullFile {
		return c.flush()
	}
	return nil
}

func (c *collection) flush() error {
	waiting := c.waiting
	c.waiting = nil
	if err := c.write(c.id, waiting, c.desk.Now()); err != nil {
		return err
	}
	for _, r := range waiting {
		if r.Letter != nil {
			c.came = append(c.came, Letter{Sender: r.Letter.Sender})
		}
	}
	return nil
}

func (c *collection) fromNode(node *onntp.Client) error {
	group := InboxOf(c.id.Key.Public())
	numbers, err := node.Group(group)
	if errors.Is(err, onntp.ErrNoGroup) || errors.Is(err, onntp.ErrRemoved) || err == nil && numbers.Count == 0 {
		return nil
	} else if err != nil {
		return err
	}
	var wanted []article.ID
	if err := node.Headers("Message-ID", max(numbers.Low, numbers.High-maxListed+1), numbers.High, func(_ int64, text string) {
		if id, ok := article.ParseID(text); ok && c.wants(id) {
			wanted = append(wanted, id)
		}
	}); err != nil {
		return err
	}
	for _, id := range wanted {
		a, err := fetch(node, id, group)
		switch {
		case a != nil && len(a.Control()) > 0:
			err = c.withdraw(node, a)
		case a != nil:
			err = c.take(a)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fetch gives nil for an article that the node lacks, or that is not what was asked for.
func fetch(node *onntp.Client, id article.ID, group string) (*article.Article, error) {
	raw, err := node.Article(id.String())
	if err != nil && !errors.Is(err, onntp.ErrNoArticle) {
		return nil, err
	}
	if a, err := article.Read(raw); err == nil && a.ID == id && a.Group == group {
		return a, nil
	}
	return nil, nil
}

// withdraw judges a cancel itself, since a node takes anybody's for a post that it no longer has (UN-RFC 0004 section 7.1).
func (c *collection) withdraw(node *onntp.Client, cancel *article.Article) error {
	var target *Letter
	if words := cancel.Control(); len(words) == 2 && words[0] == "cancel" {
		id, _ := article.ParseID(words[1])
		if err := c.with(c.id, func(s *store) error { target = s.letters[id].Letter; return nil }); err != nil {
			return err
		}
	}
	var inbox *manifest.Manifest
	if target != nil && cancel.Author != target.OneTime {
		var err error
		if inbox, err = served(node, cancel.Group); err != nil {
			return err
		}
	}
	if target != nil && (cancel.Author == target.OneTime || inbox != nil && inbox.Moderates(cancel.Author)) {
		c.waiting = append(c.waiting, record{Gone: target.ID, Since: c.desk.Now().UTC()})
	} else {
		c.passed[cancel.ID] = true
	}
	return nil
}

// fromKeeper goes on while releases make room for posts that waited on the node.
func (c *collection) fromKeeper(ctx context.Context) error {
	key, listed := c.id.Key.Public(), map[article.ID]bool{}
	for {
		held, err := keeper.ListCall.Ask(ctx, c.desk, key)
		var ids []article.ID
		for _, post := range held {
			if !listed[post.ID] {
				ids, listed[post.ID] = append(ids, post.ID), true
			}
		}
		if err != nil || len(ids) == 0 {
			return err
		}
		err = c.takeHeld(ctx, slices.DeleteFunc(slices.Clone(ids), func(id article.ID) bool { return !c.wants(id) }))
		if err = cmp.Or(c.flush(), err); err == nil || errors.Is(err, errFull) {
			err = cmp.Or(c.release(ctx, ids), err)
		}
		if err != nil {
			return err
		}
	}
}

func (c *collection) takeHeld(ctx context.Context, ids []article.ID) error {
	for some := range slices.Chunk(ids, keeper.MaxFetched) {
		raws, err := keeper.FetchCall.Ask(ctx, c.desk, keeper.Posts{Key: c.id.Key.Public(), IDs: some})
		if err != nil {
			return err
		}
		for _, raw := range raws {
			if a, err := article.Read(raw); err == nil {
				if err := c.take(a); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// release goes by what has been read from the stick, and not by what was meant to be written.
func (c *collection) release(ctx context.Context, ids []article.ID) error {
	err := c.with(c.id, func(s *store) error {
		ids = slices.DeleteFunc(ids, func(id article.ID) bool { return !s.knows(id) && !c.passed[id] })
		return nil
	})
	if err == nil {
		_, err = keeper.ReleaseCall.Ask(ctx, c.desk, keeper.Posts{Key: c.id.Key.Public(), IDs: ids})
	}
	return err
}
