package appliance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
)

// RipenOptions say which key to ripen, and how far.
type RipenOptions struct {
	// Key is an Ed25519 public key, or nil for the node key. For another, the folder need not hold a box.
	Key *[32]byte
	// Level is from 0 to 4, or -1 to do no work.
	Level int
	// From is the path of a chain to go on from, and Save the path to write the key's to, or "-" to print it.
	From, Save string
}

// RunProver is the process in which a running box ripens keys. The parent shows the error that it returns.
func (b *Box) RunProver(ctx context.Context, orders io.Reader) error {
	log, flush := NewLog(b.Err, false)
	defer flush()
	return supervise.Child(ctx, orders, b.Out, func(ctx context.Context, order []byte, answer func(string)) error {
		return ripening.Child(ctx, order, answer, log)
	})
}

// ShowRipening says how far each key of the box has come, and changes nothing.
func (b *Box) ShowRipening(ctx context.Context) error {
	if err := b.needBox(); err != nil {
		return err
	}
	list, err := b.chains().Keys()
	if err != nil {
		return b.folder().Unusable(err)
	}
	file, _, err := b.loadOrMakeKeys()
	if err != nil {
		return err
	}
	var own keys.Public
	if !file.Locked || b.Passphrase != "" || len(list) == 0 { // progress alone is not worth asking for a passphrase
		k, err := b.unlock(file)
		if err != nil {
			return err
		}
		own = k.Node().Public()
		list = slices.Insert(slices.DeleteFunc(list, func(key keys.Public) bool { return key == own }), 0, own)
	}
	for _, key := range list {
		status, err := b.chains().Status(key, ripen.Top)
		if err == nil && (status.Speed == 0 || !status.Working) {
			status.Speed, err = ripening.Measure(ctx, key)
		}
		if err != nil {
			return b.folder().Unusable(err)
		}
		b.say(keyLine(key, key == own, status))
		b.say("  " + status.Line(status.Chain.Level()+1))
	}
	return nil
}

// Ripen works in this process until the key is at the level. If another is at it, it watches that.
func (b *Box) Ripen(ctx context.Context, o RipenOptions) error {
	key, err := b.keyToRipen(o)
	if err != nil {
		return err
	}
	if o.From != "" {
		if err := b.adoptFile(ctx, key, o.From); err != nil {
			return err
		}
	}
	goal := ripen.Level(o.Level)
	status, err := b.chains().Status(key, goal)
	if err != nil {
		return b.folder().Unusable(err)
	}
	if o.Save != "" && o.Save != "-" { // before the work, so that a wrong path shows at once
		if err := checkChainFile(status.Chain, o.Save); err != nil {
			return err
		}
	}
	b.tell(keyLine(key, o.Key == nil, status))
	if status.Chain.Level() < goal {
		ripening.Settle(b.Log)
	}
	for show := b.progress(goal); status.Chain.Level() < goal; {
		if err = b.chains().ProveSegment(ctx, key, goal, show); errors.Is(err, ripening.ErrBusy) {
			show(status)
			idle.Sleep(ctx, time.Second)
		} else if _, onDisk := errors.AsType[*os.PathError](err); onDisk {
			return b.folder().Unusable(err)
		} else if err != nil && ctx.Err() == nil {
			return err
		}
		if status, err = b.chains().Status(key, goal); err != nil {
			return b.folder().Unusable(err)
		} else if status.Chain.Level() >= goal {
			b.tell(fmt.Sprintf("The key has reached level %s.", status.Chain.Level()))
		} else if ctx.Err() != nil {
			return fmt.Errorf("stopped at t = %s, which is kept in %s; the same command goes on from there", count(status.Done()), b.Data)
		}
	}
	if o.Save == "" {
		return nil
	} else if len(status.Chain) == 0 {
		return errors.New("the key has no finished segment, so there is no chain to give; ripen it with --level 0")
	}
	return b.saveChain(status.Chain, o.Save)
}

func (b *Box) keyToRipen(o RipenOptions) (keys.Public, error) {
	if err := b.folder().CheckOwner(); err != nil {
		return keys.Public{}, fmt.Errorf("the box in %s is another user's, who could not use what root leaves there; run this as that user", b.Data)
	}
	if o.Key != nil {
		if content, _ := b.folder().Content(); content == folder.Nothing {
			return *o.Key, nil
		}
		return *o.Key, b.needBox()
	}
	if err := b.needBox(); err != nil {
		return keys.Public{}, err
	}
	k, _, err := b.keys()
	return k.Node().Public(), err
}

// tell leaves Out to the chain.
func (b *Box) tell(line string) { _, _ = fmt.Fprintln(b.Err, line) }

// progress shows a line soon after the start, and then ever less often, for a run may last weeks.
func (b *Box) progress(goal ripen.Level) func(ripening.Status) {
	shown, pause := time.Now(), time.Second
	return func(s ripening.Status) {
		if time.Since(shown) >= pause && s.Speed > 0 {
			b.tell("  " + s.Line(goal))
			shown, pause = time.Now(), min(2*pause, time.Minute, max(s.Left(goal)/2, time.Second))
		}
	}
}

func keyLine(key keys.Public, own bool, s ripening.Status) string {
	line := key.String()
	if own {
		line += " (the node key)"
	}
	if level := s.Chain.Level(); level == ripen.Unripe {
		line += " is not ripe"
	} else {
		line += " is at level " + level.String()
	}
	switch {
	case s.Working:
		return line + ", and another process is ripening it."
	case s.Done() == 0:
		return line + ", and has not begun."
	}
	return line + "."
}

func count(n uint64) string { return humanize.Comma(int64(n)) }
