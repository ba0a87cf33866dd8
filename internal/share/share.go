// Package share reads the headers by which one article passes another on (UN-RFC 0060 section 4).
package share

import (
	"net/url"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Share is what a share says of its target.
type Share struct {
	// Of is the Message-ID as written. The network takes some that no article can have.
	Of    string
	Group string
	// Plain is set for a share without a comment.
	Plain bool
}

// Is tells whether an article that a node can read claims to be a share.
func Is(m article.Message) bool {
	return (m.Has("Share-Of") || isPlain(m)) && !m.Encrypted() && len(m.Control()) == 0
}

func isPlain(m article.Message) bool { return strings.EqualFold(m.Get("Message-Kind"), "share") }

// Read checks a share's form (section 4.1). Its errors are Refusals.
func Read(m article.Message) (Share, error) {
	s := Share{m.Get("Share-Of"), m.Get("Share-Group"), isPlain(m)}
	_, _, isGroup := manifest.SplitID(s.Group)
	body := keys.TrimSpace(m.Body)
	switch {
	case len(s.Of) <= len("<>") || s.Of[0] != '<' || !strings.HasSuffix(s.Of, ">") || strings.Contains(s.Of, " "):
		return Share{}, malformed("Share-Of is one Message-ID in angle brackets")
	case !isGroup:
		return Share{}, malformed("Share-Group is the Group ID of the article that is shared")
	case len(m.References()) > 0:
		return Share{}, malformed("a share starts a thread, so it has no References")
	case !s.Plain && body == "":
		return Share{}, malformed("a share with a comment has a text of its own")
	case s.Plain && (m.Get("Subject") != "" || m.Has("Blobs") || m.Has("Link-Card")):
		return Share{}, malformed("a plain share has no subject, files or link card")
	case s.Plain && !s.isAddress(body):
		return Share{}, malformed("a plain share's body is unseenet:<group-id>?m=<message-id> of the article that is shared")
	}
	return s, nil
}

// isAddress takes the Message-ID with its brackets, as section 13 has it, and without, as clients write it.
func (s Share) isAddress(text string) bool {
	escaped, ok := strings.CutPrefix(text, "unseenet:"+s.Group+"?m=")
	id, err := url.PathUnescape(escaped)
	return ok && err == nil && strings.Trim(id, "<>") == strings.Trim(s.Of, "<>")
}

// Declined tells whether an author asks that an article not be shared (section 4.4).
func Declined(m article.Message) bool { return strings.EqualFold(m.Get("Sharing"), "no") }

func malformed(detail string) error { return article.Refuse(article.Syntax, detail) }
