package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// offerLasts is short, since an offer cannot be withdrawn (UN-RFC 0015 section 5).
const offerLasts = 7 * manifest.Day

// OfferWarning must be shown before Offer is called (UN-RFC 0015 section 9).
const OfferWarning = "An offer cannot be taken back. The other key has 7 days to accept it, and from then on it alone can change the group, remove its gateways or hand it on."

// Offer is an owner's open offer of a group.
type Offer struct {
	To      keys.Public `json:"to"`
	Expires time.Time   `json:"expires"`
}

func openOffer(body canon.Value, now time.Time) *Offer {
	to, _ := body.Get("offer").Get("to").Str()
	until, _ := body.Get("offer").Get("expires").Str()
	key, err := keys.ParsePublic(to)
	if expires, ok := manifest.ParseExpires(until); ok && err == nil && !now.After(expires) {
		return &Offer{key, expires}
	}
	return nil
}

// withOfferSigned gives an open offer the serial of the manifest that holds it (UN-RFC 0015 section 4), and drops any other.
func withOfferSigned(body canon.Value, owner keys.Private, now time.Time) canon.Value {
	if openOffer(body, now) == nil || !body.Get("offer").Get("from").Is(owner.Public().String()) {
		return body.Without("offer")
	}
	offer := body.Get("offer").Without("sig").With("serial", body.Get("serial"))
	return body.With("offer", offer.With("sig", canon.String(owner.Sign(manifest.ForOffer, offer.Canonical()).String())))
}

// Offer lets another key take a group over. Its gateways stay as they are.
func (d *Desk) Offer(ctx context.Context, group string, to keys.Public, key *home.Signer) error {
	return d.change(ctx, group, key, edit(func(m *manifest.Manifest, _ keys.Private) (canon.Value, error) {
		switch open := openOffer(m.Fields, d.o.Now()); {
		case to == m.Owner || slices.Contains(m.Owners()[1:], to):
			return canon.Value{}, fmt.Errorf("%s has %s, or was given it before; name another key", to.Fingerprint(), group)
		case len(m.FormerOwners) >= manifest.MaxLinks:
			return canon.Value{}, fmt.Errorf("%s has changed hands %d times, and cannot again", group, manifest.MaxLinks)
		case open != nil && open.To == to:
			return m.Fields, nil
		case open != nil: // two acceptances would leave the group disputed (UN-RFC 0015 section 10)
			return canon.Value{}, fmt.Errorf("%s can accept %s until %s; wait until then", open.To.Fingerprint(), group, manifest.FormatExpires(open.Expires))
		}
		return m.Fields.With("offer", canon.Object().With("group", canon.String(group)).
			With("from", canon.String(m.Owner.String())).With("to", canon.String(to.String())).
			With("expires", dateText(d.o.Now().Add(offerLasts)))), nil
	}).owners)
}

// Accept takes over a group that is offered to a key. If this gateway serves it, requests then come here.
func (d *Desk) Accept(ctx context.Context, group string, key *home.Signer) error {
	return d.change(ctx, group, key, func(m *manifest.Manifest, key keys.Private) (canon.Value, error) {
		if m.OwnedBy(key.Public()) {
			return m.Fields, nil
		} else if open := openOffer(m.Fields, d.o.Now()); open == nil || open.To != key.Public() {
			return canon.Value{}, errors.New("the group has no open offer to " + key.Public().String() + "; ask its owner for one")
		}
		link := m.Fields.Get("offer").With("accepted", dateText(d.o.Now()))
		link = link.With("accept_sig", canon.String(key.Sign(manifest.ForAcceptance, link.Canonical()).String()))
		chain := slices.Clone(m.Fields.Get("chain").Items()[:len(m.FormerOwners)])
		body := m.Fields.Without("offer").With("owner", canon.String(key.Public().String())).With("chain", canon.Array(append(chain, link)...))
		if g, ok := d.group(group); ok && d.serves(m) {
			body = d.settingsOf(g).over(body, nil)
		}
		return body, nil
	})
}

// dateText is as coarse as an article's Date, so that it tells no more of the gateway's clock.
func dateText(t time.Time) canon.Value {
	return canon.String(manifest.FormatExpires(article.Rounded(t)))
}
