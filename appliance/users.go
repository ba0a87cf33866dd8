package appliance

import (
	"errors"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/tor"
)

// separateUsers has the children run under users of their own, if init has started this process for that.
func (b *Box) separateUsers() {
	var err error
	b.users, err = confine.Enter()
	if b.users != (confine.Children{}) {
		err = errors.Join(err, confine.CheckMount(b.Data), confine.CheckMount(tor.Places()[0]))
	}
	if err != nil {
		b.Log.Error("the box's processes are less well kept apart than they should be", "error", err)
	}
}

// shareFolder is for each life, since a reset or a restore leaves all to run. It only
// logs a failure: the page of a box with a full card must still come up.
func (b *Box) shareFolder() {
	if b.users.Node == (confine.User{}) {
		return
	}
	dir := b.folder()
	if err := errors.Join(dir.ShareWith(b.users.Node, control.Folder(dir.Runtime())), b.chains().MakeLocks(b.users.Node.Own)); err != nil {
		b.Log.Error("the node may be unable to open its files; check the card", "error", err)
	}
}
