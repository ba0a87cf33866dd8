package appliance

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"syscall"

	"unseenet-box/appliance/internal/supervise"
)

// claimDescriptor is where the child finds the claim on the folder. It shares
// that, so the folder is not free while a child outlives its parent by a moment.
const claimDescriptor = 3

// listenerDescriptor is where it finds the socket for clients. The parent keeps that open, so that
// whoever connects while the node takes up new settings waits, and is not refused.
const listenerDescriptor = 4

// visitorsDescriptor is where it finds the socket to which Tor brings visitors.
const visitorsDescriptor = 5

func (h *host) supervisor(order nodeOrder, listener *os.File, changed func(supervise.Status)) (*supervise.Supervisor, error) {
	b := h.box
	order.Verbose = b.Log.Enabled(context.Background(), slog.LevelDebug)
	line, err := json.Marshal(order)
	if err != nil {
		return nil, err
	}
	files := []*os.File{h.claim, listener}
	if order.Tor.visitors != nil {
		files = append(files, order.Tor.visitors)
	}
	return supervise.New(supervise.Options{
		Name: "node", Command: h.options.Child, User: b.users.Node, Env: h.options.Env, Files: files, Stderr: b.Err,
		Order: line, Changed: changed, Now: b.Now, Log: b.Log,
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
		socket := os.NewFile(listenerDescriptor, "listener")
		listener, err := net.FileListener(socket)
		if err = errors.Join(err, socket.Close()); err != nil {
			return err
		}
		if order.LAN {
			listener = homeListener{listener}
		}
		return b.serveNode(ctx, order, listener, ready)
	})
}
