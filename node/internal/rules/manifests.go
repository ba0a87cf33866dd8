package rules

import (
	"math"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

func (ad *admission) takeManifest() error {
	m, err := ad.judge.manifests.parse(ad.Article)
	if err != nil {
		return err
	}
	if m.Council != nil {
		return ad.takeCopy(m)
	}
	before, err := ad.predecessor()
	if err != nil {
		return err
	}
	if err := ad.checkSuccession(m, before == nil); err != nil {
		return err
	}
	// Also after one that has expired, or a short lifetime would lift the limit (UN-RFC 0044 section 7.1).
	if before != nil && m.Type == manifest.State && m.Date.Sub(before.Date) < manifest.StateInterval {
		return article.Refuse(article.TooSoon, "a state is taken at most once an hour")
	}
	if err := ad.checkContent(m); err != nil {
		return err
	}
	if err := ad.checkTransfer(m); err != nil {
		return err
	}
	wins := m.Beats(before)
	if before != nil && ad.group == nil {
		wins = m.Serial > before.Serial // only that revives a group (UN-RFC 0029 section 5)
	}
	// A manifest that loses is taken all the same, as the network does. Of a
	// state, one copy is kept (UN-RFC 0044 section 3).
	switch {
	case !wins && m.Type == manifest.State:
		return ad.tx.Remember(ad.ID, ad.now)
	case !wins:
		return ad.add()
	}
	record := ad.record()
	record.Current = groupSettings(m)
	if _, err := ad.tx.Add(record); err != nil {
		return err
	}
	ad.judge.missing.found(ad.Group)
	if len(m.FormerOwners) > 0 {
		ad.settle(ownerTopic(ad.Group, m.Owner))
	}
	if before != nil && m.Type == manifest.State {
		return ad.tx.Delete(before.ID)
	}
	return refreshKept(ad.tx, m)
}

func groupSettings(m *manifest.Manifest) *store.Settings {
	s := &store.Settings{
		Title: m.Title, Retention: m.Retention, Expires: m.Expires, Local: m.Local, KeyBound: manifest.IsKeyBound(m.Group),
	}
	// On the network the default only limits what is let in; it then stays for the node's own retention.
	if !m.Fields.Get("retention_days").Exists() {
		s.Retention = math.MaxInt64
	}
	return withGroupLifetime(s, m)
}

// predecessor is the current manifest, or the one with which the group expired, or nil.
func (ad *admission) predecessor() (*manifest.Manifest, error) {
	if ad.group != nil {
		return ad.group.Manifest, nil
	}
	stored, err := ad.tx.Lapsed(ad.Group)
	if err != nil {
		return nil, store.UnlessNotFound(err)
	}
	lapsed, err := parseCarried(stored.Raw)
	if err != nil {
		return nil, err
	}
	return lapsed.Manifest, nil
}

func (ad *admission) checkSuccession(m *manifest.Manifest, isNew bool) error {
	current := ad.group
	switch {
	case m.Local && ad.from.Peer:
		return errLocal()
	case current != nil && (m.Type != current.Type || m.Founder() != current.Founder() || m.Local != current.Local):
		return forbid("a manifest may not change a group's type, owner or locality")
	case isNew && !ad.takesNewGroup(m):
		return notCarried("this node does not accept this new group")
	case m.Expired(ad.now):
		return notCarried("the key-bound group has expired; renew it")
	case m.View == manifest.PagesView && ad.settings.Sites != settings.Accept: // UN-RFC 0035 section 6.2
		return notCarried("this node carries no sites")
	}
	return nil
}

// checkTransfer applies UN-RFC 0015 sections 7 and 10. What a former owner got
// into the network is taken from peers, and loses.
func (ad *admission) checkTransfer(m *manifest.Manifest) error {
	current := ad.group
	switch {
	case current == nil:
		return nil
	case !ad.from.Peer && len(m.FormerOwners) < len(current.FormerOwners):
		return forbid("the group has changed hands; only its owner's manifest, with the whole chain, counts")
	}
	if key, twice := m.GaveTwice(current.Manifest); twice {
		ad.judge.log.Warn("an owner has given a group away twice; the longer chain holds, and else the higher serial",
			"group", ad.Group, "key", key.String())
	}
	return nil
}

// takesNewGroup applies UN-RFC 0004 section 3.3. It spares the groups that every
// key may have and that hold no articles (UN-RFC 0022 section 10), the network's
// own (UN-RFC 0055 section 4), and a carried group's emoji (UN-RFC 0056 section 5).
func (ad *admission) takesNewGroup(m *manifest.Manifest) bool {
	everyKeys := []string{manifest.ProfileName, manifest.AvatarName, manifest.RipeName, manifest.StateName}
	return slices.Contains(everyKeys, m.Name) || ad.settings.NewGroups == settings.Accept ||
		ad.judge.Mandatory(ad.Group) || ad.isEmojiOfCarried() ||
		ad.settings.NewGroups == settings.Trusted && slices.ContainsFunc(ad.settings.TrustedOwners, func(trusted keys.Public) bool {
			// Any owner will do, or it would matter whose manifest came first.
			return slices.Contains(m.Owners(), trusted) || m.Council.Has(trusted)
		})
}

func (ad *admission) checkContent(m *manifest.Manifest) error {
	if err := inTurn(m.CheckForms, func() error { return ad.checkEmojiGroup(m) }, m.CheckProfile); err != nil {
		return err
	}
	// A refused file stays out as a picture too (UN-RFC 0022 section 10).
	if picture, _ := m.Picture(); picture != nil && hasFact(ad.tx, refusedSubject, blob.ID(picture)) {
		return forbid("this node refuses that picture")
	}
	return ad.checkChain(m)
}
