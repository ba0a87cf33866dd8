package appliance

import (
	"errors"
	"os"

	"unseenet-box/internal/machine"
)

// rememberBridges stops a box whose owner forgot --config from dialling Tor in the
// open, where that may be dangerous. A disk that takes no mark must not stop it.
func (b *Box) rememberBridges(bridges bool) error {
	if b.bridged() && !bridges && b.Config == "" {
		return errors.New("this box last ran with bridges, and would now be seen to use Tor; " +
			"give it settings on its page or by --config, with the bridges if it still needs them")
	}
	b.markBridges(bridges)
	return nil
}

func (b *Box) markBridges(bridges bool) {
	mark := b.folder().Bridged()
	var err error
	switch {
	case b.bridged() == bridges:
		return
	case bridges:
		err = machine.ReplaceFile(mark, nil, 0o600)
	default:
		err = os.Remove(mark)
	}
	if err != nil {
		b.Log.Warn("the box cannot note whether it uses bridges; check the disk", "error", err)
	}
}
