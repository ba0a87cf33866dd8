package appliance

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"syscall"

	"unseenet-box/appliance/internal/supervise"
)

// claimDescriptor is where the child finds the claim on the folder. It shares
// that, so the folder is not free while a child outlives its parent by a moment.
const claimDescriptor = 3

// visitorsDescriptor is where it finds the socket to which Tor brings visitors.
const visitorsDescriptor = 4

func (b *Box) supervisor(o RunOptions, order nodeOrder, claim *os.File, started func(address string)) (*supervise.Supervisor, error) {
	order.Verbose = b.Log.Enabled(context.Background(), slog.LevelDebug)
	line, err := json.Marshal(order)
	if err != nil {
		return nil, err
	}
	files := []*os.File{claim}
	if order.Tor.visitors != nil {
		files = append(files, order.Tor.visitors)
	}
	return supervise.New(supervise.Options{
		Name: "node", Command: o.Child, Env: o.Env, Files: files, Stderr: b.Err,
		Order: line, Started: started, Now: b.Now, Log: b.Log,
	}), nil
}

// RunChild is the node's process under a Run that serves the page. The parent
// gives it its folder and settings, and shows the error that it returns.
func (b *Box) RunChild(ctx context.Context, orders io.Reader) error {
	syscall.CloseOnExec(claimDescriptor) // the operator's notify command must not hold it
	return supervise.Child(ctx, orders, b.Out, func(ctx context.Context, line []byte, ready func(string)) error {
		var order nodeOrder
		if json.Unmarshal(line, &order) != nil {
			return errors.New("the node cannot read its order; restart the box")
		}
		if order.Tor.Address != "" {
			syscall.CloseOnExec(visitorsDescriptor)
			order.Tor.visitors = os.NewFile(visitorsDescriptor, "visitors")
		}
		log, flush := NewLog(b.Err, order.Verbose)
		defer flush()
		b.Data, b.Log = string(order.Data), log
		return b.serveNode(ctx, order, ready)
	})
}
