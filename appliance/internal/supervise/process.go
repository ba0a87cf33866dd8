package supervise

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// stopLimit is how long a child may take to stop before it is killed.
const stopLimit = 30 * time.Second

// report is a line from the child: that it is ready, or why it ends.
type report struct{ Ready, Failure string }

var errInterrupted = errors.New("it was told to stop")

// ignoreSignal excuses a child that got the parent's signal too, before it could catch it.
func ignoreSignal(err error) error {
	if errors.Is(err, errInterrupted) {
		return nil
	}
	return err
}

// runOnce runs one child to its end.
func (o Options) runOnce(ctx context.Context, ready func(address string)) error {
	// The kernel sends Pdeathsig when the thread that forked ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd := exec.CommandContext(ctx, o.Command[0], o.Command[1:]...)
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = o.Env, o.Files, o.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	orders, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	reports, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Cancel, cmd.WaitDelay = orders.Close, stopLimit
	if err := o.User.Start(cmd); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("cannot start the %s: %w", o.Name, err)
	}
	_, _ = orders.Write(slices.Concat(o.Order, []byte("\n"))) // a child that is gone is reported below

	failure := ""
	for decoder := json.NewDecoder(reports); ; {
		var r report
		if decoder.Decode(&r) != nil {
			break
		}
		if failure = r.Failure; r.Ready != "" {
			ready(r.Ready)
		}
	}
	err = cmd.Wait()
	o.User.Sweep()
	if cmd.ProcessState == nil {
		return err
	}
	return o.outcome(cmd.ProcessState.Sys().(syscall.WaitStatus), failure)
}

func (o Options) outcome(status syscall.WaitStatus, failure string) error {
	switch signal := status.Signal(); {
	case failure != "":
		return errors.New(failure)
	case status.ExitStatus() == 0:
		return nil
	case signal == syscall.SIGTERM, signal == syscall.SIGINT:
		return errInterrupted
	case signal == syscall.SIGKILL:
		return fmt.Errorf("the %s was killed, perhaps because the machine ran out of memory", o.Name)
	case status.Signaled():
		return fmt.Errorf("the %s was ended by a signal (%v)", o.Name, signal)
	}
	return fmt.Errorf("the %s crashed with exit status %d; the log has the details", o.Name, status.ExitStatus())
}

// Work is a child's life. It calls ready once it serves, and returns when ctx ends.
type Work func(ctx context.Context, order []byte, ready func(address string)) error

// Child is the other end of Run, given the child's standard input and output.
// The parent is told of the error that it returns.
func Child(ctx context.Context, in io.Reader, out io.Writer, work Work) error {
	orders, reports := bufio.NewReader(in), json.NewEncoder(out)
	order, err := orders.ReadBytes('\n')
	if err != nil {
		return nil // the parent stopped before it had given its order
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, orders)
		stop()
	}()
	// A report fails only if the parent is gone, and then so is the child.
	err = work(ctx, order, func(address string) { _ = reports.Encode(report{Ready: address}) })
	if err != nil {
		_ = reports.Encode(report{Failure: err.Error()})
	}
	return err
}
