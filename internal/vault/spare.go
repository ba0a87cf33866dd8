package vault

import (
	"encoding/hex"
	"slices"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Our own keys, which the first client carries along untouched.
const (
	// wantsInboxKey marks an identity whose inbox is to be made if the network has none.
	wantsInboxKey = "box_wants_inbox"
	// copiesKey holds the secret by which a box knows whose copies it keeps.
	copiesKey = "box_copies"
)

func empty() *Vault {
	return &Vault{doc: canon.Object().With("v", canon.Int(1)).With("identities", canon.Object()).With("groups", canon.Object()).With("nodes", canon.Array())}
}

// New is a vault with one identity, which has nothing in the network yet.
func New(name string, key keys.Private) *Vault {
	v, seed := empty(), key.Seed()
	v.set(canon.Object().With("seed", canon.String(hex.EncodeToString(seed[:]))).With("display", canon.String(name)).
		With(wantsInboxKey, canon.Bool(true)), "identities", name)
	v.set(canon.String(name), "default_identity")
	return v
}

// WantsInbox tells whether the identity is to get an inbox, should it have none.
func (v *Vault) WantsInbox(id Identity) bool {
	return v.get("identities", id.Name, wantsInboxKey).IsTrue()
}

// SettleInbox ends WantsInbox.
func (v *Vault) SettleInbox(id Identity) { v.set(canon.Value{}, "identities", id.Name, wantsInboxKey) }

// KeysOnly is the vault without all that the network can restore (UN-RFC 0044 section 8).
// Of such a vault it gives the same again.
func (v *Vault) KeysOnly() *Vault {
	spare := empty()
	for _, id := range v.Identities() {
		entry := v.get("identities", id.Name)
		if !id.Damaged {
			entry = entry.Without("renew_at").Without("days_opened")
			// The inbox may have expired by the time that the copy is needed.
			if v.Manifest(manifest.GroupID(manifest.InboxName, id.Key.Public())).Exists() {
				entry = entry.With(wantsInboxKey, canon.Bool(true))
			}
		}
		spare.set(entry, "identities", id.Name)
	}
	// The state names neither closed groups' secrets, nor the groups and the names that are one's own.
	for group, entry := range v.get("groups").Members() {
		if entry.Get("keys").Len() > 0 || entry.Get("owner").IsTrue() && !manifest.IsKeyBound(group) {
			spare.set(entry, "groups", group)
		}
	}
	for _, key := range []string{"default_identity", "nodes", "naming"} {
		if value := v.get(key); value.Exists() {
			spare.set(value, key)
		}
	}
	return spare
}

// HasKeysOf tells whether v has every seed and every group secret that other has.
func (v *Vault) HasKeysOf(other *Vault) bool {
	ours := v.Identities()
	for _, id := range other.Identities() {
		if !id.Damaged && !slices.ContainsFunc(ours, func(our Identity) bool { return !our.Damaged && our.Key.Public() == id.Key.Public() }) {
			return false
		}
	}
	for group, entry := range other.get("groups").Members() {
		for epoch, secret := range entry.Get("keys").Members() {
			if !v.get("groups", group, "keys", epoch).Equal(secret) {
				return false
			}
		}
	}
	return true
}

// CopiesSecret is empty unless some box has been asked to keep copies of the vault.
func (v *Vault) CopiesSecret() string {
	secret, _ := v.get(copiesKey).Str()
	return secret
}

// SetCopiesSecret records it.
func (v *Vault) SetCopiesSecret(secret string) { v.set(canon.String(secret), copiesKey) }

// SameLock tells whether two files have one salt and cost. A new passphrase brings a new salt.
func SameLock(file, other []byte) bool {
	return len(file) >= headerSize && len(other) >= headerSize && [headerSize]byte(file) == [headerSize]byte(other)
}

// Digest changes with the plaintext and with the key, and shows neither.
func (k Key) Digest(plaintext []byte) [32]byte {
	return keys.Hash("unseenet-box vault digest", k.secret[:], plaintext)
}
