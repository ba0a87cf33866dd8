package vault

import (
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/names"
	"unseenet-box/internal/ripen"
)

// Naming is what the vault knows of names (UN-RFC 0019).
func (v *Vault) Naming() names.Record { return names.Record{Value: v.get("naming")} }

// SetNaming takes a changed copy of Naming.
func (v *Vault) SetNaming(r names.Record) { v.set(r.Value, "naming") }

// OfferChain takes a verified chain that was ripened elsewhere, if that goes further
// than the vault's and has all that the vault knows to be published.
func (v *Vault) OfferChain(key keys.Public, offered ripen.Chain) {
	held := v.Chain(key)
	published, _ := v.get("ripening", key.String(), "published").Int64()
	if offered.End().T <= held.End().T || !offered.Extends(held.UpTo(uint64(max(published, 0)))) {
		return
	}
	v.set(offered.Value().Get("segments"), "ripening", key.String(), "segments")
	v.set(canon.Int(published), "ripening", key.String(), "published")
}
