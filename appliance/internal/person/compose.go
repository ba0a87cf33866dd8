package person

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vault"
)

const (
	// maxFrom and maxSubject are in characters (UN-RFC 0002 section 2.2).
	maxFrom, maxSubject = 128, 256
	maxReferences       = 20
	// maxText leaves room for the headers and a signature.
	maxText = article.MaxSize - 4096
	// A signature has four lines at most (UN-RFC 0002 section 7).
	maxSignatureLines, maxSignature = 4, 1024
)

// MayWrite gives nil if the key may begin something in the group, or with reply answer there.
func MayWrite(g *manifest.Manifest, key keys.Public, reply bool) error {
	switch {
	case !slices.Contains([]manifest.Type{manifest.Open, manifest.Moderated, manifest.Channel}, g.Type):
		return errors.New("this group is encrypted; write there in your Unseenet program")
	case g.View == "data" || g.View == manifest.PagesView:
		return errors.New("this group holds pages or data, and no posts")
	case slices.Contains(g.Banned, key):
		return errors.New("this group's owner has banned this identity")
	case NeedsApproval(g, key) && direction(g) == gatewayed.Import: // UN-RFC 0023 section 8
		return errors.New("this group only brings messages in from another network, and takes no posts")
	case g.Type == manifest.Channel && !g.Writes(key) && (!reply || !g.Comments):
		return errors.New("only this channel's own writers may post that")
	}
	return nil
}

func direction(g *manifest.Manifest) string {
	o, _ := gatewayed.Of(g)
	return o.Direction
}

// NeedsApproval tells whether the key's posts go to the group's moderators.
func NeedsApproval(g *manifest.Manifest, key keys.Public) bool {
	return g.Type == manifest.Moderated && !g.Writes(key)
}

// Lines gives a form's text with plain line ends.
func Lines(typed string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(strings.ToValidUTF8(typed, "\uFFFD"))
}

// Line gives a text as one line.
func Line(typed string) string {
	return strings.Join(strings.FieldsFunc(Lines(typed), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// CheckSubject is for a post. A chat line has none (UN-RFC 0028 section 3.3).
func CheckSubject(subject string) error {
	if n := utf8.RuneCountInString(subject); n == 0 {
		return errors.New("a post needs a subject")
	} else if n > maxSubject {
		return fmt.Errorf("this has %d characters, and a subject takes %d; shorten it", n, maxSubject)
	}
	return nil
}

// CheckText takes what Lines gave.
func CheckText(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("write something first")
	} else if size := len(text) + strings.Count(text, "\n"); size > maxText {
		return fmt.Errorf("this is %d bytes long, and a post takes %d; send it in parts", size, maxText)
	}
	return nil
}

// CheckSignature takes what Lines gave.
func CheckSignature(signature string) error {
	if strings.Count(signature, "\n") >= maxSignatureLines || len(signature) > maxSignature {
		return fmt.Errorf("a signature has %d lines and %d bytes at most; shorten it", maxSignatureLines, maxSignature)
	}
	return nil
}

// ReplySubject is what to suggest for an answer.
func ReplySubject(parent *reading.Post) string {
	subject := markdown.Line(parent.Get("Subject"), maxSubject-len("Re: …"))
	if parent.Chat || subject == "" {
		return ""
	} else if strings.HasPrefix(strings.ToLower(subject), "re:") {
		return subject
	}
	return "Re: " + subject
}

// Compose makes the unsigned article of a draft. parent is nil unless it is a reply.
func Compose(v *vault.Vault, id vault.Identity, d vault.Draft, parent *reading.Post) article.Message {
	from, signature := v.Sender(id)
	body, subject, kind, contentType := strings.Trim(d.Text, "\n"), d.Subject, "post", "text/plain; charset=utf-8"
	if d.Chat {
		subject, kind = "", "chat"
	} else if d.Signed && signature != "" {
		body += "\n-- \n" + Lines(signature)
	}
	if v.Preferences(id).Markdown {
		contentType = "text/markdown; charset=utf-8; variant=unseenet" // UN-RFC 0031
	}
	name := []rune(Line(from))
	m := article.Draft(d.Group, d.Date, body+"\n").
		With("From", string(name[:min(len(name), maxFrom)])).With("Subject", subject).With("Content-Type", contentType).With("Message-Kind", kind)
	if parent == nil {
		return m
	}
	references := slices.DeleteFunc(parent.References(), func(word string) bool { _, ok := article.ParseID(word); return !ok })
	if references = append(references, parent.ID.String()); len(references) > maxReferences {
		references = slices.Delete(references, 1, len(references)-maxReferences+1) // the first names the thread
	}
	return m.With("References", strings.Join(references, " "))
}
