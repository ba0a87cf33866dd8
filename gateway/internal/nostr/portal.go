package nostr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/nostrevent"
)

// The kinds that make and name a group (NIP-29).
const (
	kindEditMetadata = 9002
	kindCreateGroup  = 9007
)

// Portal is the NIP-29 group that the gateway makes for an Unseenet group (UN-RFC 0026 section 7).
type Portal struct{ *Source }

var _ network.Counterpart = Portal{}

// Portal does no I/O. Without an id it takes PortalID. Public is the relay's address in the group's manifest,
// if that is another than the one that is dialled.
func (r *Relay) Portal(group, id, public string) (Portal, error) {
	s, err := r.Source(cmp.Or(id, PortalID(group)), "portal")
	if err == nil && public != "" {
		s.url, err = strings.TrimRight(public, "/"), CheckURL(public)
	}
	return Portal{s}, err
}

// PortalID is the id that follows from a Group ID.
func PortalID(group string) string {
	name, _, _ := strings.Cut(group, "@")
	return strings.ReplaceAll(name, ".", "-")
}

// Found creates the group and sets its metadata. A group of that id that is somebody else's is left alone.
func (p Portal) Found(ctx context.Context, of network.Portal) error {
	name := of.Name + " (Unseenet)"
	about := fmt.Sprintf("A portal to the Unseenet group %s. Posts are copied both ways, and arrive late on purpose. Its address is unseenet:%[1]s", of.Group)
	metadata, err := p.official(ctx, nostrevent.KindMetadata)
	if err != nil || metadata.Value("name") == name && metadata.Value("about") == about {
		return err
	}
	if metadata.ID == "" {
		err = p.administer(ctx, "create", kindCreateGroup)
	} else {
		err = p.checkOurs(ctx)
	}
	if err != nil {
		return err
	}
	// An edit stands for all of the metadata, so what an admin has set is given again. Some relays begin a group as private.
	tags := []nostrevent.Tag{{"name", name}, {"about", about}}
	if metadata.Value("name") == "" {
		tags = append(tags, nostrevent.Tag{"public"}, nostrevent.Tag{"open"})
	} else {
		tags = append(tags, slices.DeleteFunc(slices.Clone(metadata.Tags), func(tag nostrevent.Tag) bool {
			return len(tag) == 0 || slices.Contains([]string{"d", "h", "name", "about"}, tag[0])
		})...)
	}
	return p.administer(ctx, "name", kindEditMetadata, tags...)
}

// checkOurs leaves it to the relay where that publishes no list of admins.
func (p Portal) checkOurs(ctx context.Context) error {
	lists, err := p.roll(ctx)
	if err != nil || lists.admins.ID == "" || slices.Contains(lists.admins.Values("p"), p.relay.public) {
		return err
	}
	return network.Refused{Why: "the Nostr relay has a group " + article.Quote(p.id) + " already, and the gateway is not its admin; " +
		"give the portal another id, or have " + nostrevent.Npub(p.relay.public) + " made an admin"}
}

func (p Portal) administer(ctx context.Context, verb string, kind int, tags ...nostrevent.Tag) error {
	e, err := p.sign(kind, p.relay.now(), "", tags...)
	if err != nil {
		return err
	}
	answer, err := p.relay.publish(ctx, e)
	if err != nil || taken(answer) {
		return err
	}
	return errors.New("the Nostr relay does not let the gateway " + verb + " the group " + article.Quote(p.id) + " (" + network.OneLine(answer.Text, maxReason) +
		"); ask its operator to allow " + nostrevent.Npub(p.relay.public))
}

// Join asks for nothing: the gateway made the group. An admin may still have removed it (UN-RFC 0026 section 6).
func (p Portal) Join(ctx context.Context) error {
	shown, err := p.standing(ctx)
	if err == nil && shown.removed {
		return errors.New("the gateway was removed from its portal on Nostr, and sends nothing there; ask an admin of the group to add " + nostrevent.Npub(p.relay.public))
	}
	return err
}
