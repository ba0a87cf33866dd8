package keeper

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/names"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

const nameWindow, nameGrace, answerWithin = names.Window, names.Grace, names.AnswerWithin

// Name is a registered name. Domain names and sub-names are renewed without their holder.
type Name struct {
	Name   string `json:"name"`
	Serial int64  `json:"serial"`
	// Expires is zero for one that was given up.
	Expires time.Time `json:"expires,omitzero"`
	// Asked is when a renewal was last sent, and Refused when one was last refused.
	Asked   time.Time `json:"asked,omitzero"`
	Refused time.Time `json:"refused,omitzero"`
}

// awaited tells whether a renewal was sent, and no answer has been seen.
func (n Name) awaited() bool {
	return names.Outstanding(n.Asked, n.Expires) && !n.Refused.After(n.Asked)
}

// presumed is the name as the registrar will have renewed it.
func (n Name) presumed() Name {
	if n.awaited() {
		n.Expires = n.Asked.Add(names.Lifetime)
	}
	return n
}

// heldBy is what a certificate means for a key. Another's ends those before it; one with the same serial may yet win.
func heldBy(c names.Certificate, key keys.Public) Name {
	if c.Key != key {
		return Name{Name: c.Name, Serial: c.Serial - 1}
	}
	return Name{Name: c.Name, Serial: c.Serial, Expires: c.Expires}
}

// namesIn gives the registered names that a vault has a key's certificates for.
func namesIn(v *vault.Vault, key keys.Public) (all []Name) {
	for _, h := range v.Naming().Held(key) {
		n := Name{h.Name, h.Serial, h.Expires, h.Asked, h.Refused}
		if h.Ended {
			n.Expires = time.Time{}
		}
		all = append(all, n)
	}
	return all
}

func indexOf(all []Name, name string) int {
	return slices.IndexFunc(all, func(n Name) bool { return n.Name == name })
}

// outdates lets the higher serial count (UN-RFC 0019 section 5.3), and a revocation beat its certificate.
// Serials order only certificates that were valid at one time: a registrar counts from 1 for a name that it has forgotten.
func (n Name) outdates(known Name) bool {
	if !n.Expires.IsZero() && !known.Expires.IsZero() && n.Expires.Sub(known.Expires).Abs() >= names.Lifetime {
		return n.Expires.After(known.Expires)
	}
	return n.Serial > known.Serial || n.Serial == known.Serial && n.Expires.IsZero()
}

// mergeNames keeps a name that is not told of: a vault forgets certificates that it no longer reads.
func mergeNames(known, told []Name) []Name {
	for _, n := range told {
		i := indexOf(known, n.Name)
		if i < 0 {
			known = append(known, n)
			continue
		}
		if n.outdates(known[i]) {
			known[i].Serial, known[i].Expires = n.Serial, n.Expires
		}
		if n.Asked.After(known[i].Asked) {
			known[i].Asked = n.Asked
		}
		if n.Refused.After(known[i].Refused) {
			known[i].Refused = n.Refused
		}
	}
	slices.SortStableFunc(known, func(a, b Name) int { return b.Expires.Compare(a.Expires) })
	return known[:min(len(known), names.MaxHeld)]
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
	known, trusted := k.entryOf(id).Names, names.RegistrarKeys(registrar)
	return eachHeader(c, "Subject", numbers, func(number int64, subject string) error {
		name, isCertificate := names.InSubject(subject)
		if !isCertificate || indexOf(known, name) < 0 {
			return nil
		}
		a, err := fetch(c, strconv.FormatInt(number, 10), group)
		if a == nil {
			return err
		}
		if cert, err := names.ParseCertificate(a.Body); err == nil && cert.Name == name && slices.Contains(trusted, cert.Registrar) {
			return k.change(id, func(e *entry) { e.Names = mergeNames(e.Names, []Name{heldBy(cert, id.key)}) })
		}
		return nil
	})
}
