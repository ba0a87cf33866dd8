// Package blob names the files that articles carry, and reads the headers that
// point to them (UN-RFC 0027 sections 3 and 4).
package blob

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

// Limits of UN-RFC 0027 section 3.2.
const (
	MaxSize       = 4 << 20
	MaxPerArticle = 4
	MaxTotal      = 8 << 20
)

const prefix = "blob1:"

// ID names a blob by its content.
func ID(data []byte) string {
	sum := keys.Hash("UNSEENET-BLOB-1", data)
	return prefix + keys.B32(sum[:])
}

// ValidID tells whether text has the form of an ID.
func ValidID(text string) bool {
	digits, ok := strings.CutPrefix(text, prefix)
	sum, err := keys.FromB32(digits)
	return ok && err == nil && len(sum) == 32
}

// Ref is one entry of a Blobs header.
type Ref struct {
	ID   string
	Size int64
}

// Total adds up the sizes.
func Total(refs []Ref) (octets int64) {
	for _, ref := range refs {
		octets += ref.Size
	}
	return octets
}

// Refs reads the Blobs header, if there is one (UN-RFC 0027 section 4.1).
func Refs(m article.Message) ([]Ref, error) {
	value, ok := m.Lookup("Blobs")
	if !ok {
		return nil, nil
	}
	entries := keys.Fields(value)
	if len(entries) == 0 || len(entries) > MaxPerArticle {
		return nil, malformed(fmt.Sprintf("Blobs lists 1 to %d blobs", MaxPerArticle))
	}
	var refs []Ref
	for _, entry := range entries {
		id, sizeText, _ := strings.Cut(entry, "=")
		size, ok := keys.Digits(sizeText)
		if !ok || !ValidID(id) || size < 1 || size > MaxSize {
			return nil, malformed(fmt.Sprintf("each entry of Blobs is ID=octets, with 1 to %d octets", MaxSize))
		}
		if slices.ContainsFunc(refs, func(r Ref) bool { return r.ID == id }) {
			return nil, malformed("Blobs lists a blob twice")
		}
		refs = append(refs, Ref{strings.Clone(id), size})
	}
	if Total(refs) > MaxTotal {
		return nil, malformed(fmt.Sprintf("an article's blobs are at most %d octets together", MaxTotal))
	}
	return refs, nil
}

// Attachment is what is read of an Attachment-n header.
type Attachment struct {
	Ref
	Type   string
	HasKey bool
	// Name and Alt are the author's words, and may be any octets.
	Name, Alt string
}

// Attachments reads Attachment-1 and those after it (UN-RFC 0027 section 4.2).
func Attachments(m article.Message) ([]Attachment, error) {
	count := 0
	for _, h := range m.Headers {
		if isAttachment(h.Name) {
			count++
		}
	}
	var all []Attachment
	for n := 1; n <= count; n++ {
		value, ok := m.Lookup("Attachment-" + strconv.Itoa(n))
		if !ok || n > MaxPerArticle {
			return nil, malformed(fmt.Sprintf("Attachment headers count from 1 to at most %d, without gaps", MaxPerArticle))
		}
		attachment, err := parseAttachment(value)
		if err != nil {
			return nil, err
		}
		all = append(all, attachment)
	}
	return all, nil
}

func isAttachment(name string) bool {
	const stem = "Attachment-"
	if len(name) <= len(stem) || !strings.EqualFold(name[:len(stem)], stem) {
		return false
	}
	_, numbered := keys.Digits(name[len(stem):])
	return numbered && name[len(stem)] != '0'
}

func parseAttachment(value string) (Attachment, error) {
	const maxName, maxAlt = 128, 512
	parts := strings.Split(value, ";")
	params := map[string]string{}
	for _, part := range slices.Backward(parts[1:]) { // the first of a name counts
		if name, text, ok := strings.Cut(part, "="); ok {
			params[strings.ToLower(keys.TrimSpace(name))] = keys.TrimSpace(text)
		}
	}
	a := Attachment{Ref: Ref{ID: keys.TrimSpace(parts[0])}}
	var typed, sized bool
	a.Type, typed = params["type"]
	a.Size, sized = keys.Digits(params["size"])
	_, a.HasKey = params["key"]
	if !ValidID(a.ID) || !typed || !sized {
		return Attachment{}, malformed("an Attachment header needs a blob ID, type and size")
	}
	name, nameErr := keys.FromB64(params["name"])
	alt, altErr := keys.FromB64(params["alt"])
	if nameErr != nil || altErr != nil || len(name) > maxName || len(alt) > maxAlt {
		return Attachment{}, malformed(fmt.Sprintf("an attachment's name and alt are base64 of at most %d and %d octets", maxName, maxAlt))
	}
	a.Name, a.Alt = string(name), string(alt)
	return a, nil
}

func malformed(detail string) error { return article.Refuse(article.Syntax, detail) }
