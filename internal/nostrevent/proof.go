package nostrevent

import (
	"strings"

	"unseenet-box/internal/article"
)

// Verdict is what an article's Origin-Proof shows.
type Verdict int

// The verdicts.
const (
	// NoProof is an article that has none, or that is not from Nostr.
	NoProof Verdict = iota
	// Proven is text that the key in Origin-From signed. It says nothing of From or Subject.
	Proven
	// Altered is to be shown as possibly altered (UN-RFC 0023 section 4.3.1).
	Altered
)

// CheckProof follows UN-RFC 0026 section 4.3.
func CheckProof(m article.Message) Verdict {
	proof, has := m.Lookup("Origin-Proof")
	if !has || m.Get("Origin-Network") != "nostr" {
		return NoProof
	}
	e, err := Parse([]byte(proof))
	author, _ := ParseNpub(m.Get("Origin-From"))
	if err != nil || author != e.PubKey || lines(e.Content) != lines(m.Body) || !e.Valid() {
		return Altered
	}
	return Proven
}

// LF gives text LF line endings. What ends a line is what does so in an article.
func LF(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
}

func lines(text string) string { return strings.TrimSuffix(LF(text), "\n") }
