package folder

import (
	"errors"
	"os"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/internal/machine"
)

// ShareWith gives the node's user its own folders, and the way to them. It can list nothing else and add nothing, and
// all else is private by its mode. The caller has the claim, the keys have been made, and no node is running.
func (f Folder) ShareWith(node confine.User, more ...string) error {
	if node == (confine.User{}) {
		return nil
	}
	const passable = 0o711
	err := errors.Join(os.Chmod(string(f), passable), os.Chmod(f.Runtime(), passable))
	for _, path := range append(more, f.Store(), f.Dates(), f.Ripening()) {
		err = errors.Join(err, node.Give(path))
	}
	return f.Unusable(err)
}

// GiveGateway makes the gateway's folder, for a user who is not running.
func (f Folder) GiveGateway(user confine.User) error {
	return f.Unusable(errors.Join(machine.MakeFolder(f.Gateway()), user.Give(f.Gateway())))
}
