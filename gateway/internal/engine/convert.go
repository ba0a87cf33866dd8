package engine

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

const (
	originProof = "Origin-Proof"
	// Headers of our own, which others ignore, are for a gateway that can no longer list the message:
	// its locks, and which of a group's portals it came through.
	originLocks, originPortal = "Origin-Locks", "Origin-Portal"
	// signingRoom is for the signature, the postage and a proof of ripening.
	signingRoom   = 2048
	maxReferences = 20
)

// draft converts a message (UN-RFC 0023 sections 4.2 to 4.4).
func (e *Engine) draft(m network.Message) (article.Message, error) {
	if m.ID == "" || line(m.ID, len(m.ID)) != m.ID {
		return article.Message{}, errors.New("its id cannot stand in a header")
	}
	references, subject, whole := e.thread(m)
	contentType := "text/plain; charset=utf-8"
	if m.Reaction != "" {
		m.Body = m.Reaction
	} else if m.Markdown {
		contentType = "text/markdown; charset=utf-8; variant=unseenet"
	}
	if !whole {
		m.Headers = slices.Concat(m.Headers, m.Unthreaded)
	}
	d := article.Draft(e.o.Group, e.o.Now(), strings.ToValidUTF8(strings.ReplaceAll(m.Body, "\x00", ""), "\uFFFD"),
		article.Header{Name: "From", Value: line(m.From, network.MaxFrom)},
		article.Header{Name: "Subject", Value: line(subject, network.MaxSubject)},
		article.Header{Name: "Content-Type", Value: contentType},
		article.Header{Name: "Origin-Network", Value: e.profile.Network},
		article.Header{Name: "Origin-ID", Value: m.ID})
	if m.Author != "" {
		d = d.With("Origin-From", line(m.Author, len(m.Author)))
	}
	if len(references) > 0 {
		d = d.With("References", strings.Join(references, " "))
	}
	for _, h := range m.Headers {
		d = d.With(h.Name, line(h.Value, len(h.Value)))
	}
	if locks := strings.Join(m.Locks[:min(len(m.Locks), maxLocks)], " "); locks != "" {
		d = d.With(originLocks, line(locks, len(locks)))
	}
	if e.o.Portal {
		d = d.With(originPortal, e.profile.Source)
	}
	if m.Reaction != "" {
		d = e.asReaction(d, m)
	}
	if expires := expiry(m); !expires.IsZero() {
		d = d.With("Expires", earlier(expires, article.Rounded(e.o.Now()).Add(network.MaxUnarchived)).UTC().Format(time.RFC1123Z))
	}
	fits := func(d article.Message) bool {
		raw, err := d.Bytes()
		return err == nil && len(raw) <= article.MaxSize-signingRoom
	}
	if proved := d.With(originProof, m.Proof); m.Proof != "" && utf8.ValidString(m.Proof) && fits(proved) {
		return proved, nil
	}
	if !fits(d) {
		return d, errors.New("it is larger than the 62 KiB that an import can hold")
	}
	return d, nil
}

// expiry counts from the message's own time, so that no gateway imports it again when its article has expired.
func expiry(m network.Message) time.Time {
	if m.Expires.IsZero() {
		return m.Expires
	}
	return earlier(m.Expires, m.Time.Add(network.MaxUnarchived))
}

// thread maps a message's parents, whichever gateway imported or exported them, and tells whether it could map all.
func (e *Engine) thread(m network.Message) (references []string, subject string, whole bool) {
	subject, whole = m.Subject, true
	for i, id := range m.Parents {
		parent, isOurs := article.ParseID(id)
		if o, _ := e.origins.Get(id); len(o.Articles) > 0 {
			parent = slices.MinFunc(o.Articles, byText) // the one that readers show (UN-RFC 0038 section 8)
		} else if !isOurs || !e.profile.KeepsIDs {
			whole = false
			continue
		}
		if !slices.Contains(references, parent.String()) {
			references = append(references, parent.String())
		}
		if i == 0 && m.Inherits {
			if inherited := e.note(parent).Subject; inherited != "" {
				subject = "Re: " + strings.TrimPrefix(inherited, "Re: ")
			}
		}
	}
	return shortened(references), subject, whole
}

// line makes a stranger's text one line of at most limit characters.
func line(text string, limit int) string {
	runes := []rune(keys.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case !unicode.IsControl(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return -1
	}, text)))
	return string(runes[:min(len(runes), limit)])
}
