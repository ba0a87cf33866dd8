package vault

import (
	"cmp"
	"strings"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/state"
)

// Preferences are the state's settings (UN-RFC 0044 section 4.2), with the defaults of the first client.
type Preferences struct {
	// Signature is one identity's, and may hold {name}, {key} and {fp}.
	Signature                        string
	Markdown                         bool
	SendNotices, TakeNotices         bool
	Pictures, HideBots, ShowsBlocked bool
	// PrivateMinRipe is the level that a stranger needs to write privately, or -1 for none.
	PrivateMinRipe int64
	FeedRules      string
}

const (
	defaultSignature = "{name}  ·  {key}"
	// The first client's name for the setting, and the text's.
	firstNotices, notices = "mention_notices", "notices"
	feedRules             = "feed_rules"
)

// extraSetting is one that the first client has no place for.
func (v *Vault) extraSetting(name string) canon.Value {
	if edited := v.get(unpublishedKey, v.stateGroup(), "settings", name); edited.Exists() {
		return edited
	}
	return v.get(extrasKey, v.stateGroup(), "settings", name)
}

func (v *Vault) setExtraSetting(name string, value canon.Value, now time.Time) error {
	group := v.stateGroup()
	if group == "" {
		return errNoKeeper
	}
	v.set(value, unpublishedKey, group, "settings", name)
	v.set(canon.String(state.Time(now)), unpublishedKey, group, "at")
	return nil
}

// Preferences gives the vault's, with the identity's signature.
func (v *Vault) Preferences(id Identity) Preferences {
	on := func(choices ...canon.Value) bool {
		for _, choice := range choices {
			if choice.Kind() == canon.Boolean {
				return choice.IsTrue()
			}
		}
		return true
	}
	p := Preferences{
		Signature: defaultSignature, Markdown: !v.get(plainTextKey).IsTrue(), PrivateMinRipe: -1,
		SendNotices: on(v.extraSetting(notices).Get("send"), v.get(firstNotices, "send")),
		TakeNotices: on(v.extraSetting(notices).Get("take"), v.get(firstNotices, "receive")),
		Pictures:    on(v.get("show_pictures")), HideBots: v.get("hide_bots").IsTrue(), ShowsBlocked: v.get("show_blocked").IsTrue(),
	}
	if signature := v.get(settingPath(id, "signature")...); signature.Exists() {
		p.Signature, _ = signature.Str()
	}
	if level, ok := v.get("private_min_ripe").Int64(); ok {
		p.PrivateMinRipe = level
	}
	p.FeedRules, _ = v.extraSetting(feedRules).Str()
	return p
}

// SetPreferences writes only those that differ, so that no default overwrites another device's choice.
func (v *Vault) SetPreferences(id Identity, p Preferences, now time.Time) error {
	was := v.Preferences(id)
	level := canon.Nil()
	if p.PrivateMinRipe >= 0 {
		level = canon.Int(p.PrivateMinRipe)
	}
	for _, s := range []struct {
		changed bool
		value   canon.Value
		path    []string
	}{
		{p.Signature != was.Signature, canon.String(p.Signature), settingPath(id, "signature")},
		{p.Markdown != was.Markdown, canon.Bool(!p.Markdown), []string{plainTextKey}},
		{p.SendNotices != was.SendNotices, canon.Bool(p.SendNotices), []string{firstNotices, "send"}},
		{p.TakeNotices != was.TakeNotices, canon.Bool(p.TakeNotices), []string{firstNotices, "receive"}},
		{p.Pictures != was.Pictures, canon.Bool(p.Pictures), []string{"show_pictures"}},
		{p.HideBots != was.HideBots, canon.Bool(p.HideBots), []string{"hide_bots"}},
		{p.ShowsBlocked != was.ShowsBlocked, canon.Bool(p.ShowsBlocked), []string{"show_blocked"}},
		{p.PrivateMinRipe != was.PrivateMinRipe, level, []string{"private_min_ripe"}},
	} {
		if s.changed {
			v.set(s.value, s.path...)
		}
	}
	var err error
	// The text's form is changed only where some device uses it, since the first client answers it with a write.
	if held := v.extraSetting(notices); held.Exists() && (p.SendNotices != was.SendNotices || p.TakeNotices != was.TakeNotices) {
		err = v.setExtraSetting(notices, held.With("send", canon.Bool(p.SendNotices)).With("take", canon.Bool(p.TakeNotices)), now)
	}
	if p.FeedRules != was.FeedRules {
		err = v.setExtraSetting(feedRules, canon.String(p.FeedRules), now)
	}
	return err
}

// Clients are the settings that each kind of program keeps for itself, by its name.
func (v *Vault) Clients() canon.Value { return v.get("clients") }

// Sender gives the name that an identity writes under, and its signature filled in.
func (v *Vault) Sender(id Identity) (from, signature string) {
	from, _ = v.get("identities", id.Name, "display").Str()
	from, key := cmp.Or(from, id.Name), id.Key.Public()
	return from, strings.NewReplacer("{name}", from, "{key}", key.String(), "{fp}", key.Fingerprint()[:4]).Replace(v.Preferences(id).Signature)
}

// SetLocal keeps an identity's state out of the network, or lets it go there (UN-RFC 0044 section 7.4).
func (v *Vault) SetLocal(id Identity, local bool) {
	where := "network"
	if local {
		where = "local"
	}
	v.set(canon.String(where), "identities", id.Name, "state")
}

// stateRemovedKey is in an identity's entry.
const stateRemovedKey = "box_state_removed"

// ForgetStateGroup notes that state@ is removed for good. The first client would else try to renew it, and give up on all the rest.
func (v *Vault) ForgetStateGroup(id Identity) {
	if group := state.Group(id.Key.Public()); v.get("groups", group).Exists() {
		v.set(canon.Value{}, "groups", group)
	}
	v.set(canon.Bool(true), "identities", id.Name, stateRemovedKey)
}

// StateRemoved tells of ForgetStateGroup.
func (v *Vault) StateRemoved(id Identity) bool {
	return v.get("identities", id.Name, stateRemovedKey).IsTrue()
}
