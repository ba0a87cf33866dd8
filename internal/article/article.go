// Package article reads, checks and signs Unseenet articles (UN-RFC 0002).
package article

import (
	"strings"
	"time"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/postage"
)

// Sizes in octets, before dot-stuffing (UN-RFC 0002 section 1).
const (
	MaxSize = 65536
	// MinLimit is the least that a node may set as its own limit.
	MinLimit = 32768
)

// MaxAhead is how far in the future an article may be dated (UN-RFC 0002 section 2.5).
const MaxAhead = time.Hour

// Article is a Message whose form, signature and Message-ID are right.
type Article struct {
	Message
	// Raw is the article as it came, and as it is passed on.
	Raw    []byte
	ID     ID
	Group  string // not known to be a Group ID
	Author keys.Public
	Date   time.Time

	canonical []byte
}

// Read checks steps 1 to 6 of UN-RFC 0002 section 5. Its errors are Refusals.
// The article keeps raw.
func Read(raw []byte) (*Article, error) { return ReadWith(nil, raw) }

// ReadWith is Read for one who reads many. signers may be nil.
func ReadWith(signers *keys.Verifier, raw []byte) (*Article, error) {
	a, sorted, err := split(raw)
	if err != nil {
		return nil, err
	}
	sig, err := keys.ParseSignature(a.Get("Signature"))
	if err != nil {
		return nil, Refuse(Signature, err.Error())
	}
	a.canonical = canonical(sorted, a.Body)
	if !signers.Verify(a.Author, keys.ForArticle, a.canonical, sig) {
		return nil, Refuse(Signature, "bad signature: the article was changed after it was signed")
	}
	if a.ID != deriveID(a.canonical, sig) {
		return nil, Refuse(Signature, "the Message-ID does not follow from the content")
	}
	return a.dated()
}

// Reread is Read without the signature, for octets that passed Read and have
// been kept under a seal since.
func Reread(raw []byte) (*Article, error) {
	a, _, err := split(raw)
	if err != nil {
		return nil, err
	}
	return a.dated()
}

func split(raw []byte) (_ *Article, sorted []Header, _ error) {
	m, sorted, err := parseMessage(raw)
	if err != nil {
		return nil, nil, err
	}
	if err := checkHeaders(m); err != nil {
		return nil, nil, err
	}
	id, ok := ParseID(m.Get("Message-ID"))
	if !ok {
		return nil, nil, Refuse(Signature, "a Message-ID is 32 characters of base32 and @unseenet, in angle brackets")
	}
	author, err := keys.ParsePublic(m.Get("Author-Key"))
	if err != nil {
		return nil, nil, Refuse(Signature, "Author-Key: "+err.Error())
	}
	// A copy, so that whoever keeps the group's name does not keep the whole text.
	return &Article{Message: m, Raw: raw, ID: id, Group: strings.Clone(m.Get("Newsgroups")), Author: author}, sorted, nil
}

func (a *Article) dated() (*Article, error) {
	var ok bool
	if a.Date, ok = parseDate(a.Get("Date")); !ok {
		return nil, Refuse(Date, "Date must be like Thu, 15 Oct 2026 19:50:00 +0000")
	}
	return a, nil
}

// checkHeaders applies UN-RFC 0002 sections 2.1, 2.2 and 2.4.
func checkHeaders(m Message) error {
	if m.Get("Unseenet-Version") != "1" {
		return Refuse(Syntax, "Unseenet-Version must be 1; post with an Unseenet client, which signs articles")
	}
	for _, name := range []string{"Message-ID", "Newsgroups", "Date", "Author-Key", "Signature", postage.Header} {
		if !m.Has(name) {
			return Refuse(Syntax, "missing "+name)
		}
	}
	if m.Has("Path") || m.Has("Xref") {
		return Refuse(Syntax, "Path and Xref are forbidden")
	}
	for _, name := range []string{"From", "Subject"} {
		switch {
		case m.Encrypted() && m.Has(name):
			return Refuse(Syntax, name+" belongs inside the ciphertext")
		case !m.Encrypted() && !m.Has(name) && m.Get("Control") == "":
			return Refuse(Syntax, "missing "+name)
		}
	}
	if strings.ContainsAny(m.Get("Newsgroups"), " ,") {
		return Refuse(Syntax, "Newsgroups must name exactly one group")
	}
	return nil
}

func deriveID(canonical []byte, sig keys.Signature) ID {
	sum := keys.Hash("UNSEENET-MSGID-1", canonical, sig[:])
	return ID(sum[:len(ID{})])
}

// Canonical is what the author signed. Callers must not change it.
func (a *Article) Canonical() []byte {
	if a.canonical == nil {
		return a.Message.Canonical()
	}
	return a.canonical
}

// Paid gives the bits of postage that the article proves, or -1 for a bad stamp.
func (a *Article) Paid() int {
	if bits, ok := postage.Proven(a.Get(postage.Header), a.Canonical()); ok {
		return bits
	}
	return -1
}
