package keeper

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"unseenet-box/appliance/internal/keybound"
	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

const (
	// UN-RFC 0019 sections 6.2 and 6.3. Clients renew within nameWindow of the expiry.
	nameLifetime          = 365 * day
	nameWindow, nameGrace = 30 * day, 30 * day
	// answerWithin is the time that a registrar is given. It should need an hour (UN-RFC 0019 section 6.8).
	answerWithin = 3 * day
	// maxNames is for one identity. The project's registrar gives it three.
	maxNames = 16
)

// Name is a registered name. Domain names and sub-names are renewed without their holder.
type Name struct {
	Name   string `json:"name"`
	Serial int64  `json:"serial"`
	// Expires is zero for one that was given up.
	Expires time.Time `json:"expires,omitzero"`
	// Asked is when a renewal was last sent.
	Asked time.Time `json:"asked,omitzero"`
}

// awaited tells whether a renewal was sent, and its certificate has not been seen.
func (n Name) awaited() bool {
	return !n.Asked.IsZero() && n.Asked.Add(nameLifetime).Sub(n.Expires) > nameWindow
}

// presumed is the name as the registrar will have renewed it.
func (n Name) presumed() Name {
	if n.awaited() {
		n.Expires = n.Asked.Add(nameLifetime)
	}
	return n
}

// certificate is what the keeper needs of one (UN-RFC 0019 section 5.1).
type certificate struct {
	Name
	holder, registrar string
}

// parseCertificate leaves it to the caller to know where the text came from.
func parseCertificate(text string) (c certificate, ok bool) {
	v, _ := canon.Parse([]byte(text))
	c.Name.Name, _ = v.Get("name").Str()
	c.Serial, _ = v.Get("serial").Int64()
	c.holder, _ = v.Get("key").Str()
	c.registrar, _ = v.Get("registrar").Str()
	expires, _ := v.Get("expires").Str()
	at, err := time.Parse(time.RFC3339, expires)
	c.Expires = at.UTC()
	return c, err == nil && v.Get("kind").Is("registered") && c.Name.Name != "" && len(c.Name.Name) <= 32
}

// heldBy is what a certificate means for a key. Another's ends those before it; one with the same serial may yet win.
func (c certificate) heldBy(key keys.Public) Name {
	if c.holder != key.String() {
		c.Serial, c.Expires = c.Serial-1, time.Time{}
	}
	return c.Name
}

// namesIn gives the registered names that a vault has a key's certificates for.
func namesIn(v *vault.Vault, key keys.Public) (names []Name) {
	naming := v.Naming()
	known := naming.Get("names")
	var all []Name
	for _, item := range slices.Concat(known.Get("certs").Items(), naming.Get("seen").Get(key.String()).Items()) {
		text, _ := item.Str()
		c, ok := parseCertificate(text)
		if !ok || !slices.ContainsFunc(known.Get("registrars").Items(), func(r canon.Value) bool { return r.Is(c.registrar) }) {
			continue
		}
		if all = append(all, c.heldBy(key)); c.holder == key.String() {
			names = append(names, c.Name)
		}
	}
	for _, item := range known.Get("revoked").Items() {
		if pair := item.Items(); len(pair) == 2 {
			name, _ := pair[0].Str()
			serial, _ := pair[1].Int64()
			all = append(all, Name{Name: name, Serial: serial})
		}
	}
	for _, item := range naming.Get("pending").Items() {
		if claim := item.Items(); len(claim) == 3 && claim[1].Is("renew") {
			name, _ := claim[0].Str()
			sent, _ := claim[2].Str()
			at, _ := time.Parse(time.RFC3339, sent)
			all = append(all, Name{Name: name, Serial: -1, Asked: at})
		}
	}
	return mergeNames(nil, slices.DeleteFunc(all, func(n Name) bool { return indexOf(names, n.Name) < 0 }))
}

func indexOf(names []Name, name string) int {
	return slices.IndexFunc(names, func(n Name) bool { return n.Name == name })
}

// mergeNames lets the higher serial count (UN-RFC 0019 section 5.3), and a revocation beat its
// certificate. A name that is not told of stays: a vault forgets certificates that it no longer reads.
func mergeNames(known, told []Name) []Name {
	for _, n := range told {
		i := indexOf(known, n.Name)
		if i < 0 {
			known = append(known, n)
			continue
		}
		if n.Serial > known[i].Serial || n.Serial == known[i].Serial && n.Expires.IsZero() {
			known[i].Serial, known[i].Expires = n.Serial, n.Expires
		}
		if n.Asked.After(known[i].Asked) {
			known[i].Asked = n.Asked
		}
	}
	slices.SortStableFunc(known, func(a, b Name) int { return b.Expires.Compare(a.Expires) })
	return known[:min(len(known), maxNames)]
}

// lookAtNames reads what registrars have published since the last look. The answer to a
// renewal comes when the stick has left, and another device may renew too.
func (k *Keeper) lookAtNames(c *onntp.Client, id *identity) error {
	if len(k.entryOf(id).Names) == 0 {
		return nil
	}
	if id.looks.registrars == nil {
		id.looks.registrars = map[string]int64{}
	}
	for _, group := range k.o.Registrars() {
		g, err := c.Group(group)
		if errors.Is(err, onntp.ErrNoGroup) || errors.Is(err, onntp.ErrRemoved) {
			continue
		}
		if g.Low = max(g.Low, id.looks.registrars[group]+1); err == nil && g.Low <= g.High {
			err = k.readRegistrar(c, id, group, g)
		}
		if err != nil {
			return err
		}
		id.looks.registrars[group] = g.High
	}
	return nil
}

func (k *Keeper) readRegistrar(c *onntp.Client, id *identity, group string, numbers onntp.Group) error {
	served, err := c.Manifests([]string{group})
	if err != nil {
		return err
	}
	registrar, err := keybound.Verified(served[group], group)
	if err != nil {
		return err
	}
	names := k.entryOf(id).Names
	return eachHeader(c, "Subject", numbers, func(number int64, subject string) error {
		name, isCertificate := strings.CutPrefix(subject, "name ")
		if !isCertificate || indexOf(names, name) < 0 {
			return nil
		}
		a, err := fetch(c, strconv.FormatInt(number, 10), group)
		if a == nil {
			return err
		}
		if cert, ok := certificateIn(a, registrar); ok && cert.Name.Name == name {
			return k.change(id, func(e *entry) { e.Names = mergeNames(e.Names, []Name{cert.heldBy(id.key)}) })
		}
		return nil
	})
}

// certificateIn takes the article's signature for the certificate's: both are a registrar key's (UN-RFC 0019 section 7.1).
func certificateIn(a *article.Article, registrar *manifest.Manifest) (certificate, bool) {
	c, ok := parseCertificate(a.Body)
	return c, ok && registrar.PublishesLists(a.Author)
}
