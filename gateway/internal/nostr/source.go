package nostr

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
)

// authority is how long the relay's dropping an event counts as a deletion (UN-RFC 0026 section 4.5).
const authority = 7 * 24 * time.Hour

// Source is a NIP-29 group.
type Source struct {
	relay    *Relay
	id, name string
	// url is the relay's, as others reach it.
	url     string
	watch   watch
	listing listing
	joining joining
	// exportsRoom is the memory that one search for exports may take.
	exportsRoom int
	// repliesAsChat is set once the relay has refused a comment's tags (UN-RFC 0026 section 6).
	repliesAsChat atomic.Bool
}

var _ network.Source = (*Source)(nil)

// Source does no I/O. The group's name is made as by GroupName.
func (r *Relay) Source(id, name string) (*Source, error) {
	name, err := GroupName(r.options.Prefix, id, name)
	if err != nil {
		return nil, err
	}
	s := &Source{relay: r, id: id, name: name, url: r.url, exportsRoom: maxExports}
	s.watch.changed = make(chan struct{}, 1)
	s.listing.room = maxQueue
	return s, nil
}

// GroupName puts the prefix before the name, or before the id if there is none (UN-RFC 0026 section 3).
func GroupName(prefix, id, name string) (string, error) {
	const maxID = 256
	if id == "" || id != network.OneLine(id, maxID) || strings.Contains(id, "'") {
		return "", fmt.Errorf("%s is not the id of a Nostr group; give only what follows the ' in the group's address", article.Quote(id))
	}
	if name == "" {
		name = strings.Map(func(r rune) rune {
			if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '+' || r == '_' {
				return r
			}
			return '-'
		}, strings.ToLower(id))
	}
	name = cmp.Or(prefix, "nostr") + "." + name
	if _, _, ok := manifest.SplitID(manifest.GroupID(name, keys.Public{})); !ok {
		return "", fmt.Errorf("%s cannot be a group's name; give the group a name of small letters, digits and hyphens that begins with a letter or digit", article.Quote(name))
	}
	return name, nil
}

// Profile follows UN-RFC 0026 section 2.
func (s *Source) Profile() network.Profile {
	return network.Profile{
		Network: "nostr", Source: s.url + "'" + s.id, Host: nostrevent.Npub(s.relay.public),
		Group: s.name, View: "chat", Authority: authority,
	}
}

// Person gives an npub.
func (s *Source) Person(text string) (string, error) { return nostrevent.TypedNpub(text) }

// Describe goes by the metadata that the relay's own key signed (UN-RFC 0026 section 4.1).
func (s *Source) Describe(ctx context.Context) (network.Description, error) {
	const maxAbout = 1024
	if _, err := s.relay.informAnew(ctx); err != nil {
		return network.Description{}, err
	}
	metadata, err := s.official(ctx, nostrevent.KindMetadata)
	switch {
	case err != nil:
		return network.Description{}, err
	case metadata.ID == "":
		return network.Description{}, s.relay.failed(fmt.Errorf("it has no group %s that its own key has signed; check the group's id", article.Quote(s.id)))
	case metadata.Has("private"):
		return network.Description{}, network.Refused{Why: "the Nostr group " + article.Quote(s.id) + " is private, and only public groups can be gatewayed"}
	}
	return network.Description{
		Title: cmp.Or(network.OneLine(metadata.Value("name"), network.MaxFrom), s.id),
		About: network.OneLine(metadata.Value("about"), maxAbout),
	}, nil
}

// official gives the relay's own latest event of a kind about the group, or one without an ID.
func (s *Source) official(ctx context.Context, kind int) (nostrevent.Event, error) {
	document, err := s.relay.inform(ctx)
	if err != nil {
		return nostrevent.Event{}, err
	}
	return s.relay.newest(ctx, nostrevent.Filter{Kinds: []int{kind}, Authors: []string{document.key}, Tags: map[string][]string{"d": {s.id}}})
}

// inGroup selects the group's events of some kinds.
func (s *Source) inGroup(kinds ...int) nostrevent.Filter {
	return nostrevent.Filter{Kinds: kinds, Tags: map[string][]string{"h": {s.id}}}
}

// said selects what people say in the group.
func (s *Source) said() nostrevent.Filter {
	return s.inGroup(nostrevent.KindChat, nostrevent.KindThread, nostrevent.KindComment)
}

// listed selects that, and what they take back.
func (s *Source) listed() nostrevent.Filter {
	return s.inGroup(append(s.said().Kinds, nostrevent.KindDeletion)...)
}

// sign makes an event of the gateway's in the group.
func (s *Source) sign(kind int, at time.Time, content string, tags ...nostrevent.Tag) (nostrevent.Event, error) {
	tags = append([]nostrevent.Tag{{"h", s.id}}, tags...)
	return s.relay.options.Secret.Sign(nostrevent.Event{Kind: kind, CreatedAt: at.Unix(), Content: content, Tags: tags})
}
