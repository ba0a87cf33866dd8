package naming

import (
	"context"
	"fmt"
	"slices"
	"time"

	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/mail"
	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/names"
	"unseenet-box/internal/vault"
)

const maxReason = 200

// lookUp reads the registrar's group on the box's own node, which carries it anyway.
func (n *Names) lookUp(ctx context.Context, identities []vault.Identity) (r registrar, p published, err error) {
	groups, err := RegistrarsCall.Ask(ctx, n.desk, struct{}{})
	if err != nil || len(groups) == 0 {
		return nil, p, err
	}
	c, err := n.desk.Client(ctx)
	if err != nil {
		return nil, p, err
	}
	defer c.Close()
	record := n.desk.Vault().Naming()
	if r, err = findRegistrar(c, groups, record); err != nil {
		return nil, p, err
	}
	var holders []keys.Public
	var known []string
	for _, id := range identities {
		holders = append(holders, id.Key.Public())
		for _, h := range record.Held(id.Key.Public()) {
			known = append(known, h.Name)
		}
	}
	p, err = r.read(c, holders, known)
	return r, p, err
}

// learn puts what the group and the private answers say on the stick. A vault without names is left as it is.
func (n *Names) learn(ctx context.Context, id vault.Identity, r registrar, p published) error {
	key, record := id.Key.Public(), n.desk.Vault().Naming()
	before := record.Held(key)
	if len(r) > 0 {
		record = record.WithRegistrar(r.keys(), r[0].Fields.Get("claims"))
	} else if len(before) == 0 {
		return nil
	}
	letters, _ := mail.Received(ctx, n.desk, id) // the private posts' own hook tells of trouble; a missed answer costs one more request
	letters = slices.DeleteFunc(letters, func(l mail.Letter) bool { return l.Sender == nil || !record.Trusts(*l.Sender) })
	certificates := slices.Clone(p.certificates)
	for _, l := range letters {
		if c, err := names.ParseCertificate(l.Inner.Body); err == nil {
			certificates = append(certificates, c)
		}
	}
	record = withAnswers(withCertificates(record, key, certificates, p.revoked), key, letters)
	held := record.Held(key)
	if len(held) == 0 && len(before) == 0 {
		return nil
	}
	// Only hooks change the record, and they run one at a time.
	if err := n.desk.Note(func(v *vault.Vault) error { v.SetNaming(record); return nil }); err != nil {
		return err
	}
	for _, h := range held {
		n.tellOfChange(id, h, before)
	}
	for _, was := range before {
		if !was.Ended && !slices.ContainsFunc(held, func(h names.Holding) bool { return h.Name == was.Name }) {
			n.desk.Tell(id.Name, fmt.Sprintf("The key that certified @%s is not one of the registrar's now, so the box cannot renew it. Check the name with the Unseenet program on a computer.", was.Name))
		}
	}
	n.sight(ctx, key, held, p)
	return nil
}

func withCertificates(record names.Record, key keys.Public, certificates []names.Certificate, revoked []names.Revocation) names.Record {
	for _, c := range certificates {
		if c.Key == key {
			record = record.WithCertificate(c, key)
		}
	}
	for _, h := range record.Held(key) {
		for _, c := range certificates {
			if c.Name == h.Name && c.Key != key {
				record = record.WithCertificate(c, key)
			}
		}
		if entry := (names.Revocation{Name: h.Name, Serial: h.Serial}); slices.Contains(revoked, entry) {
			record = record.WithRevocation(entry)
		}
	}
	return record
}

// withAnswers takes the refusals that came after a name's last renewal was sent.
func withAnswers(record names.Record, key keys.Public, letters []mail.Letter) names.Record {
	for _, h := range record.Held(key) {
		for _, l := range letters {
			if !names.Outstanding(h.Asked, h.Expires) || !l.Date.After(h.Asked) {
				continue
			}
			if name, refused := names.RefusedIn(l.Inner.Get("Subject")); refused && name == h.Name {
				record = record.WithRefusal(name, l.Date, markdown.Line(l.Inner.Body, maxReason))
			} else if names.IsLate(l.Inner.Get("Subject")) && l.Date.Sub(h.Asked) < names.AnswerWithin {
				record = record.WithoutRequest(h.Name)
			}
		}
	}
	return record
}

func (n *Names) tellOfChange(id vault.Identity, h names.Holding, before []names.Holding) {
	var was names.Holding
	if i := slices.IndexFunc(before, func(b names.Holding) bool { return b.Name == h.Name }); i >= 0 {
		was = before[i]
	}
	switch {
	case h.Ended && !was.Ended:
		n.desk.Tell(id.Name, fmt.Sprintf("The name @%s is no longer yours.", h.Name))
	case h.Refused.After(was.Refused):
		n.desk.Tell(id.Name, fmt.Sprintf("The registrar refused to renew @%s: “%s”", h.Name, h.Reason))
	case h.Expires.After(was.Expires) && h.Expires.After(n.desk.Now()):
		n.desk.Tell(id.Name, fmt.Sprintf("The name @%s is yours until %s.", h.Name, web.Date(h.Expires)))
	}
}

// tellOfLapses does so for a year, since nobody may have been at the page when a lapse was first seen.
func (n *Names) tellOfLapses(id vault.Identity) {
	for _, s := range n.Of(id) {
		if s.Stage == Lapsed && n.desk.Now().Before(s.Until().Add(names.Lifetime)) {
			n.desk.Tell(id.Name, fmt.Sprintf("The name @%s has lapsed. If it is still free, the Unseenet program on a computer can register it anew.", s.Name))
		}
	}
}

func (n *Names) sight(ctx context.Context, key keys.Public, held []names.Holding, p published) {
	status, _ := keeper.StatusCall.Ask(ctx, n.desk, key) // nil unless it is kept
	for _, h := range held {
		seen := sighting{kept: keptExpiry(status, h)}
		if slices.ContainsFunc(p.certificates, func(c names.Certificate) bool { return c.Name == h.Name && c.Expires.Equal(h.Expires) }) {
			seen.listed = h.Expires
		}
		n.mu.Lock()
		n.seen[holding{key, h.Name}] = seen
		n.mu.Unlock()
	}
}

// keptExpiry leaves out what the keeper only presumes.
func keptExpiry(status *keeper.Status, h names.Holding) time.Time {
	if status != nil {
		for _, kept := range status.Names {
			if kept.Name == h.Name && (!kept.Awaited || names.Outstanding(h.Asked, kept.Expires)) {
				return kept.Expires
			}
		}
	}
	return time.Time{}
}
