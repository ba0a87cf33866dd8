package appliance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/web/api"
	"unseenet-box/appliance/internal/web/gate"
)

// The exit statuses of the status command. 2 is a mistake in the command line, and 3 is what init scripts give for a stopped service.
const (
	statusWell    = 0
	statusTrouble = 1
	statusStopped = 3
	statusBusy    = 4
)

// Status prints how the box is, as text or as the API's JSON, and gives the exit status that says the same.
func (b *Box) Status(ctx context.Context, asJSON bool) (exit int, err error) {
	status, err := b.status(ctx)
	if err != nil {
		return statusTrouble, err
	}
	if asJSON {
		out := json.NewEncoder(b.Out)
		out.SetIndent("", "  ")
		err = out.Encode(status)
	} else {
		_, err = fmt.Fprintln(b.Out, status)
	}
	switch h := status.Health; {
	case h.Level == health.Well:
		return statusWell, err
	case h.Level == health.Busy:
		return statusBusy, err
	case h.Code == health.Stopped:
		return statusStopped, err
	}
	return statusTrouble, err
}

// status asks the page's process, or else a bare node. It needs no key, and writes nothing.
func (b *Box) status(ctx context.Context) (api.Status, error) {
	running, err := b.folder().InUse()
	if err == nil && !running {
		err = b.needBox()
	}
	if err != nil {
		return api.Status{}, err
	}
	o := b.observeMachine()
	if running {
		status, code, err := b.askPage(ctx)
		switch {
		case code == http.StatusOK:
			return status, err
		case code == http.StatusLocked:
			o.Phase = health.AwaitsPassphrase
		case code == http.StatusServiceUnavailable:
			o.Phase = health.NodeStarting
		case code != 0:
			return status, fmt.Errorf("the running box answers %d; restart it with this version", code)
		case errors.Is(err, gate.ErrNoPage):
			b.observeBare(ctx, &o)
		default:
			return status, errors.New("the box is running, and does not answer; if that lasts, restart it")
		}
	}
	return api.StatusOf(health.Judge(o), Version), nil
}

// askPage gives the code 0 if no page answers.
func (b *Box) askPage(ctx context.Context) (status api.Status, code int, err error) {
	const maxAnswer = 1 << 20
	ctx, cancel := context.WithTimeout(ctx, 4*measurePatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+api.StatusPath, nil)
	if err != nil {
		return status, 0, err
	}
	answer, err := gate.Client(b.folder().Runtime()).Do(request)
	if err != nil {
		return status, 0, err
	}
	defer answer.Body.Close()
	err = json.NewDecoder(io.LimitReader(answer.Body, maxAnswer)).Decode(&status)
	return status, answer.StatusCode, err
}

func (b *Box) observeBare(ctx context.Context, o *health.Observations) {
	answer, err := b.measure(ctx)
	o.Phase, o.Node, o.Joined = health.NodeRunning, answer, true
	switch {
	case err == nil:
		o.For, o.Tor = answer.Up, answer.Tor
	case errors.Is(err, control.ErrNotRunning) && !o.NoRoom:
		o.Phase = health.NodeStarting
	default:
		o.For = time.Hour // there is no second look to wait for
	}
}
