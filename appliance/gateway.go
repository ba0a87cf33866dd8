package appliance

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/supervise"
	screens "unseenet-box/appliance/internal/web/gateway"
	"unseenet-box/appliance/internal/web/home"
	"unseenet-box/gateway"
)

// GatewayCommand is the last word of the command line that leads to RunGateway. The rest is that of RunOptions.Child.
const GatewayCommand = "gateway-process"

func (s *station) addGateway() error {
	m := gatewaying.New(gatewaying.Options{
		Records: s.records, Folder: s.box.folder().Gateway(),
		// The role can still be changed until the setup's last step.
		Community: func() bool { c := s.choicesNow(); return c.Role == communityRole && c.Joined },
		Node:      func() string { return s.state().Node.Address }, Clock: s.clockForGateway, Process: s.runGateway,
		DockBusy: func() bool { return s.sticks.queue.View("").Busy },
		Cost:     s.box.Cost, Now: s.box.Now, Random: s.box.Random, Log: s.box.Log,
	})
	screens.Add(s.routes, screens.Options{Manager: m, CheckPassword: s.gate.Check, Now: s.box.Now})
	s.home.add(func(time.Time) home.News { return screens.News(m.View(), s.box.Now()) })
	s.onStick(m.Arrived)
	s.background(m.Run)
	return nil
}

func (s *station) clockForGateway(ctx context.Context) (time.Time, error) {
	answer, err := s.box.measure(ctx)
	if err != nil {
		return time.Time{}, gatewaying.ErrNoWord
	} else if answer.Clock.Doubt != "" {
		return time.Time{}, errors.New("the box doubts its clock")
	}
	return answer.Clock.Now, nil
}

func (s *station) runGateway(ctx context.Context, o supervise.Options) error {
	child := s.options.Child
	o.Command, o.User, o.Stderr = append(slices.Clone(child[:len(child)-1]), GatewayCommand), s.box.users.Gateway, s.box.Err
	o.Env = append(slices.Clone(s.options.Env), "GOTRACEBACK=none") // a stack trace shows arguments, and so keys
	if err := s.box.folder().GiveGateway(o.User); err != nil {
		return err
	}
	return supervise.New(o).Run(ctx)
}

// RunGateway is the gateway's process, under a Run that serves the page of a Community box.
func (b *Box) RunGateway(ctx context.Context, orders io.Reader) error {
	return supervise.Child(ctx, orders, b.Out, func(ctx context.Context, order []byte, _ func(string)) error {
		flush := func() {}
		defer func() { flush() }()
		world := gateway.Options{Now: b.Now, Random: b.Random, DialNode: b.Dial, DialOut: b.Dial}
		return gatewaying.Serve(ctx, order, os.NewFile(3, "clock"), world, func(verbose bool) (log *slog.Logger) {
			log, flush = NewLog(b.Err, verbose)
			return log
		})
	})
}
