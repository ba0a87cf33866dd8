package desk

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/vault"
)

// What two identities publish in one sitting shows that they share a stick (UN-RFC 0029 section 11).

// noteSigner is called before the postage, since what waits behind that comes just as close.
func (d *Desk) noteSigner(key keys.Private) {
	for _, id := range d.Identities() {
		if id.Key.Public() == key.Public() {
			d.mu.Lock()
			d.signers = appendNew(d.signers, id.Name)
			d.mu.Unlock()
		}
	}
}

// NoteSender counts a private post as its sender's publishing. A one-time key signs it, but its receiver
// learns who wrote when, and a reply or a name's new certificate shows that to everybody.
func (d *Desk) NoteSender(id vault.Identity) { d.noteSigner(id.Key) }

func except(names []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
}

func series(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, fmt.Sprintf("“%.64s”", name))
	}
	return english.WordSeries(quoted, "and")
}

// LinkWarning is for a form that publishes as the identity. It is empty unless another has published since unlocking.
func (d *Desk) LinkWarning(id vault.Identity) string {
	d.mu.Lock()
	others := except(appendNew(d.posted, d.signers...), id.Name)
	d.mu.Unlock()
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("%s published since this stick was unlocked. If %s does too, somebody who watches the network could guess that they are one person's. "+
		"To avoid that, come back on another day.", series(others), series([]string{id.Name}))
}

// holdsState tells whether the default identity's state must wait for another docking, and says so on the overview.
// Nobody presses a button for that write, so there is no place for a warning.
func (d *Desk) holdsState(id vault.Identity, last bool) bool {
	chosen, _ := d.Chosen()
	d.mu.Lock()
	defer d.mu.Unlock()
	others := d.signers
	if !slices.Contains(d.posted, id.Name) { // or else the docking has linked them, and has said so
		others = appendNew(others, d.posted...)
	}
	if others = except(others, id.Name); len(others) == 0 {
		return !last && chosen.Name != id.Name // that one may be about to write
	}
	d.tell("", fmt.Sprintf("Your changes stay on the stick until it is next synced. They go out as %s, and doing that now would link it to %s.", series([]string{id.Name}), series(others)))
	return true
}
