package sources

import (
	"context"
	"errors"
	"fmt"
	"time"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/onntp"
)

const (
	// maxFailures in a row have a source replaced (UN-RFC 0055 section 5.5).
	maxFailures = 3
	// checkEvery is how long a node's information is good for.
	checkEvery = time.Hour
)

// seat is a source in use, with how it has fared.
type seat struct {
	candidate
	info                nodelist.Info
	checkedAt, pulledAt time.Time
	// wrong is set while its address leads to another node than was meant.
	wrong    bool
	outdated bool
	// superseded marks a published node that a newer list has its say on.
	superseded bool
	// misses and failures count in a row: attempts to reach it for a client, and pulls.
	misses, failures int
	cause            error
	// delivering is set once articles have come since the last of those.
	delivering bool
	// crowded is closed when the source next says that it has too many connections.
	crowded chan struct{}
}

func newSeat(c candidate) *seat { return &seat{candidate: c, crowded: make(chan struct{})} }

func (t *seat) failing() bool { return max(t.misses, t.failures) >= maxFailures }

// rank puts first what works, and of that what somebody stands for.
func (t *seat) rank() int {
	rank := 4 * min(t.misses+t.failures, maxFailures)
	if t.checkedAt.IsZero() {
		rank += 2
	}
	if t.kind == Announced {
		rank++
	}
	return rank
}

// AskInfo gives a node's information. One that has none carries everything and names no key.
func AskInfo(c *onntp.Client) (nodelist.Info, error) {
	const maxLines = 16
	if _, ok := c.Capability("UNSEENET-NODEINFO"); !ok {
		return nodelist.Info{}, nil
	}
	var body []byte
	err := c.List("LIST UNSEENET.NODEINFO", 215, maxLines, func(line string) error {
		body = append(append(body, line...), '\n')
		return nil
	})
	if answer, ok := errors.AsType[onntp.Answer](err); err != nil && (!ok || answer.Code == 400) {
		return nodelist.Info{}, err
	}
	info, _ := nodelist.ParseInfo(body)
	return info, nil
}

// Check makes sure that c leads to the node that was meant, before anything is taken from it
// (UN-RFC 0055 section 5.3). The onion address is the proof, so the box need not say who it is.
func (s *Set) Check(source Source, c *onntp.Client) error {
	s.mu.Lock()
	t := s.seatOf(source)
	checked := t != nil && !t.checkedAt.IsZero() && s.o.Now().Sub(t.checkedAt).Abs() < checkEvery
	var meant candidate
	if t != nil {
		meant = t.candidate
	}
	s.mu.Unlock()
	switch {
	case t == nil:
		return fmt.Errorf("it is a source no more: %w", context.Canceled)
	case checked:
		return nil
	}
	info, err := AskInfo(c)
	if err != nil {
		return err
	}
	if err := s.judge(t, info); err != nil {
		s.saveWrong(meant, err)
		return fmt.Errorf("%w: %w", onntp.ErrWrongNode, err)
	}
	return nil
}

func (s *Set) judge(t *seat, info nodelist.Info) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case info.Key == s.o.Own:
		err = errors.New("it is this box itself")
	case t.key != keys.Public{} && info.Key != t.key:
		err = fmt.Errorf("it does not show the key %s", t.key)
	}
	if t.wrong = err != nil; t.wrong {
		t.checkedAt = time.Time{}
		s.leaveOut(t.candidate, s.o.Now())
		s.reseat(false)
		return err
	}
	outdated := nodelist.Outdated(info.Software, s.known.minSoftware)
	if outdated && !t.outdated {
		s.o.Log.Warn("a source runs software that the network's list council no longer recommends", "source", t.Name,
			"software", onntp.Printable(info.Software), "remedy", "there is nothing to do: it is used until the next daily choice")
	}
	t.info, t.checkedAt, t.outdated = info, s.o.Now(), outdated
	return nil
}

// blameless tells an error that says nothing about the source.
func blameless(err error) bool {
	return errors.Is(err, onntp.ErrTorDown) || errors.Is(err, context.Canceled)
}

// Report tells the set how an attempt to reach a source went.
func (s *Set) Report(source Source, err error) {
	if s == nil || blameless(err) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t := s.seatOf(source); {
	case t == nil && err != nil:
		s.rest(source, s.o.Now())
	case t == nil:
	case err == nil:
		t.misses = 0
	default:
		t.misses++
		s.blame(t, err)
	}
}

// Pulled tells the set how a pull from a source went.
func (s *Set) Pulled(source Source, err error) {
	if blameless(err) {
		return
	}
	s.mu.Lock()
	switch t := s.seatOf(source); {
	case t == nil:
	case err == nil:
		t.misses, t.failures, t.pulledAt = 0, 0, s.o.Now()
		s.fed = true
		s.works(source)
	default:
		t.failures++
		s.blame(t, err)
	}
	s.mu.Unlock()
	if err == nil {
		s.review(false) // it may have brought a list
		s.saveChoice()
	}
}

func (s *Set) blame(t *seat, err error) {
	t.cause, t.delivering = err, false
	if answer, ok := errors.AsType[onntp.Answer](err); ok && answer.Code == 400 {
		close(t.crowded)
		t.crowded = make(chan struct{})
	}
	if t.failing() {
		s.giveUp(t.Source, s.o.Now())
		s.reseat(false)
	}
}

// Crowded is closed when a source next turns the box away for having too many connections.
func (s *Set) Crowded(source Source) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.seatOf(source); t != nil {
		return t.crowded
	}
	return nil
}
