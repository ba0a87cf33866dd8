package appliance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/folder"
	"unseenet-box/internal/keys"
)

// ShowKey prints the node key alone. A folder that holds nothing becomes a new box.
func (b *Box) ShowKey() error {
	if err := b.makeFolder(); err != nil {
		return err
	}
	k, _, err := b.keys()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(b.Out, k.Node().Public())
	return err
}

// Sign prints the proof that whoever was given challenge runs this node (UN-RFC 0021).
func (b *Box) Sign(challenge string) error {
	if challenge = keys.TrimSpace(challenge); challenge == "" {
		return errors.New("there is nothing to sign; give --sign the challenge that you were sent")
	}
	if err := b.needBox(); err != nil {
		return err
	}
	k, _, err := b.keys()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(b.Out, k.Node().Sign(keys.ForNodeClaim, []byte(challenge)))
	return err
}

// DropGroup stops carrying a group, and deletes its articles (UN-RFC 0013).
func (b *Box) DropGroup(ctx context.Context, group string) error {
	answer, err := b.command(ctx, control.Request{Action: control.DropGroup, Subject: group})
	if err == nil {
		b.say(fmt.Sprintf("Dropped %s from this node (%d posts deleted). Other nodes are not told, and keep it.", group, answer.Articles))
	}
	return err
}

// UndropGroup lets a dropped group come back.
func (b *Box) UndropGroup(ctx context.Context, group string) error {
	answer, err := b.command(ctx, control.Request{Action: control.UndropGroup, Subject: group})
	switch {
	case err != nil:
	case answer.Was:
		b.say(group + " may be carried again.")
	default:
		b.say("Not dropped by this node, so nothing changed. A group that its owner removed cannot come back.")
	}
	return err
}

// RefuseBlob deletes a file, and keeps it out for good (UN-RFC 0027 section 7.3).
func (b *Box) RefuseBlob(ctx context.Context, id, reason string) error {
	_, err := b.command(ctx, control.Request{Action: control.RefuseBlob, Subject: id, Reason: reason})
	if err == nil {
		b.say(fmt.Sprintf("Refused %s: it is deleted, and will not be taken or served again. Articles that point to it stay.", id))
	}
	return err
}

// command goes to the running node, or else opens the store.
func (b *Box) command(ctx context.Context, request control.Request) (control.Answer, error) {
	return b.ask(ctx, request, func() (control.Answer, error) { return b.commandStopped(request) })
}

// ask goes to the running node, or else claims the folder and calls stopped. A box
// that is starting or stopping allows neither, and is waited for.
func (b *Box) ask(ctx context.Context, request control.Request, stopped func() (control.Answer, error)) (answer control.Answer, err error) {
	if err := b.needBox(); err != nil {
		return answer, err
	}
	err = whileClaimed(ctx, 30*time.Second, func() (err error) {
		if answer, err = control.Ask(ctx, b.folder().Runtime(), request); errors.Is(err, control.ErrNotRunning) {
			answer, err = b.whileStopped(stopped)
		}
		return err
	})
	if errors.Is(err, folder.ErrClaimed) {
		err = fmt.Errorf("%w %s, but its node does not answer; try again once it is up, or stop the box first", err, b.Data)
	}
	return answer, err
}

func (b *Box) whileStopped(do func() (control.Answer, error)) (control.Answer, error) {
	if err := b.folder().CheckOwner(); err != nil {
		return control.Answer{}, err
	}
	claim, err := b.folder().Claim()
	if err != nil {
		return control.Answer{}, err
	}
	defer claim.Close()
	return do()
}

func (b *Box) commandStopped(request control.Request) (control.Answer, error) {
	k, _, err := b.keys()
	if err != nil {
		return control.Answer{}, err
	}
	settings, _, err := b.settings()
	if err != nil {
		return control.Answer{}, err
	}
	guard := b.openClock()
	n, err := b.openNode(k, &running{settings: settings, now: guard.Now, clock: guard})
	if err != nil {
		return control.Answer{}, err
	}
	answer := request.On(control.Parts{Node: n, Clock: guard})
	return answer, errors.Join(answer.Err(), n.Close())
}
