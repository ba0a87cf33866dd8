package manifest

import (
	"errors"
	"fmt"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

// MaxLinks is how often a group can change hands (UN-RFC 0015 section 4).
const MaxLinks = 64

// The purposes of a link's two signatures (UN-RFC 0015 section 8).
const (
	ForOffer      keys.Purpose = "UNSEENET-TRANSFER-OFFER-1"
	ForAcceptance keys.Purpose = "UNSEENET-TRANSFER-ACCEPT-1"
)

// link is one transfer, with its signatures not yet checked.
type link struct {
	from, to              keys.Public
	offerSig, acceptedSig keys.Signature
	fields                canon.Value
}

// readOwnership applies UN-RFC 0015 section 3. A manifest that is trusted had its links checked before.
func (m *Manifest) readOwnership(author keys.Public, fingerprint string, trusted bool) error {
	if m.Owner != author {
		return errNotOwner("")
	}
	links, err := m.readLinks(fingerprint)
	if len(links) == 0 && author.Fingerprint() == fingerprint {
		return nil // to the network, anything else that a founder writes there is one more unknown field
	}
	if err == nil && !trusted {
		err = verify(links)
	}
	switch {
	case err != nil:
		return errNotOwner(": " + err.Error())
	case len(links) == 0 || links[len(links)-1].to != author:
		return errNotOwner("")
	}
	for _, l := range links {
		m.FormerOwners = append(m.FormerOwners, l.from)
	}
	return nil
}

func errNotOwner(cause string) error {
	return article.Refuse(article.Permission, "a manifest must be signed by the group's owner"+cause)
}

// readLinks applies all of UN-RFC 0015 section 4 that costs no signature.
func (m *Manifest) readLinks(fingerprint string) (links []link, err error) {
	chain := m.Fields.Get("chain")
	switch {
	case chain.Len() == 0:
		return nil, nil
	case m.Type == Inbox || IsKeyBound(m.Group):
		return nil, errors.New("inboxes and key-bound groups are never transferred")
	case chain.Kind() != canon.List || chain.Len() > MaxLinks:
		return nil, fmt.Errorf("chain lists at most %d links", MaxLinks)
	}
	for i, v := range chain.Items() {
		l, err := readLink(v, m.Group)
		switch {
		case err != nil:
		case i == 0 && l.from.Fingerprint() != fingerprint, i > 0 && l.from != links[i-1].to:
			err = errors.New("is not from the owner of its time")
		case l.to == l.from || slices.ContainsFunc(links, func(earlier link) bool { return earlier.to == l.to }):
			err = errors.New("is to a key that has the group, or was given it before")
		}
		if err != nil {
			return nil, fmt.Errorf("link %d %w", i+1, err)
		}
		links = append(links, l)
	}
	return links, nil
}

func readLink(v canon.Value, group string) (link, error) {
	signatureIn := func(field string) (keys.Signature, bool) {
		text, _ := v.Get(field).Str()
		sig, err := keys.ParseSignature(text)
		return sig, err == nil
	}
	from, fromOK := keyIn(v.Get("from"))
	to, toOK := keyIn(v.Get("to"))
	expires, expiresOK := dateIn(v.Get("expires"))
	accepted, acceptedOK := dateIn(v.Get("accepted"))
	offerSig, offerSigOK := signatureIn("sig")
	acceptedSig, acceptedSigOK := signatureIn("accept_sig")
	switch {
	case !fromOK || !toOK || !expiresOK || !acceptedOK || !offerSigOK || !acceptedSigOK || v.Get("serial").Kind() != canon.Integer:
		return link{}, errors.New("needs from, to, serial, expires, sig, accepted and accept_sig")
	case !v.Get("group").Is(group):
		return link{}, errors.New("is for another group")
	case accepted.After(expires):
		return link{}, errors.New("was accepted after its offer expired")
	}
	return link{from, to, offerSig, acceptedSig, v}, nil
}

func verify(links []link) error {
	for i, l := range links {
		acceptance := l.fields.Without("accept_sig")
		offer := acceptance.Without("accepted").Without("sig")
		if !l.from.Verify(ForOffer, offer.Canonical(), l.offerSig) || !l.to.Verify(ForAcceptance, acceptance.Canonical(), l.acceptedSig) {
			return fmt.Errorf("link %d has a bad signature", i+1)
		}
	}
	return nil
}

// Founder is the key that the Group ID names, and zero for a council's group.
func (m *Manifest) Founder() keys.Public {
	if len(m.FormerOwners) > 0 {
		return m.FormerOwners[0]
	}
	return m.Owner
}

// Owners lists every key that has owned the group, from its founder to Owner. A council's has none.
func (m *Manifest) Owners() []keys.Public {
	if m.Council != nil {
		return nil
	}
	return append(slices.Clone(m.FormerOwners), m.Owner)
}

// GaveTwice finds the key that, by two manifests of one group, gave it to two others (UN-RFC 0015 section 10).
func (m *Manifest) GaveTwice(other *Manifest) (keys.Public, bool) {
	ours, theirs := m.Owners(), other.Owners()
	for i := 1; i < min(len(ours), len(theirs)); i++ {
		if ours[i] != theirs[i] {
			return ours[i-1], true
		}
	}
	return keys.Public{}, false
}
