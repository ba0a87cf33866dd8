package reading

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// The directory is open to anybody, so all that is read of it is bounded.
const (
	GatewaysPerPage = 20
	// MaxChecked is how many of the groups that one gateway announces are looked up.
	MaxChecked = 50
)

// ErrNoDirectory is a node that does not hold the gateway directory.
var ErrNoDirectory = errors.New("the gateway directory is not on the node")

// Directory is a page of the gateways that have a current announcement, by name (UN-RFC 0038 section 6.3).
type Directory struct {
	Group    string
	Gateways []Gateway
	More     bool
	// Cut is how many articles were read, if there are earlier ones.
	Cut int
}

// Gateway is an announcement, and what the node can confirm of it (UN-RFC 0038 section 11).
type Gateway struct {
	gatewayed.Announcement
	// Checked are the first of its Groups.
	Checked []Checked
}

// Checked is a group that a gateway says it serves.
type Checked struct {
	Group string
	// Admitted is a group that is Held, and names the gateway as one of its own. Only such a one is Endorsed.
	Held, Admitted, Endorsed bool
}

// Gateways gives a page, counted from 1.
func (l *Library) Gateways(ctx context.Context, page int) (d Directory, err error) {
	if err := l.connected(ctx, func(c *onntp.Client) error {
		answer, err := c.Ask("XUN-GATEWAYED", 288)
		if d.Group = answer.Text; answer.Code == 411 {
			return ErrNoDirectory
		}
		return err
	}); err != nil {
		return d, err
	}
	err = l.Visit(ctx, d.Group, nil, func(v *Visit) error {
		ids, cut, err := v.announcers()
		if err != nil {
			return err
		}
		ids = ids[min(len(ids), (page-1)*GatewaysPerPage):]
		d.More, d.Cut = len(ids) > GatewaysPerPage, cut
		if err := v.fetch(texts(ids[:min(len(ids), GatewaysPerPage)]), func(_ int, a *article.Article) {
			if n, err := gatewayed.ParseAnnouncement(a); err == nil {
				n.Groups = slices.Compact(slices.Sorted(slices.Values(n.Groups)))
				d.Gateways = append(d.Gateways, Gateway{Announcement: n})
			}
		}); err != nil {
			return err
		}
		return check(v.c, d.Gateways)
	})
	return d, err
}

// announcers gives each key's newest announcement, in the order of their names.
func (v *Visit) announcers() (ids []article.ID, cut int, err error) {
	type brief struct {
		Stamp
		name, fingerprint string
	}
	rows, earlier, err := v.rows(0, v.top(0), v.announcements)
	if err != nil {
		return nil, 0, err
	}
	which := make([]string, len(rows))
	for i, r := range rows {
		which[i] = strconv.FormatInt(r.number, 10)
	}
	now, byKey := v.l.o.Now(), map[keys.Public]brief{}
	err = v.fetch(which, func(_ int, a *article.Article) {
		n, err := gatewayed.ParseAnnouncement(a)
		if err == nil && n.Current(now) && n.Date.Sub(now) <= gatewayed.Ahead && !v.hides(n.Key) && !n.Date.Before(byKey[n.Key].Date) {
			byKey[n.Key] = brief{Stamp{n.ID, n.Date}, strings.Clone(strings.ToLower(n.Name)), n.Key.Fingerprint()}
		}
	})
	for _, b := range slices.SortedFunc(maps.Values(byKey), func(a, b brief) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.fingerprint, b.fingerprint))
	}) {
		ids = append(ids, b.ID)
	}
	if earlier > 0 && len(rows) == v.announcements {
		cut = len(rows)
	}
	return ids, cut, err
}

// check leaves out key-bound groups, which cannot be gatewayed, and for which the node might ask others.
func check(c *onntp.Client, gateways []Gateway) error {
	var groups []string
	for _, g := range gateways {
		groups = append(groups, g.Groups[:min(len(g.Groups), MaxChecked)]...)
	}
	slices.Sort(groups)
	held, admitted := map[string]bool{}, map[string][]keys.Public{}
	if err := c.EachManifest(slices.DeleteFunc(slices.Compact(groups), manifest.IsKeyBound), func(group string, raw []byte) {
		if m, err := keybound.Verified(raw, group); err == nil {
			_, claims := gatewayed.Of(m)
			held[group] = true
			for _, g := range gateways {
				if claims && slices.Contains(m.Moderators, g.Key) {
					admitted[group] = append(admitted[group], g.Key)
				}
			}
		}
	}); err != nil {
		return err
	}
	endorsed := map[string]bool{}
	for group := range admitted {
		s, err := standing(c, group)
		if endorsed[group] = s.Endorsed; err != nil {
			return err
		}
	}
	for i, g := range gateways {
		for _, group := range g.Groups[:min(len(g.Groups), MaxChecked)] {
			in := slices.Contains(admitted[group], g.Key)
			gateways[i].Checked = append(gateways[i].Checked, Checked{group, held[group], in, in && endorsed[group]})
		}
	}
	return nil
}
