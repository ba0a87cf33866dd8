package dock

import (
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

// An inbox begins with the terms that the first client gives it, so that it does not stand out.
const (
	inboxPostage = 20
	inboxDays    = 30
)

// beginInbox makes the inbox of an identity that wants one (UN-RFC 0009 section 2.2). If the node
// would take nothing from its key yet, it gives the level to wait for instead.
func (v *visit) beginInbox() (awaits *ripen.Level) {
	inbox, ripe := v.group(manifest.InboxName), v.group(manifest.RipeName)
	if !v.vault.WantsInbox(v.id) || inbox.exists() || inbox.outcome != "" {
		return nil
	}
	if max(keybound.ChainIn(ripe.newest()).Level(), keybound.ChainIn(ripe.edit).Level()) < v.node.minRipe {
		return new(v.node.minRipe)
	}
	inbox.edit = keybound.FirstBody(v.id.Key.Public(), manifest.InboxName, manifest.Inbox).
		With("min_pow", canon.Int(inboxPostage)).With("retention_days", canon.Int(inboxDays)).With("sealedbox2", canon.Bool(true))
	return nil
}

// settleInbox leaves an inbox to its manifest in the vault from now on.
func (v *visit) settleInbox() {
	if inbox := v.group(manifest.InboxName); v.vault.WantsInbox(v.id) && (v.vault.Manifest(inbox.id).Exists() || inbox.outcome == Removed) {
		v.vault.SettleInbox(v.id)
	}
}
