package person

import (
	"errors"
	"fmt"

	"unseenet-box/appliance/internal/reading"
	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
)

var errNoIdentity = errors.New("this stick has no such identity; choose or make one first")

// plainly adds the remedy to what the node or the library says.
func plainly(err error) error {
	switch reason := article.ReasonOf(err); {
	case errors.Is(err, onntp.ErrRemoved):
		return errors.New("the group's owner has removed it from the whole network")
	case errors.Is(err, onntp.ErrNoGroup), errors.Is(err, reading.ErrNotForReading):
		return errors.New("that group is not on this box; check the address, or try again when it has arrived")
	case errors.Is(err, reading.ErrWouldAsk):
		return errors.New("the box would have to ask the network for that group; open the group first")
	case errors.Is(err, reading.ErrNoPost):
		return errors.New("the post is no longer here: it was withdrawn, or has expired")
	case reason == article.Ripening:
		return fmt.Errorf("the box refused it (%v); this identity's key is too new, so let it ripen and try again", err) //nolint:errorlint // so that it is worded once
	case reason == article.Size:
		return fmt.Errorf("the box refused it (%v); send it in shorter parts", err) //nolint:errorlint // as above
	case reason != "":
		return fmt.Errorf("the box refused it (%v); try again later, or ask the group's owner", err) //nolint:errorlint // as above
	}
	return err
}
