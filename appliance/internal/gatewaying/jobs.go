package gatewaying

import (
	"context"
	"errors"
	"time"

	"unseenet-box/gateway"
	"unseenet-box/internal/idle"
)

// Job is the last action that needed the group key. It may wait long for ripening and postage, so it outlasts its request.
type Job struct {
	Action  gateway.Action
	Working bool
	Said    []string
	Failure string
	Ended   time.Time
}

type job struct {
	Job
	stop context.CancelFunc
	done chan struct{}
}

var errStopped = errors.New("the gateway is not running, so nothing was done; its page says why")

// Ask is for an action that needs no group key.
func (m *Manager) Ask(ctx context.Context, r gateway.Request) (gateway.Answer, error) {
	answer, err := m.ask(ctx, r)
	if errors.Is(err, gateway.ErrNotRunning) {
		err = errStopped
	}
	m.Look(ctx)
	return answer, err
}

// Sign begins a Job, which holds the request's group key in memory until it is done.
func (m *Manager) Sign(r gateway.Request) (done <-chan struct{}, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept.Paused {
		return nil, errOff
	} else if m.job != nil && m.job.Working {
		return nil, errors.New("the group key is at work on something else; wait until the gateway's page says that this is done")
	}
	ctx, stop := context.WithCancel(context.Background()) // Run's end gives it up
	j := &job{Job: Job{Action: r.Action, Working: true}, stop: stop, done: make(chan struct{})}
	m.job = j
	go func() {
		defer close(j.done)
		defer stop()
		answer, err := m.sign(ctx, r)
		m.Look(ctx)
		m.mu.Lock()
		defer m.mu.Unlock()
		j.Working, j.Said, j.Ended = false, answer.Said, m.o.Now()
		if err != nil && ctx.Err() != nil {
			j.Failure = "it was given up; the ripening that was done is kept"
		} else if err != nil {
			j.Failure = err.Error()
		}
	}()
	return j.done, nil
}

// sign waits for a gateway that is starting, or that doubts the clock.
func (m *Manager) sign(ctx context.Context, r gateway.Request) (gateway.Answer, error) {
	for {
		if v := m.View(); v.Paused {
			return gateway.Answer{}, errStopped
		} else if v.Status != nil && v.Doubt == "" {
			answer, err := m.ask(ctx, r)
			if err == nil && r.Action == gateway.CreateGroups {
				err = m.notePublished(v.Serial)
			}
			if !errors.Is(err, gateway.ErrNotRunning) {
				return answer, err
			}
		}
		if !idle.Sleep(ctx, time.Second/4) {
			return gateway.Answer{}, ctx.Err()
		}
	}
}

func (m *Manager) notePublished(serial int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kept.Published, m.download = serial, nil
	return keptIn(m.o.Records).Save(m.kept)
}

// publishIfDue needs no owner if the box has the key.
func (m *Manager) publishIfDue(v View) {
	const retry = 5 * time.Minute
	if v.KeyOnBox && v.Unpublished() && (v.Job.Failure == "" || m.o.Now().Sub(v.Job.Ended).Abs() > retry) {
		_, _ = m.Sign(gateway.Request{Action: gateway.CreateGroups}) // another job goes first
	}
}

// GiveUp ends the Job, and returns once its key is let go.
func (m *Manager) GiveUp() {
	m.mu.Lock()
	j := m.job
	m.mu.Unlock()
	if j != nil {
		j.stop()
		<-j.done
	}
}
