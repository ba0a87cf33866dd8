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
	"unseenet-box/internal/manifest"
)

const (
	originProof = "Origin-Proof"
	// The limits of UN-RFC 0023 sections 4.2 and 4.5.
	maxFrom, maxSubject = 128, 256
	maxUnarchived       = 7 * manifest.Day
	// signingRoom is for the signature, the postage and a proof of ripening.
	signingRoom   = 2048
	maxReferences = 20
)

// draft converts a message (UN-RFC 0023 sections 4.2 to 4.4).
func (e *Engine) draft(m network.Message) (article.Message, error) {
	if m.ID == "" || line(m.ID, len(m.ID)) != m.ID {
		return article.Message{}, errors.New("its id cannot stand in a header")
	}
	references, subject := e.thread(m)
	d := article.Draft(e.o.Group, e.o.Now(), strings.ToValidUTF8(strings.ReplaceAll(m.Body, "\x00", ""), "\uFFFD"),
		article.Header{Name: "From", Value: line(m.From, maxFrom)},
		article.Header{Name: "Subject", Value: line(subject, maxSubject)},
		article.Header{Name: "Content-Type", Value: "text/plain; charset=utf-8"},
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
	if expires := expiry(m); !expires.IsZero() {
		d = d.With("Expires", earlier(expires, article.Rounded(e.o.Now()).Add(maxUnarchived)).UTC().Format(time.RFC1123Z))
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
	return earlier(m.Expires, m.Time.Add(maxUnarchived))
}

// thread maps a message's parents, whichever gateway imported or exported them.
func (e *Engine) thread(m network.Message) (references []string, subject string) {
	subject = m.Subject
	for i, id := range m.Parents {
		o, _ := e.origins.Get(id)
		if len(o.Articles) == 0 {
			continue
		}
		// Of several, readers show the lowest (UN-RFC 0038 section 8).
		parent := slices.MinFunc(o.Articles, func(a, b article.ID) int { return strings.Compare(a.String(), b.String()) })
		if !slices.Contains(references, parent.String()) {
			references = append(references, parent.String())
		}
		if i == 0 && m.Inherits {
			if inherited := e.note(parent).Subject; inherited != "" {
				subject = "Re: " + strings.TrimPrefix(inherited, "Re: ")
			}
		}
	}
	if over := len(references) - maxReferences; over > 0 {
		references = slices.Delete(references, 1, 1+over)
	}
	return references, subject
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
