package server

import (
	"errors"
	"os"
	"time"

	"unseenet-box/internal/onntp"
)

// Read feeds s.in. Before it waits for more, it answers everything that came so far.
func (s *session) Read(p []byte) (n int, err error) {
	if s.watching {
		return s.conn.Read(p)
	}
	if s.block.mayBreakOff() {
		return 0, errOverrun
	}
	if s.streaming {
		n = s.conn.readNow(p)
	}
	if n == 0 && s.runAhead() {
		n = s.conn.readNow(p) // what has come meanwhile
	}
	if n == 0 {
		if n, err = s.await(p); n == 0 {
			return 0, err
		}
		s.work()
	}
	s.streaming = n == len(p)
	s.moved(n)
	s.grow(p[:n])
	if !s.proceed() {
		return 0, s.ctx.Err()
	}
	return n, nil
}

func (s *session) await(p []byte) (int, error) {
	s.settle()
	s.flush()
	s.attend()
	patience := s.limits.idle
	if !s.admitted {
		patience = min(patience, time.Minute)
	}
	if err := s.deadline(s.conn.SetReadDeadline, time.Now().Add(patience)); err != nil {
		return 0, err
	}
	n, err := s.conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		s.end(errIdle)
	}
	return n, err
}

// deadline looks at the session's end after setting the deadline, since the end
// sets one too and must not be undone.
func (s *session) deadline(set func(time.Time) error, at time.Time) error {
	if err := set(at); err != nil {
		return err
	}
	return s.ctx.Err()
}

// moved notes octets that went either way.
func (s *session) moved(n int) {
	s.exert(n)
	s.heard.Store(int64(time.Since(s.started)))
	s.articleHold.progress(n)
	s.requestHold.progress(n)
	s.answerHold.progress(n)
}

func (s *session) silence() time.Duration {
	return time.Since(s.started) - time.Duration(s.heard.Load())
}

// inputError ends the session, unless err is nil or onntp.ErrTooLarge.
func (s *session) inputError(err error) error {
	switch {
	case errors.Is(err, onntp.ErrEndless), errors.Is(err, errOverrun):
		s.settle()
		s.flush()
		s.end(errEndless)
	case err != nil && !errors.Is(err, onntp.ErrTooLarge):
		s.end(errGone)
	}
	return err
}
