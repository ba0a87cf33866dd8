package manifest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/blob"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/emoji"
)

// Takes is what kinds of article a group takes, besides who may write them.
type Takes struct {
	// Chats and Posts are the kinds of message (UN-RFC 0028 section 4.1).
	Chats, Posts bool
	// Comments lets anyone reply in a channel. CommentPeriod, if not 0, ends the replies
	// to a thread in any group (UN-RFC 0030 section 3).
	Comments      bool
	CommentPeriod time.Duration
	// MaxPins is from UN-RFC 0033 section 4.1.
	MaxPins int
	Site
	// MaxBlob is 0 where the group takes no files (UN-RFC 0027 section 5.1).
	MaxBlob int64
	// Team is set for an inbox with readers (UN-RFC 0047 section 3).
	Team bool
	// Gatewayed groups count a moderator's reactions by outside author (UN-RFC 0048 section 9).
	Gatewayed bool
	// HasEmoji tells of a set of emoji, valid or not (UN-RFC 0056 section 3.2).
	HasEmoji bool
	// Shares, and PlainShares without a comment, may come into the group (UN-RFC 0060 section 7.2).
	// DeclinesSharing asks that nothing be shared out of it (section 4.4).
	Shares, PlainShares, DeclinesSharing bool

	mediaTypes  []string // nil for any
	anyReaction bool
	reactions   []string
	outlives    bool // expires was cut to MaxLifetime
}

func (m *Manifest) readTakes() error {
	const defaultPins, maxPins = 5, 25
	pins, ok := intWithin(m.Fields.Get("max_pins"), defaultPins, 0, maxPins)
	if !ok {
		return malformed(fmt.Sprintf("max_pins must be an integer from 0 to %d", maxPins))
	}
	m.MaxPins = int(pins)
	m.readForms()
	for _, read := range []func() error{m.readKinds, m.readComments, m.readReactions, m.readAttachments, m.readSite} {
		if err := read(); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manifest) readKinds() error {
	kinds := m.Fields.Get("kinds")
	if !kinds.Exists() || m.Type == Inbox {
		m.Chats, m.Posts = true, true
		return nil
	}
	known := func(kind string) bool {
		m.Chats, m.Posts = m.Chats || kind == "chat", m.Posts || kind == "post"
		return kind == "chat" || kind == "post"
	}
	if !shortList(kinds, 2, distinct(known, asWritten)) || kinds.Len() == 0 {
		return malformed(`kinds must list "chat", "post" or both, once each`)
	}
	return nil
}

func (m *Manifest) readComments() error {
	comments, days := m.Fields.Get("comments"), m.Fields.Get("comment_days")
	if comments.Exists() && m.Type != Channel {
		return malformed("comments is for channels alone")
	}
	if m.Comments = comments.Is("open"); comments.Exists() && !m.Comments && !comments.Is("none") {
		return malformed(`comments must be "none" or "open"`)
	}
	if !days.Exists() || days.Kind() == canon.Null {
		return nil
	}
	n, ok := intWithin(days, 0, 1, math.MaxInt64)
	if !ok {
		return malformed("comment_days must be a positive integer")
	}
	m.CommentPeriod = period(n)
	return nil
}

// Period is a number of days, or two centuries if it is longer.
func Period(days int64) time.Duration { return period(days) }

// ClosesThreads tells whether a group's threads can have deadlines and be closed (UN-RFC 0030 section 3.3).
func (m *Manifest) ClosesThreads() bool { return m.Type != Inbox && m.Type != State && !m.Local }

// readForms takes any value, since older nodes stored any.
func (m *Manifest) readForms() {
	into := m.Fields.Get("share_into")
	m.Team = m.Type == Inbox && len(m.Fields.Get("readers").Items()) > 0
	m.Gatewayed, m.HasEmoji = m.Fields.Get("gateway").Exists(), m.Fields.Get("emoji").Exists()
	m.Shares = into.IsTrue() || !into.Exists() && m.View != "chat"
	m.PlainShares = m.Shares && m.Fields.Get("view").Exists() && m.View != "threads"
	m.DeclinesSharing = m.Fields.Get("share_from").Equal(canon.Bool(false))
}

// readReactions applies UN-RFC 0048 section 4.
func (m *Manifest) readReactions() error {
	const maxReactions = 12
	switch v := m.Fields.Get("reactions"); {
	case m.Type == Inbox:
	case !v.Exists():
		if m.View == "feed" || m.View == "chat" {
			m.reactions = []string{"👍", "👎", "❤", "😂", "😮", "😢"}
		}
	case m.View == "data":
		return malformed("a data group takes no reactions")
	case v.Is("any"):
		m.anyReaction = true
	case !shortList(v, maxReactions, distinct(emoji.Valid, emoji.Bare)):
		return malformed(fmt.Sprintf(`reactions must be "any" or list up to %d different emoji`, maxReactions))
	default:
		for _, item := range v.Items() {
			text, _ := item.Str()
			m.reactions = append(m.reactions, emoji.Bare(text))
		}
	}
	return nil
}

// TakesReaction tells whether a valid emoji is in the group's set.
func (t Takes) TakesReaction(reaction string) bool {
	return t.anyReaction || slices.Contains(t.reactions, emoji.Bare(reaction))
}

func (m *Manifest) readAttachments() error {
	v := m.Fields.Get("attachments")
	if !v.Exists() {
		return nil
	}
	var ok bool
	if m.MaxBlob, ok = intWithin(v.Get("max_size"), 0, 1, blob.MaxSize); !ok {
		return malformed(fmt.Sprintf("attachments needs a max_size from 1 to %d", blob.MaxSize))
	}
	types := v.Get("types")
	if !types.Exists() || types.Kind() == canon.Null {
		return nil
	}
	m.mediaTypes = []string{}
	if !shortList(types, math.MaxInt, func(item canon.Value) bool {
		text, _ := item.Str()
		m.mediaTypes = append(m.mediaTypes, strings.ToLower(text))
		return text != ""
	}) {
		return malformed("attachments.types must list media types")
	}
	return nil
}

// TakesMedia tells whether files of a media type may be attached.
func (t Takes) TakesMedia(mediaType string) bool {
	mediaType = strings.ToLower(mediaType)
	return t.mediaTypes == nil || slices.ContainsFunc(t.mediaTypes, func(allowed string) bool {
		family, wild := strings.CutSuffix(allowed, "/*")
		return allowed == mediaType || wild && strings.HasPrefix(mediaType, family+"/")
	})
}
