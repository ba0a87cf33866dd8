package home

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

// submissionType marks a letter whose body is an article for a moderated group (UN-RFC 0009 section 3).
const submissionType = "message/unseenet"

// Letters passes over what does not open or has a forged sender. An inbox that is not there yet is empty.
func (c *Client) Letters(ctx context.Context, cursor []byte) (Post, error) {
	page, err := c.Read(ctx, c.inbox, cursor)
	if errors.Is(err, ErrNoGroup) {
		return Post{Cursor: cursor}, nil
	}
	post := Post{Cursor: page.Cursor, More: page.More}
	for _, a := range page.Articles {
		if letter, ok := open(a, c.o.Key); ok {
			if at := slices.IndexFunc(page.listed, func(listed anchor) bool { return listed.ID == a.ID }); at >= 0 {
				letter.Number = page.listed[at].Number
			}
			post.Letters = append(post.Letters, letter)
		}
	}
	return post, err
}

func open(a *article.Article, key keys.Private) (Letter, bool) {
	inner, sender, err := inbox.Open(a, key)
	if err != nil {
		return Letter{}, false
	}
	letter := Letter{Outer: a, Inner: inner, Sender: sender}
	// UN-RFC 0009 section 2.5.
	if _, _, ok := manifest.SplitID(inner.Get("Reply-Inbox")); ok {
		letter.ReplyInbox = inner.Get("Reply-Inbox")
	} else if sender != nil {
		letter.ReplyInbox = manifest.GroupID(manifest.InboxName, *sender)
	}
	if inner.MediaType() == submissionType {
		if letter.Submission, err = article.Read([]byte(inner.Body)); err != nil {
			return Letter{}, false
		}
	}
	return letter, true
}

// Seal adds From and Reply-Inbox where they are missing. An inbox that is not there gives ErrNoGroup.
func (c *Client) Seal(ctx context.Context, to string, inner article.Message) (*article.Article, error) {
	m, err := c.Manifest(ctx, to)
	if err != nil {
		return nil, err
	}
	t, err := c.termsOf(ctx, m)
	switch {
	case err != nil:
		return nil, err
	case m.Type != manifest.Inbox || m.Council != nil || len(m.FormerOwners) > 0:
		return nil, article.Refuse(article.Permission, fmt.Sprintf("%s is not one key's inbox; name one like inbox@FINGERPRINT", to))
	case m.Name != manifest.InboxName && t.level != ripen.Unripe: // UN-RFC 0025 section 3.5
		return nil, article.Refuse(article.Ripening, fmt.Sprintf(`%s takes no post from a one-time key; its owner can set min_ripe to "-"`, to))
	}
	inner = inner.With("From", cmp.Or(inner.Get("From"), c.o.Name)).With("Reply-Inbox", cmp.Or(inner.Get("Reply-Inbox"), c.inbox))
	letter := inbox.Letter{Inbox: to, To: m.Owner, Form: inbox.OneEnvelope, Inner: inner, Sender: &c.o.Key}
	if two, err := c.takesTwoEnvelopes(ctx); err != nil {
		return nil, err
	} else if two && m.Fields.Get("sealedbox2").IsTrue() {
		letter.Form = inbox.TwoEnvelopes
	}
	draft, oneTime, err := letter.Seal(c.o.Random, c.o.Now())
	if err != nil {
		return nil, err
	}
	return c.sign(ctx, draft, oneTime, t.bits(ripen.Unripe))
}

// takesTwoEnvelopes is the node's part of UN-RFC 0009 section 2.3.
func (c *Client) takesTwoEnvelopes(ctx context.Context) (takes bool, err error) {
	err = c.reading.ask(ctx, func(s *session) error {
		_, takes = s.Capability("UNSEENET-SEALEDBOX2")
		return nil
	})
	return takes, err
}
