package system

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"

	"unseenet-box/updates"
)

// Dial gives the firmware that is served at path. Its light is kept up until ctx ends.
func Dial(ctx context.Context, path string) (Firmware, error) {
	l := line(path)
	a, err := l.ask(ctx, request{Call: callBoard})
	if err != nil {
		return Firmware{}, err
	}
	return Firmware{Machine: machine{l}, Updater: updater{l}, Board: l.board(ctx, a.Board)}, nil
}

// line is the path of the socket.
type line string

// exchange is one call that is under way.
type exchange struct {
	ctx     context.Context
	conn    *net.UnixConn
	answers *json.Decoder
	release func() bool
}

func (l line) open(ctx context.Context, r request) (*exchange, error) {
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", string(l))
	if err != nil {
		return nil, broken(ctx, err)
	}
	e := &exchange{ctx, conn.(*net.UnixConn), json.NewDecoder(conn), context.AfterFunc(ctx, func() { _ = conn.Close() })}
	_, _ = conn.Write(text) // the answer says why not
	return e, nil
}

func broken(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), fmt.Errorf("the firmware does not answer (%w); restart the box", err))
}

func (e *exchange) next() (a answer, err error) {
	if err := e.answers.Decode(&a); err != nil {
		return a, broken(e.ctx, err)
	}
	return a, a.err()
}

// finish says that nothing more follows the request, and gives the last answer.
func (e *exchange) finish() (answer, error) {
	_ = e.conn.CloseWrite() // init may have answered already
	return e.next()
}

func (e *exchange) close() {
	e.release()
	_ = e.conn.Close()
}

func (l line) ask(ctx context.Context, r request) (answer, error) {
	e, err := l.open(ctx, r)
	if err != nil {
		return answer{}, err
	}
	defer e.close()
	return e.finish()
}

func (l line) do(ctx context.Context, r request) error {
	_, err := l.ask(ctx, r)
	return err
}

type machine struct{ line }

func (m machine) Status(ctx context.Context) (Status, error) {
	a, err := m.ask(ctx, request{Call: callStatus})
	return a.Status, err
}

func (m machine) Report(ctx context.Context, health updates.Health) error {
	return m.do(ctx, request{Call: callReport, Health: health})
}

func (m machine) Reboot(ctx context.Context) error   { return m.do(ctx, request{Call: callReboot}) }
func (m machine) PowerOff(ctx context.Context) error { return m.do(ctx, request{Call: callPowerOff}) }
func (m machine) Forget(ctx context.Context) error   { return m.do(ctx, request{Call: callForget}) }

type updater struct{ line }

func (u updater) Status(ctx context.Context) (updates.Status, error) {
	a, err := u.ask(ctx, request{Call: callSlots})
	return a.Slots, err
}

func (u updater) Check(ctx context.Context, bundle io.Reader) (updates.Release, error) {
	return u.send(ctx, callCheck, bundle)
}

func (u updater) Install(ctx context.Context, bundle io.Reader) (updates.Release, error) {
	return u.send(ctx, callInstall, bundle)
}

func (u updater) Discard(ctx context.Context) error { return u.do(ctx, request{Call: callDiscard}) }

func (u updater) Trust(ctx context.Context, list []byte) error {
	return u.do(ctx, request{Call: callTrust, List: list})
}

// send streams a bundle until init has had enough.
func (u updater) send(ctx context.Context, c call, bundle io.Reader) (updates.Release, error) {
	e, err := u.open(ctx, request{Call: c})
	if err != nil {
		return updates.Release{}, err
	}
	defer e.close()
	from := &source{Reader: bundle}
	_, _ = io.Copy(e.conn, from) // init hangs up on a bundle that it refuses
	a, err := e.finish()
	if err != nil {
		err = cmp.Or(from.err, err) // init saw only that the bundle ended early
	}
	return a.Release, err
}

// source remembers why it could not be read to its end.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != io.EOF {
		s.err = err
	}
	return n, err
}
