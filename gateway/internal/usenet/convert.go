package usenet

import (
	"bytes"
	"cmp"
	"errors"
	"net/mail"
	"slices"
	"strings"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

const (
	// maxHeader is the longest line of RFC 5536 section 2.2, and maxList what is kept of a list of groups or references.
	maxHeader, maxList = 998, 8 << 10
	maxParents         = 100

	fromUnseenet = "@unseenet>"
	noSubject    = "(no subject)"
)

func parse(raw []byte) (*mail.Message, error) {
	m, err := mail.ReadMessage(bytes.NewReader(raw))
	if err != nil || !isMessageID(m.Header.Get("Message-ID")) {
		return nil, errors.New("its headers cannot be read")
	}
	return m, nil
}

// convert follows UN-RFC 0024 section 4. An article gives nothing, a retraction, a message, or both.
func (s *Source) convert(raw []byte) ([]network.Message, error) {
	foreign, err := parse(raw)
	if err != nil {
		return nil, err
	}
	h := foreign.Header
	m, retraction := s.envelope(h), s.retraction(h)
	switch {
	case len(h["Control"]) > 0 || strings.HasPrefix(h.Get("Subject"), "cmsg "):
		return retraction, nil
	case strings.HasSuffix(m.ID, fromUnseenet):
		m.Place, m.Exported = s.exportPlace(h), m.ID
		m.Body, _ = bodyText(foreign) // it is not imported, so it need not be text
		return []network.Message{m}, nil
	case !s.comesFirst(h):
		return retraction, nil
	}
	if m.Body, err = bodyText(foreign); err != nil {
		m.Fault = err.Error()
		return append(retraction, m), nil
	}

	name, address := sender(headerText(h, "From"))
	local, _, _ := strings.Cut(address, "@")
	m.From = cmp.Or(network.OneLine(name, network.MaxFrom), network.OneLine(local, network.MaxFrom), "anonymous")
	m.Subject = cmp.Or(network.OneLine(decodeWords(headerText(h, "Subject")), network.MaxSubject), noSubject)
	m.Locks = locksIn(h.Get("Cancel-Lock"))
	m.Headers = copied(h, "Date", "Origin-Date")
	if len(newsgroups(h.Get("Newsgroups"))) > 1 {
		m.Headers = append(m.Headers, copied(h, "Newsgroups", "Usenet-Newsgroups")...)
	}
	m.Headers = append(m.Headers, copied(h, "Followup-To", "Usenet-Followup-To")...)
	m.Parents, m.Unthreaded = messageIDs(h.Get("References")), copied(h, "References", "Usenet-References")
	if over := len(m.Parents) - maxParents; over > 0 {
		m.Parents = slices.Delete(m.Parents, 1, 1+over)
	}
	if forbidsArchive(h, m.Body) {
		m.Expires = m.Time.Add(network.MaxUnarchived)
	}
	return append(retraction, m), nil
}

func (s *Source) envelope(h mail.Header) network.Message {
	return network.Message{
		Place: network.Place{ID: strings.Clone(h.Get("Message-ID")), Author: network.OneLine(headerText(h, "From"), maxHeader)},
		Time:  cmp.Or(parseDate(h.Get("Date")), parseDate(h.Get("Injection-Date")), s.server.options.Now()),
	}
}

// retraction gives what a cancel or a Supersedes asks for, if it has a key (RFC 8315 section 3.5).
func (s *Source) retraction(h mail.Header) []network.Message {
	target := h.Get("Supersedes")
	if control := strings.Fields(h.Get("Control")); len(control) == 2 && strings.EqualFold(control[0], "cancel") {
		target = control[1]
	} else if len(control) > 0 {
		return nil
	}
	if !isMessageID(target) {
		return nil
	}
	m := s.envelope(h)
	m.Retracts, m.Warrant, m.Locks = []string{strings.Clone(target)}, network.ByKey, locksOpened(h.Get("Cancel-Key"))
	if target == m.ID || len(m.Locks) == 0 {
		return nil
	}
	return []network.Message{m}
}

// comesFirst applies UN-RFC 0024 section 4.4. A group in which the server has not filed the article would never list it.
func (s *Source) comesFirst(h mail.Header) bool {
	xref := strings.Join(strings.Fields(h.Get("Xref")), " ")
	for _, group := range newsgroups(h.Get("Newsgroups")) {
		if group == s.newsgroup {
			break
		}
		if slices.Contains(s.server.options.Carried, group) && (xref == "" || strings.Contains(xref, " "+group+":")) {
			return false
		}
	}
	return true
}

// forbidsArchive also heeds a body's first line, where people put what their newsreader lets them put nowhere else.
func forbidsArchive(h mail.Header, body string) bool {
	line, _, _ := strings.Cut(body, "\n")
	name, value, _ := strings.Cut(line, ":")
	return says(h.Get("X-No-Archive"), "yes") || says(h.Get("Archive"), "no") || strings.EqualFold(name, "X-No-Archive") && says(value, "yes")
}

// says passes over the comments and parameters of a value.
func says(value, word string) bool {
	value, _, _ = strings.Cut(uncommented(value), ";")
	return strings.EqualFold(strings.TrimSpace(value), word)
}

func copied(h mail.Header, name, as string) []article.Header {
	if value := network.OneLine(headerText(h, name), maxList); value != "" {
		return []article.Header{{Name: as, Value: value}}
	}
	return nil
}
