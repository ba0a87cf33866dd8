package nostr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/nostrevent"
)

// marker is the tag of an event that came from Unseenet (UN-RFC 0026 section 5.2).
const marker = "unseenet"

// convert follows UN-RFC 0026 section 4 for a genuine event. It gives false for one that is passed over.
func convert(e nostrevent.Event, now time.Time) (network.Message, bool) {
	m := network.Message{Place: placeOf(e), Time: clamped(e.CreatedAt)}
	if e.Kind == nostrevent.KindDeletion {
		m.Retracts = idsIn(e.Values("e")...)
		return m, len(m.Retracts) > 0
	}
	if e.Has(marker) {
		m.Exported, m.Body = network.OneLine(e.Value(marker), network.MaxSubject), nostrevent.LF(e.Content)
		return m, m.Exported != ""
	}
	m.Expires = expires(e, now)
	if !m.Expires.IsZero() && !m.Expires.After(now) {
		return network.Message{}, false
	}
	switch {
	case strings.TrimSpace(e.Content) == "": // UN-RFC 0026 section 4.1
		m.Fault = "it has no text"
		return m, true
	case len(e.Content) > article.MaxSize:
		m.Fault = fmt.Sprintf("its text has %d octets, and an article holds %d", len(e.Content), article.MaxSize)
		return m, true
	case !utf8.ValidString(e.Content) || strings.Contains(e.Content, "\x00"):
		m.Fault = "its content is not text"
		return m, true
	}

	m.From, m.Body = shortened(m.Author), nostrevent.LF(e.Content)
	if proof := e.JSON(); len(proof) < article.MaxSize && tagsAreText(e) {
		m.Proof = string(proof)
	}
	kind := "post"
	switch e.Kind {
	case nostrevent.KindThread:
		if m.Subject = network.OneLine(e.Value("title"), network.MaxSubject); m.Subject == "" {
			m.Subject = firstLine(m.Body)
		}
	case nostrevent.KindComment:
		m.Subject, m.Inherits = network.OneLine("Re: "+firstLine(m.Body), network.MaxSubject), true
		m.Parents = idsIn(e.Value("E"), e.Value("e"))
	default:
		kind = "chat"
		parents := idsIn(e.Value("e"), e.Value("q"))
		m.Parents = parents[:min(1, len(parents))]
	}
	m.Headers = []article.Header{{Name: "Message-Kind", Value: kind}, {Name: "Nostr-Kind", Value: strconv.Itoa(e.Kind)}}
	if m.Time.Unix() == e.CreatedAt {
		m.Headers = append(m.Headers, article.Header{Name: "Origin-Date", Value: m.Time.Format(time.RFC1123Z)})
	}
	return m, true
}

// tagsAreText is false where JSON would change the event, and the proof then call it altered.
func tagsAreText(e nostrevent.Event) bool {
	return !slices.ContainsFunc(e.Tags, func(tag nostrevent.Tag) bool { return !utf8.ValidString(strings.Join(tag, " ")) })
}

// clamped keeps a date within the years that can be written down.
func clamped(second int64) time.Time {
	const endOf9999 = 253402300799
	return time.Unix(min(max(second, 0), endOf9999), 0).UTC()
}

// expires takes NIP-40 as a request not to archive, also where its time cannot be read.
func expires(e nostrevent.Event, now time.Time) time.Time {
	if !e.Has("expiration") {
		return time.Time{}
	}
	second := now.Add(network.MaxUnarchived).Unix()
	if asked, err := strconv.ParseInt(e.Value("expiration"), 10, 64); err == nil {
		second = min(second, asked)
	}
	return clamped(second)
}

func idsIn(values ...string) []string {
	return slices.Compact(slices.DeleteFunc(values, func(id string) bool { return !nostrevent.IsHex(id) }))
}

func shortened(npub string) string { return npub[:12] + "…" + npub[len(npub)-4:] }

// firstLine is the first that shows anything, as a subject.
func firstLine(text string) string {
	for line := range strings.Lines(text) {
		if line = network.OneLine(line, network.MaxSubject); line != "" {
			return line
		}
	}
	return "(no subject)"
}
