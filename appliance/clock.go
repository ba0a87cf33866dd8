package appliance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/schedule"
)

// built is a time before which this program did not exist: a day before its last commit.
// That was dated on another machine, so a program file that is older still has the last word.
func built() time.Time {
	earliest := time.Date(2026, time.October, 1, 0, 0, 0, 0, time.UTC) // the month of the first UN-RFCs
	at := earliest
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.time" {
				at, _ = time.Parse(time.RFC3339, setting.Value)
			}
		}
	}
	if file, err := os.Stat("/proc/self/exe"); err == nil && file.ModTime().Before(at) {
		at = file.ModTime()
	}
	if at = at.AddDate(0, 0, -1); at.Before(earliest) {
		return earliest
	}
	return at
}

// dateFile makes its folder only when it is saved, so that a look at the clock writes nothing.
type dateFile struct{ machine.RecordFile }

func (f dateFile) Save(data []byte) error {
	if err := machine.MakeFolder(filepath.Dir(f.Path)); err != nil {
		return err
	}
	return f.RecordFile.Save(data)
}

func (b *Box) openClock() *clock.Guard {
	return clock.Open(clock.Options{
		Machine: b.Now, Built: built(), Saved: dateFile{machine.RecordFile{Path: b.folder().Clock(), Format: clock.Format}}, Log: b.Log,
	})
}

func (b *Box) openTimers(guard *clock.Guard) *schedule.Scheduler {
	return schedule.Open(schedule.Options{
		Now: guard.Now, Clock: guard, Saved: dateFile{machine.RecordFile{Path: b.folder().Timers(), Format: schedule.Format}}, Log: b.Log,
	})
}

// Clock says whether the box believes the machine's clock. With confirm, the owner
// vouches for it first. It fails if the clock stays in doubt.
func (b *Box) Clock(ctx context.Context, confirm bool) error {
	request := control.Request{Action: control.Measure}
	if confirm {
		request.Action = control.ConfirmClock
	}
	answer, err := b.ask(ctx, request, func() (answer control.Answer, err error) {
		guard := b.openClock()
		if confirm {
			err = guard.Confirm()
		}
		return control.Answer{Clock: guard.Status()}, err
	})
	if err != nil {
		return err
	}
	b.say(answer.Clock.String())
	for _, timer := range answer.Timers {
		b.say(timerLine(timer))
	}
	if answer.Clock.Doubt != "" {
		return errors.New("until the clock is believed, the box puts off new articles, and expires and signs nothing")
	}
	return nil
}

func timerLine(timer schedule.Entry) string {
	due := "no date"
	if !timer.Due.IsZero() {
		due = timer.Due.UTC().Format("2006-01-02 15:04 UTC")
	}
	if timer.Failure != "" {
		timer.Name += " (last try: " + timer.Failure + ")"
	}
	return fmt.Sprintf("  %-20s  %s", due, timer.Name)
}
