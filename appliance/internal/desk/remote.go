package desk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/dock"
)

// Process runs one desk to its end: it has Serve called with the order and the two sockets.
// When ctx ends, so must Serve's.
type Process func(ctx context.Context, order []byte, screens, calls *os.File) error

// Host is the box, as a desk may use it.
type Host struct {
	Process Process
	// Node gives the node's address, and Clock nil if the clock is believed.
	Node  func(context.Context) (string, error)
	Clock func(context.Context) error
	// Write makes the stick writable while save runs.
	Write   func(save func() error) error
	Entered func(Phase)
	Pair    func(Pairing) error
	Unpair  func(id string) error
	// Others are the sticks beside the desk's, and WriteOther is Write for one of them.
	Others     func() Others
	WriteOther func(number int, save func() error) error
	// Calls answer the parts' questions.
	Calls *Calls
}

// Remote is a desk as the box sees it.
type Remote struct {
	screens caller
	done    chan struct{}
	// requests counts those that are being passed on.
	requests atomic.Int32

	mu      sync.Mutex
	outcome *Outcome
	// endWrite, while the stick is writable, ends that.
	endWrite func() error
}

// Start starts a desk. When ctx ends, that saves what it has, and ends.
func Start(ctx context.Context, order Order, host Host) (*Remote, error) {
	line, err := json.Marshal(order)
	if err != nil {
		return nil, err
	}
	screens, theirScreens, err := socketPair()
	if err != nil {
		return nil, err
	}
	calls, theirCalls, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, screens.Close(), theirScreens.Close())
	}
	r := &Remote{done: make(chan struct{})}
	if r.screens, err = callOver(screens); err != nil {
		return nil, errors.Join(err, screens.Close(), theirScreens.Close(), calls.Close(), theirCalls.Close())
	}
	own := r.calls(host)
	server := serveOver(calls, func(w http.ResponseWriter, request *http.Request) {
		if !own.serve(w, request) && !host.Calls.serve(w, request) {
			http.Error(w, "this box cannot do that; restart it", http.StatusNotFound)
		}
	})
	go func() {
		defer close(r.done)
		err := host.Process(ctx, line, theirScreens, theirCalls)
		clear(line)
		_ = errors.Join(server.Close(), screens.Close(), theirScreens.Close(), theirCalls.Close()) // the other end is gone
		r.finish(err)
	}()
	return r, nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("making a socket pair: %w", err)
	}
	file, theirs := os.NewFile(uintptr(pair[0]), "box"), os.NewFile(uintptr(pair[1]), "desk")
	defer file.Close()
	if ours, err = net.FileConn(file); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

func (r *Remote) calls(host Host) *Calls {
	calls := &Calls{}
	nodeCall.Answer(calls, func(ctx context.Context, _ none) (string, error) { return host.Node(ctx) })
	clockCall.Answer(calls, func(ctx context.Context, _ none) (none, error) { return none{}, host.Clock(ctx) })
	phaseCall.Answer(calls, func(_ context.Context, p Phase) (none, error) { host.Entered(p); return none{}, nil })
	pairCall.Answer(calls, func(_ context.Context, p Pairing) (none, error) { return none{}, host.Pair(p) })
	unpairCall.Answer(calls, func(_ context.Context, id string) (none, error) { return none{}, host.Unpair(id) })
	writableCall.Answer(calls, func(_ context.Context, writable bool) (none, error) {
		return none{}, r.setWritable(host.Write, writable)
	})
	othersCall.Answer(calls, func(context.Context, none) (Others, error) { return host.Others(), nil })
	writeOtherCall.Answer(calls, func(_ context.Context, number int) (none, error) {
		return none{}, r.setWritable(func(save func() error) error { return host.WriteOther(number, save) }, true)
	})
	outcomeCall.Answer(calls, func(_ context.Context, o Outcome) (none, error) {
		// The desk goes once this is answered, and the request that ended it may still wait for its own answer.
		for deadline := time.Now().Add(time.Second); r.requests.Load() > 0 && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.outcome == nil {
			r.outcome = &o
		}
		return none{}, nil
	})
	return calls
}

// setWritable keeps a call of write open between two questions of the desk's.
func (r *Remote) setWritable(write func(save func() error) error, writable bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if end := r.endWrite; end != nil {
		r.endWrite = nil
		if err := end(); err != nil {
			return err
		}
	}
	if !writable || r.outcome != nil {
		return nil
	}
	began, end, ended := make(chan none), make(chan none), make(chan error, 1)
	go func() { ended <- write(func() error { close(began); <-end; return nil }) }()
	select {
	case <-began:
		r.endWrite = func() error { close(end); return <-ended }
		return nil
	case err := <-ended:
		return err
	}
}

func (r *Remote) finish(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.endWrite != nil {
		_ = r.endWrite() // the desk died in the middle of it, which is reported below
		r.endWrite = nil
	}
	if r.outcome == nil {
		if err == nil {
			err = errors.New("it was stopped")
		}
		message := fmt.Sprintf("the docking was cut short (%v). The vault is whole, and the next docking finishes the job", err)
		r.outcome = &Outcome{Problem: &dock.Problem{Code: dock.CodeInterrupted, Message: message}, Trouble: true}
	}
}

// Done is closed once the desk has ended.
func (r *Remote) Done() <-chan struct{} { return r.done }

// Outcome waits for the desk to end.
func (r *Remote) Outcome() Outcome {
	<-r.done
	return *r.outcome
}

// Eject has the desk finish its work, save and end. Asked again, it drops the work.
func (r *Remote) Eject(ctx context.Context) { _, _ = endCall.ask(ctx, r.screens, true) } // one that does not answer has ended

// Lock is Eject for a stick that stays in.
func (r *Remote) Lock(ctx context.Context) { _, _ = endCall.ask(ctx, r.screens, false) }
