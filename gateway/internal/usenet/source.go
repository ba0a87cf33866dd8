package usenet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/lazy"
	"unseenet-box/internal/manifest"
)

// Source is a newsgroup.
type Source struct {
	// Last, up to MaxLast, is how many articles a first listing of the whole group goes back. Zero is all.
	Last int

	server          *Server
	newsgroup, name string
}

var _ network.Source = (*Source)(nil)

// Source does no I/O.
func (s *Server) Source(newsgroup string) (*Source, error) {
	name, err := GroupName(s.options.Prefix, newsgroup)
	if err != nil {
		return nil, err
	}
	return &Source{server: s, newsgroup: newsgroup, name: name}, nil
}

// GroupName puts the prefix before the newsgroup's name in lower case (UN-RFC 0024 section 3).
func GroupName(prefix, newsgroup string) (string, error) {
	lower := strings.ToLower(newsgroup)
	name := cmp.Or(prefix, "usenet") + "." + lower
	if _, _, ok := manifest.SplitID(manifest.GroupID(name, keys.Public{})); !ok || !madeOf(newsgroup, ".+-_") {
		return "", fmt.Errorf("%s cannot be gatewayed; name one newsgroup, like comp.misc, in letters, digits and + - _, short enough for a name of 128 with its prefix", article.Quote(newsgroup))
	}
	if lower == "junk" || strings.HasPrefix(lower+".", "control.") {
		return "", fmt.Errorf("%s is the news server's own, and no newsgroup; name one like comp.misc", article.Quote(newsgroup))
	}
	return name, nil
}

// Profile follows UN-RFC 0024 section 2. A news server is no authority: it lets articles expire.
func (s *Source) Profile() network.Profile {
	return network.Profile{Network: "usenet", Source: s.newsgroup, Host: s.server.options.Host, Group: s.name, View: "threads", KeepsIDs: true}
}

// matrixUser is a Matrix user id, or a link to one. Little else can be ruled out, since addresses are spoilt on purpose.
var matrixUser = lazy.Regexp(`^(https?://\S*/)?@[^@:\s]+:[^@\s]+$`)

// Person is the address in a From, in lower case.
func (s *Source) Person(text string) (string, error) {
	if _, address := sender(text); strings.Contains(address, "@") && !matrixUser().MatchString(address) {
		return strings.ToLower(address), nil
	}
	return "", fmt.Errorf("%s has no mail address; give the one in the From of the person's articles", article.Quote(text))
}

// Describe gives the group's line in the server's list of descriptions.
func (s *Source) Describe(ctx context.Context) (network.Description, error) {
	const maxAbout = 1024
	var about string
	err := s.server.with(ctx, s.selected(func(c *conn, _ bounds) (err error) {
		about, err = c.listed("NEWSGROUPS", s.newsgroup)
		return err
	}))
	return network.Description{Title: s.newsgroup, About: network.OneLine(undeclared(about), maxAbout)}, err
}

// selected has the group selected for use.
func (s *Source) selected(use func(*conn, bounds) error) func(*conn) error {
	return func(c *conn) error {
		b, err := c.group(s.newsgroup)
		if a, _ := errors.AsType[answer](err); a.code == noGroup {
			return fmt.Errorf("it has no group %s; check the name and the login, or ask its administrator for the group", s.newsgroup)
		} else if err != nil {
			return err
		}
		return use(c, b)
	}
}

// Changed is nil: NNTP tells readers of nothing.
func (s *Source) Changed() <-chan struct{} { return nil }

// Serves is UN-RFC 0024 section 6.1's "already there".
func (s *Source) Serves(ctx context.Context, ids []string) (served []string, err error) {
	err = s.server.with(ctx, func(c *conn) error {
		for _, id := range ids {
			if !isMessageID(id) {
				continue
			}
			if found, err := c.stat(id); err != nil {
				return err
			} else if found != "" {
				served = append(served, id)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return served, nil
}

// Exports is not asked of a network that keeps Message-IDs.
func (s *Source) Exports(context.Context, time.Time) ([]network.Message, error) {
	return nil, errors.ErrUnsupported
}

// Member is unknown: Usenet has no consent of its own to give (UN-RFC 0024 section 6.1).
func (s *Source) Member(context.Context, string) (network.Membership, error) {
	return network.Unknown, nil
}
