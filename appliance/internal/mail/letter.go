// Package mail is a person's private posts while their stick is open: it takes them from the node and the
// keeper onto the stick, and sends new ones (UN-RFC 0009, UN-RFC 0044 section 6). It runs in a desk alone.
package mail

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vault"
)

// Letter is a private post or chat line, opened.
type Letter struct {
	ID   article.ID `json:"id"`
	Date time.Time  `json:"date"`
	// Taken is when it reached the stick. Dates are rounded, and this orders those that are equal.
	Taken time.Time `json:"taken"`
	// OneTime signed the outer article. It may withdraw the letter, and the sender's signature covers it.
	OneTime keys.Public `json:"one_time"`
	// Sender is proven, and nil for an anonymous letter.
	Sender     *keys.Public    `json:"sender,omitempty"`
	References []string        `json:"references,omitempty"`
	Inner      article.Message `json:"inner"`
	// To is set in the copy of a letter that was sent: the inbox that it went to.
	To string `json:"-"`
}

// open fails for a letter whose sender's signature does not fit it.
func open(a *article.Article, key keys.Private, now time.Time) (Letter, error) {
	inner, sender, err := inbox.Open(a, key)
	references := a.References()
	if len(references) == 0 {
		references = inner.References()
	}
	return Letter{ID: a.ID, Date: a.Date, Taken: now, OneTime: a.Author, Sender: sender, References: references, Inner: inner}, err
}

func copyOf(p vault.Private, sender keys.Public) Letter {
	return Letter{ID: p.ID, Date: p.Date, Taken: p.Date, Sender: &sender, References: p.References, To: p.Inbox, Inner: article.Message{
		Headers: append(kindOf(p), article.Header{Name: "Subject", Value: p.Subject}, article.Header{Name: "Content-Type", Value: p.ContentType}), Body: p.Text,
	}}
}

const kindHeader = "Message-Kind"

func kindOf(p vault.Private) []article.Header {
	if p.Chat {
		return []article.Header{{Name: kindHeader, Value: "chat"}}
	}
	return []article.Header{{Name: kindHeader, Value: "post"}}
}

// Chat tells a chat line from a post (UN-RFC 0028 section 3.1).
func (l Letter) Chat() bool { return strings.EqualFold(l.Inner.Get(kindHeader), "chat") }

// Partner is the fingerprint of the other end, and "" for an anonymous letter.
func (l Letter) Partner() string {
	if l.To == "" && l.Sender != nil {
		return l.Sender.Fingerprint()
	}
	return Owner(l.To)
}

// ReplyInbox is where an answer goes (UN-RFC 0009 section 2.5), or "".
func (l Letter) ReplyInbox() string {
	if named := cmp.Or(l.To, l.Inner.Get("Reply-Inbox")); Owner(named) != "" {
		return named
	} else if l.Sender != nil {
		return InboxOf(*l.Sender)
	}
	return ""
}

// InboxOf is a key's personal inbox.
func InboxOf(key keys.Public) string { return manifest.GroupID(manifest.InboxName, key) }

// Owner is the fingerprint in an inbox's ID, and "" if that is no Group ID.
func Owner(inbox string) string {
	if _, fingerprint, ok := manifest.SplitID(inbox); ok {
		return fingerprint
	}
	return ""
}

// inOrder sorts by date. Within the ten minutes to which that is rounded, an answer comes after what it answers.
func inOrder(letters []Letter) []Letter {
	slices.SortStableFunc(letters, func(a, b Letter) int {
		return cmp.Or(article.Rounded(a.Date).Compare(article.Rounded(b.Date)), a.Taken.Compare(b.Taken))
	})
	byID := make(map[article.ID]int, len(letters))
	for i, l := range letters {
		byID[l.ID] = i
	}
	out, placed := make([]Letter, 0, len(letters)), make([]bool, len(letters))
	for i := range letters {
		from := len(out)
		for at, found := i, true; found && !placed[at] && article.Rounded(letters[at].Date).Equal(article.Rounded(letters[i].Date)); {
			out, placed[at] = append(out, letters[at]), true
			at, found = byID[letters[at].parent()]
		}
		slices.Reverse(out[from:])
	}
	return out
}

func (l Letter) parent() (id article.ID) {
	if len(l.References) > 0 {
		id, _ = article.ParseID(l.References[len(l.References)-1])
	}
	return id
}
