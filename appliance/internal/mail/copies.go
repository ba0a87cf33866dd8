package mail

import (
	"errors"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

// askWithin is how long after a post was sent the box's sources are asked for its inbox: thrice the usual retention.
const askWithin = 90 * manifest.Day

// findCopies opens the second envelope of what other devices have sent (UN-RFC 0044 section 6.2).
func (m *Mailbox) findCopies(node *onntp.Client, id vault.Identity) error {
	if !id.Default {
		return nil
	}
	v, had := m.desk.Vault(), map[article.ID]bool{}
	sent := v.Sent(id)
	for _, p := range sent {
		had[p.ID] = true
	}
	var wanted []vault.Private
	_ = m.with(id, func(s *store) error { // collect reports a stick that cannot be read
		for _, p := range v.Findable() {
			if !had[p.ID] && !s.gone[p.ID] && Owner(p.Inbox) != "" {
				wanted = append(wanted, p)
			}
		}
		return nil
	})
	for _, p := range wanted {
		found, err := m.findCopy(node, id, p)
		if found != nil && copiesSize(sent) <= maxCopies {
			sent = append(sent, *found)
			err = m.desk.Note(func(v *vault.Vault) error { return v.KeepSent(*found) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fetchSent gives nil unless the receiver's inbox has the post.
func (m *Mailbox) fetchSent(node *onntp.Client, p vault.Private) (*article.Article, error) {
	a, err := fetch(node, p.ID, p.Inbox)
	if a == nil && err == nil && m.desk.Now().Sub(p.Date) < askWithin {
		// A box that carries part of the key space fetches a group once it is asked for.
		if _, err = node.Group(p.Inbox); errors.Is(err, onntp.ErrNoGroup) || errors.Is(err, onntp.ErrRemoved) {
			return nil, nil
		} else if err == nil {
			a, err = fetch(node, p.ID, p.Inbox)
		}
	}
	return a, err
}

func (m *Mailbox) findCopy(node *onntp.Client, id vault.Identity, p vault.Private) (*vault.Private, error) {
	a, err := m.fetchSent(node, p)
	if a == nil {
		return nil, err
	}
	own := id.Key.Public()
	l, err := open(a, id.Key, p.Date)
	if err != nil || l.Sender != nil && *l.Sender != own {
		return nil, nil
	}
	if !article.Rounded(p.Date).Equal(a.Date) {
		p.Date = a.Date
	}
	p.From, p.To, p.References = own.Fingerprint(), Owner(p.Inbox), l.References
	p.Subject, p.Text, p.ContentType, p.Chat = l.Inner.Get("Subject"), l.Inner.Body, l.Inner.Get("Content-Type"), l.Chat()
	theirs, err := served(node, p.Inbox)
	if theirs != nil {
		p.To = theirs.Owner.String()
	}
	return &p, err
}
