package appliance

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/gate"
	screens "unseenet-box/appliance/internal/web/sticks"
	"unseenet-box/hw"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/machine"
)

// DeskCommand is the last word of the command line that leads to RunDesk. The rest is that of RunOptions.Child.
const DeskCommand = "desk"

type sticksPart struct {
	// These are for parts that are added earlier: answers for the desks, and a warning for /sticks.
	calls  desk.Calls
	notice func(web.Viewer) (text string, link web.Link)
	// queue is for those that are added later.
	queue *sticks.Queue
}

func (s *station) addSticks() error {
	if err := s.addSpares(); err != nil {
		return err
	}
	queue, err := sticks.New(sticks.Options{
		Process: s.runDesk, Node: s.nodeForDesk, Clock: s.clockForDesk, Calls: &s.sticks.calls, Records: s.records,
		OnByDefault: func() bool { return s.state().Role != communityRole },
		Light:       func(p hw.Pattern) { s.light.set(stickVoice, p) },
		Now:         s.box.Now, Idle: 15 * time.Minute, Tick: time.Second, Random: s.box.Random, Log: s.box.Log,
	})
	if err != nil {
		return err
	}
	s.sticks.queue = queue
	page := screens.Options{
		Queue: queue, Watching: s.box.Board.Sticks != nil, Mounted: s.box.Board.Boot == "", Guesser: gate.Guesser, Notice: s.sticks.notice,
	}
	screens.Add(s.routes, page)
	s.gate.Describe = page.Describe
	s.onStick(queue.Arrived)
	s.onPress(func(p hw.Press) {
		if p == hw.ShortPress {
			queue.Press()
		}
	})
	s.background(queue.Run)
	return nil
}

func (s *station) runDesk(ctx context.Context, order []byte, screens, calls *os.File) error {
	child := s.options.Child
	return supervise.Once(ctx, supervise.Options{
		Name: "stick's process", Command: append(slices.Clone(child[:len(child)-1]), DeskCommand), User: s.box.users.Desk,
		// A stack trace shows arguments, and so keys.
		Env:   append(slices.Clone(s.options.Env), "GOTRACEBACK=none"),
		Files: []*os.File{screens, calls}, Stderr: s.box.Err, Order: order,
	})
}

// nodeForDesk waits a little, since a stick that is in at the start comes before the node.
func (s *station) nodeForDesk(ctx context.Context) (string, error) {
	for range 50 {
		if address := s.state().Node.Address; address != "" {
			return address, nil
		}
		idle.Sleep(ctx, 100*time.Millisecond)
	}
	return "", errNodeDown
}

var errNodeDown = errors.New("the box's node is not running; its owner can see why on the box's home page")

func (s *station) clockForDesk(ctx context.Context) error {
	if _, err := s.nodeForDesk(ctx); err != nil {
		return err
	}
	answer, err := s.ask(ctx, control.Request{Action: control.Measure})
	if err != nil {
		return errNodeDown
	} else if answer.Clock.Doubt != "" {
		return errors.New("the box doubts its clock, so it signs nothing; its owner can mend that on the box's home page")
	}
	return nil
}

// RunDesk is the process that has a person's vault open, under a Run that serves the page.
func (b *Box) RunDesk(ctx context.Context, orders io.Reader) error {
	shielded := desk.Shield() // before the passphrase is read
	return supervise.Child(ctx, orders, b.Out, func(ctx context.Context, order []byte, _ func(string)) error {
		if shielded != nil {
			return shielded
		}
		log, flush := NewLog(b.Err, false)
		defer flush()
		world := desk.World{Parts: deskParts(), Now: b.Now, Random: b.Random, Dial: b.Dial, Log: log, SpareKiB: machine.SpareKiB(), Cost: b.Cost, Quiet: time.Minute}
		return desk.Serve(ctx, world, order, os.NewFile(3, "screens"), os.NewFile(4, "calls"))
	})
}
