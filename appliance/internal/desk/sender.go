package desk

import "unseenet-box/internal/vault"

// NoteSender counts a private post as its sender's publishing. A one-time key signs it, but its receiver
// learns who wrote when, and a reply or a name's new certificate shows that to everybody.
func (d *Desk) NoteSender(id vault.Identity) { d.noteSigner(id.Key) }
