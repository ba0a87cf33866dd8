package mail

import (
	"cmp"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

// Aside is why a conversation is not on the list.
type Aside int

// The reasons.
const (
	Listed Aside = iota
	Ignored
	// Closed has chat lines alone, and none since it was closed (UN-RFC 0044 section 4.2).
	Closed
	// Unripe is from a stranger below the level that the person asks for (UN-RFC 0025 section 3.5).
	Unripe
)

// Conversation is all that passed between an identity and one key, or all its anonymous letters.
type Conversation struct {
	// Partner is a fingerprint, and "" for the anonymous.
	Partner string
	// Key is nil where only the fingerprint is known.
	Key *keys.Public
	// Contact is the person's own name for them, and Claimed the one that they last wrote under.
	Contact, Claimed string
	// Stranger is set if they are no contact, and were never written to.
	Stranger bool
	Aside    Aside
	// Letters are oldest first.
	Letters []Letter
	Unread  map[article.ID]bool
}

// View is an identity's private posts at one moment.
type View struct {
	// Conversations have the latest first.
	Conversations []*Conversation
	// Used is of Room. Damaged counts the files that cannot be read.
	Used, Damaged int
}

// rules are the person's lists, by fingerprint.
type rules struct {
	contacts map[string]Contact
	ignored  map[string]bool
	closed   map[string]time.Time
}

// Contact is a key that the person has given a name.
type Contact struct {
	Name string
	Key  keys.Public
}

// Contacts are sorted by name.
func Contacts(v *vault.Vault) (all []Contact) {
	for text, fields := range v.Entries(state.Contacts) {
		if key, err := keys.ParsePublic(text); err == nil {
			name, _ := fields.Get("name").Str()
			all = append(all, Contact{name, key})
		}
	}
	slices.SortFunc(all, func(a, b Contact) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Key.String(), b.Key.String()))
	})
	return all
}

func rulesOf(v *vault.Vault) rules {
	r := rules{map[string]Contact{}, map[string]bool{}, map[string]time.Time{}}
	for _, c := range Contacts(v) {
		r.contacts[c.Key.Fingerprint()] = c
	}
	for text := range v.Entries(state.Ignored) {
		if key, err := keys.ParsePublic(text); err == nil {
			r.ignored[key.Fingerprint()] = true
		}
	}
	for text, fields := range v.Entries(state.ClosedChats) {
		if key, err := keys.ParsePublic(text); err == nil {
			since, _ := fields.Get("since").Str()
			r.closed[key.Fingerprint()], _ = time.Parse(time.RFC3339, since) // without a time it hides nothing
		}
	}
	return r
}

func (r rules) ignores(l Letter) bool { return r.ignored[l.Partner()] }

// View reads the stick and the vault, and asks nobody.
func (m *Mailbox) View(id vault.Identity) (view View, err error) {
	v, own := m.desk.Vault(), id.Key.Public()
	rules, marks, preferences := rulesOf(v), v.ReadMarks(InboxOf(own)), v.Preferences(id)
	err = m.with(id, func(s *store) error {
		letters, written := s.received(), map[string]*keys.Public{}
		for _, p := range v.Sent(id) {
			if p.ContentType == "" && preferences.Markdown { // the first client does not note it
				p.ContentType = MarkdownType
			}
			if key, err := keys.ParsePublic(p.To); err == nil {
				written[key.Fingerprint()] = &key
			}
			if !s.knows(p.ID) && Owner(p.Inbox) != "" {
				letters = append(letters, copyOf(p, own))
			}
		}
		view.Used, view.Damaged, view.Conversations = s.used, s.damaged, gather(inOrder(letters), marks)
		for _, c := range view.Conversations {
			c.Key = cmp.Or(c.Key, written[c.Partner])
			c.judge(rules)
			level, known := m.levels[*cmp.Or(c.Key, &keys.Public{})]
			if c.Aside == Listed && c.Stranger && c.Key != nil && preferences.PrivateMinRipe >= 0 && (!known || int64(level) < preferences.PrivateMinRipe) {
				c.Aside = Unripe
			}
		}
		return nil
	})
	return view, err
}

func gather(letters []Letter, marks vault.ReadMarks) (all []*Conversation) {
	byPartner := map[string]*Conversation{}
	for _, l := range slices.Backward(letters) {
		c := byPartner[l.Partner()]
		if c == nil {
			c = &Conversation{Partner: l.Partner(), Stranger: true, Unread: map[article.ID]bool{}}
			all, byPartner[c.Partner] = append(all, c), c
		}
		if c.Letters = append(c.Letters, l); l.To != "" {
			c.Stranger = false
			continue
		}
		if !marks.Covers(l.ID, l.Date) {
			c.Unread[l.ID] = true
		}
		if c.Key == nil && l.Sender != nil { // an anonymous letter's name is never shown (UN-RFC 0009 section 2.3)
			c.Key, c.Claimed = l.Sender, l.Inner.Get("From")
		}
	}
	for _, c := range all {
		slices.Reverse(c.Letters)
	}
	return all
}

func (c *Conversation) judge(r rules) {
	if contact, ok := r.contacts[c.Partner]; ok {
		c.Contact, c.Key, c.Stranger = contact.Name, &contact.Key, false
	}
	since, closed := r.closed[c.Partner]
	if r.ignored[c.Partner] {
		c.Aside = Ignored
	} else if closed && !slices.ContainsFunc(c.Letters, func(l Letter) bool { return !l.Chat() || l.Date.After(since) }) {
		c.Aside = Closed
	}
}

// maxLevels bounds the strangers whose ripening one fetch looks up, the latest first.
const maxLevels = 500

func (m *Mailbox) learnLevels(node *onntp.Client, id vault.Identity) error {
	if m.desk.Vault().Preferences(id).PrivateMinRipe < 0 {
		return nil
	}
	view, _ := m.View(id) // collect reports a stick that cannot be read
	unripe := slices.DeleteFunc(view.Conversations, func(c *Conversation) bool { return c.Aside != Unripe })
	for _, c := range unripe[:min(len(unripe), maxLevels)] {
		chain, err := chainOf(node, *c.Key)
		if err != nil {
			return err
		}
		m.mu.Lock()
		m.levels[*c.Key] = ripen.LevelOf(chain.End().T)
		m.mu.Unlock()
	}
	return nil
}

// MarkRead notes that letters have been read. That alone causes no write.
func (m *Mailbox) MarkRead(id vault.Identity, view View, letters []Letter) error {
	// A mark for all up to a date keeps the list short. It stays clear of what may yet arrive, and of the unread.
	const late = 90 * manifest.Day
	read, newest := map[article.ID]time.Time{}, time.Time{}
	for _, l := range letters {
		if l.To == "" {
			read[l.ID], newest = l.Date, slices.MaxFunc([]time.Time{newest, l.Date}, time.Time.Compare)
		}
	}
	if len(read) == 0 {
		return nil
	}
	to := newest.Add(-late)
	for _, c := range view.Conversations {
		for _, l := range c.Letters {
			if _, now := read[l.ID]; c.Unread[l.ID] && !now && c.Aside == Listed && !l.Date.After(to) {
				to = l.Date.Add(-time.Second)
			}
		}
	}
	return m.desk.Note(func(v *vault.Vault) error { v.MarkRead(InboxOf(id.Key.Public()), read, to); return nil })
}
