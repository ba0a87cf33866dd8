package server

import (
	"errors"
	"os"
	"time"

	"unseenet-box/internal/onntp"
)

// Read feeds s.in. Before it waits for more, it answers everything that came so far.
func (s *session) Read(p []byte) (int, error) {
	if s.watching {
		return s.conn.Read(p)
	}
	n := 0
	if s.streaming {
		n = s.conn.readNow(p)
	}
	if n > 0 {
		s.received(n, len(p))
		s.proceed()
		return n, s.ctx.Err()
	}
	s.settle()
	s.flush()
	s.rest()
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
	} else if n > 0 {
		s.received(n, len(p))
		s.work(s.quick)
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

func (s *session) received(n, room int) {
	s.streaming = n == room
	if s.block.limit == 0 {
		s.moved(n)
	} else if s.block.read += n; s.block.read <= s.block.limit+inputSize {
		s.moved(n) // what comes beyond the limit is no progress
	}
}

// moved notes octets that went either way.
func (s *session) moved(n int) {
	s.heard.Store(int64(time.Since(s.started)))
	if s.charged > 0 {
		s.text.progress(&s.textHold, n)
	}
}

func (s *session) silence() time.Duration {
	return time.Since(s.started) - time.Duration(s.heard.Load())
}

// block is how far a block has come.
type block struct{ limit, read int }

// size is the most memory that it can have taken: a bare LF becomes two octets,
// and a growing slice has room to spare.
func (b block) size() int { return min(2*b.read, b.limit+b.limit/4) }

// readBlock gives onntp.ErrTooLarge for a block over the limit, for the caller to
// answer. After any other error the session has ended.
func (s *session) readBlock(limit int) ([]byte, error) {
	const usual = 2 << 10
	s.block = block{limit: limit, read: s.in.Buffered()}
	text, err := onntp.ReadBlock(s.in, make([]byte, 0, min(limit, usual)), limit)
	s.block = block{}
	return text, s.inputError(err)
}

// skipBlock tells whether the session goes on.
func (s *session) skipBlock() bool {
	_, err := s.readBlock(0)
	return err == nil || errors.Is(err, onntp.ErrTooLarge)
}

func (s *session) inputError(err error) error {
	switch {
	case errors.Is(err, onntp.ErrEndless):
		s.settle()
		s.flush()
		s.end(errEndless)
	case err != nil && !errors.Is(err, onntp.ErrTooLarge):
		s.end(errGone)
	}
	return err
}
