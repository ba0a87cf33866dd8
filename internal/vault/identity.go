package vault

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

// Identity is one of a vault's identities.
type Identity struct {
	Name string
	// Damaged is set if the entry has no usable seed. It then has no Key.
	Damaged bool
	Key     keys.Private
	// Default is set for the identity that holds the vault's state (UN-RFC 0044 section 7.3).
	Default bool
	// Local is set if its state stays out of the network (UN-RFC 0044 section 7.4).
	Local bool
}

// Identities lists them in the file's order.
func (v *Vault) Identities() []Identity {
	var all []Identity
	for name, entry := range v.get("identities").Members() {
		text, _ := entry.Get("seed").Str()
		seed, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
		id := Identity{Name: name, Damaged: err != nil || len(seed) != 32, Local: entry.Get("state").Is("local")}
		if !id.Damaged {
			id.Key = keys.FromSeed([32]byte(seed))
		}
		all = append(all, id)
	}
	if len(all) > 0 {
		named := slices.IndexFunc(all, func(id Identity) bool { return v.get("default_identity").Is(id.Name) })
		all[max(named, 0)].Default = true
	}
	return all
}

// daysToUse is on how many days an identity is opened before it is in use (UN-RFC 0029 section 4.1).
const daysToUse = 3

// CountDay notes that an identity which is not yet in use was opened today.
func (v *Vault) CountDay(id Identity, now time.Time) {
	days, _ := texts(v.get("identities", id.Name, "days_opened"))
	if today := now.UTC().Format(time.DateOnly); !v.InUse(id) && !slices.Contains(days, today) {
		v.set(textList(append(days, today)), "identities", id.Name, "days_opened")
	}
}

// InUse tells whether the vault shows that the identity is in use (UN-RFC 0029 section 4.1).
func (v *Vault) InUse(id Identity) bool {
	entry := v.get("identities", id.Name)
	if entry.Get("in_use").IsTrue() || entry.Get("days_opened").Len() >= daysToUse {
		return true
	}
	suffix := "@" + id.Key.Public().Fingerprint()
	for group, e := range v.get("groups").Members() {
		if strings.HasSuffix(group, suffix) && !manifest.IsKeyBound(group) && e.Get("owner").IsTrue() {
			return true
		}
	}
	// Contacts and posts do not say whose they are.
	return v.get("identities").Len() == 1 && v.get("contacts").Len()+v.get("mine").Len()+v.get("sent").Len() > 0
}

// MarkInUse ends the counting of days.
func (v *Vault) MarkInUse(id Identity) {
	v.set(canon.Bool(true), "identities", id.Name, "in_use")
	v.set(canon.Value{}, "identities", id.Name, "days_opened")
}

// RenewAt is the moment drawn for the identity's renewal, or the zero time.
func (v *Vault) RenewAt(id Identity) time.Time {
	return seconds(v.get("identities", id.Name, "renew_at"))
}

// SetRenewAt records the moment. The zero time removes it.
func (v *Vault) SetRenewAt(id Identity, at time.Time) {
	var value canon.Value
	if !at.IsZero() {
		value = canon.Int(at.Unix())
	}
	v.set(value, "identities", id.Name, "renew_at")
}

// seconds reads a Unix time, rounded up, and gives the zero time for anything else.
func seconds(v canon.Value) time.Time {
	const year9999 = 253_370_764_800
	if f, ok := v.Float64(); ok && 0 <= f && f < year9999 {
		return time.Unix(int64(math.Ceil(f)), 0).UTC()
	}
	return time.Time{}
}

// Manifest is the vault's copy of a group's manifest body, or the zero Value.
func (v *Vault) Manifest(group string) canon.Value {
	if body := v.get("groups", group, "manifest"); body.Kind() == canon.Map && body.Len() > 0 {
		return body
	}
	return canon.Value{}
}

// Record keeps the current manifest of one of the vault's own groups. The first
// client edits and renews from this copy, adding one to its serial.
func (v *Vault) Record(m *manifest.Manifest) {
	entry := v.get("groups", m.Group)
	if entry.Get("owner").IsTrue() && entry.Get("manifest").Equal(m.Fields) {
		return
	}
	entry = entry.With("type", canon.String(string(m.Type))).With("owner", canon.Bool(true))
	if !entry.Get("keys").Exists() {
		entry = entry.With("keys", canon.Object())
	}
	if entry.Get("manifest_id").Exists() {
		entry = entry.With("manifest_id", canon.String(m.ID.String()))
	}
	v.set(entry.With("manifest", m.Fields), "groups", m.Group)
}

// Chain is the ripening that the vault holds for a key, unverified, and nil if it has none.
func (v *Vault) Chain(key keys.Public) ripen.Chain {
	chain, _ := ripen.ParseSegments(v.get("ripening", key.String(), "segments"))
	return chain
}

// RecordChain notes the chain that nodes know. The vault keeps its own where that goes further.
func (v *Vault) RecordChain(key keys.Public, published ripen.Chain) {
	switch held := v.Chain(key); {
	case held.Extends(published):
	case held.End().T <= published.End().T:
		v.set(published.Value().Get("segments"), "ripening", key.String(), "segments")
	default:
		return // ripened apart on two devices: the published end is no point of this chain
	}
	v.set(canon.Int(int64(min(published.End().T, math.MaxInt64))), "ripening", key.String(), "published")
}
