package desk

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/web"
)

// Shield keeps this process's memory out of core dumps and from other programs of its user. It also
// offers the process to the kernel, should memory run out: the vault survives that, and the node goes on.
func Shield() error {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0) // only advice
	if err := errors.Join(unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)); err != nil {
		return fmt.Errorf("core dumps cannot be turned off, so no vault is opened: %w", err)
	}
	return nil
}

// Serve is a desk's life. What becomes of the stick is told to the box, and is no error.
func Serve(ctx context.Context, w World, order []byte, screens, calls *os.File) error {
	d := &Desk{world: w, screens: http.NewServeMux(), stir: make(chan struct{}, 1)}
	if json.Unmarshal(order, &d.order) != nil {
		return errors.New("the desk cannot read its order; restart the box")
	}
	screensConn, err := net.FileConn(screens)
	if err != nil {
		return err
	}
	defer screensConn.Close()
	callsConn, err := net.FileConn(calls)
	if err != nil {
		return err
	}
	defer callsConn.Close()
	if d.run, err = callOver(callsConn); err != nil {
		return err
	}
	// The screens are served until the box has the outcome.
	server := &http.Server{}
	defer func() { _ = server.Close() }()
	outcome := d.live(ctx, func(handler http.HandlerFunc) { server = serveOver(screensConn, handler) })
	if outcome.Problem != nil {
		// The folder is named for the stick's label, which may be its owner's name.
		outcome.Problem.Message = strings.NewReplacer(string(d.order.Root)+"/", "", string(d.order.Root), "the stick").Replace(outcome.Problem.Message)
	}
	_, err = outcomeCall.ask(context.WithoutCancel(ctx), d.run, outcome)
	return err
}

func (d *Desk) live(ctx context.Context, serve func(http.HandlerFunc)) Outcome {
	d.options = dock.Options{
		Path: string(d.order.Root), Confined: true, SpareKiB: d.world.SpareKiB, Writable: d.Writable,
		Passphrase: func() (string, error) { defer clear(d.order.Passphrase); return string(d.order.Passphrase), nil },
		Node:       nodeName, Dial: d.dial, Patience: dock.DirectPatience, IfUnreachable: "dock again in a few minutes",
		Now: d.world.Now, Random: d.world.Random, Progress: d.Step,
	}
	if !d.Attended() {
		d.options.Key = d.pairedKey
	}
	if problem := d.furnish(ctx); problem != nil {
		return d.unopened(ctx, problem)
	}
	var err error
	if d.docked, err = dock.Open(d.options); err != nil {
		return d.unopened(ctx, dock.ProblemOf(err))
	}
	defer d.docked.Close()
	d.findPairings(ctx)
	d.screens.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		web.Fail(w, r, http.StatusNotFound, "There is no such page", "The address may be mistyped, or from another version of the box.")
	})
	for _, add := range d.world.Parts {
		add(d)
	}
	d.beginDocking()
	serve(d.handler())
	d.work(ctx)
	return d.conclude()
}

// Writable runs what writes to the stick. Save does so by itself, and is not called inside.
func (d *Desk) Writable(write func() error) error {
	return d.between(func() error { _, err := writableCall.ask(context.Background(), d.run, true); return err }, write)
}

// between runs write once begin has made a stick writable, and then ends that.
func (d *Desk) between(begin, write func() error) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	if err := begin(); err != nil {
		return err
	}
	err := write()
	if _, endErr := writableCall.ask(context.Background(), d.run, false); err == nil {
		err = endErr
	}
	return err
}

func (d *Desk) handler() http.HandlerFunc {
	calls := &Calls{}
	endCall.Answer(calls, func(_ context.Context, eject bool) (none, error) { d.end(eject); return none{}, nil })
	return func(w http.ResponseWriter, r *http.Request) {
		var who viewer
		if json.Unmarshal([]byte(r.Header.Get(viewerHeader)), &who) != nil {
			calls.serve(w, r)
			return
		}
		r = web.WithViewer(r, who.Viewer)
		if who.TLS {
			r.TLS = &tls.ConnectionState{}
		}
		if !d.Attended() {
			web.Fail(w, r, http.StatusForbidden, "The stick is locked", "Unlock it with its passphrase.")
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		if err := d.shielded(func() error { d.screens.ServeHTTP(w, r); return nil }); err != nil {
			web.Fail(w, r, http.StatusInternalServerError, "Something went wrong", err.Error())
		}
	}
}

// shielded turns a panic into an error, so that the person's changes are still saved.
// The log gets the place alone: a stack trace would show arguments, and so keys.
func (d *Desk) shielded(f func() error) (err error) {
	defer func() {
		if recover() == nil {
			return
		}
		var places []string
		callers := make([]uintptr, 8)
		frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
		for more := true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			places = append(places, fmt.Sprintf("%s:%d", frame.Function, frame.Line))
		}
		d.world.Log.Error("a fault in the program was caught while a stick was open; please report it", "at", strings.Join(places, " "))
		err = errors.New("the box met a fault in its own program; the vault is unharmed, and the box's log has the details")
	}()
	return f()
}
