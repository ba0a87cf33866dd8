package server

import (
	"bytes"
	"context"
	"errors"
	"time"

	"unseenet-box/internal/onntp"
)

// block is a block that is being read. It is free up to the allowance. Beyond
// that it needs room in a budget, and reading stops until there is some.
type block struct {
	hold *hold // nil if none is being read, or nothing of it is kept
	// room is what it needs at most, and held is that once it has it.
	room, held int
	// limit is in octets read. Text is what they make when bare LFs have become CRLF.
	limit, read, text int
	last              byte
}

// errOverrun stops the reading of a block that is far too large, so that its room is free
// while the rest is skipped.
var errOverrun = errors.New("far over the limit")

// readBlock gives onntp.ErrTooLarge for a block over the limit, for the caller to
// answer. After any other error the session has ended. The room stays held.
func (s *session) readBlock(h *hold, limit int) ([]byte, error) {
	s.beginBlock(h, limit+limit/4, limit) // a growing slice has a quarter to spare
	text, err := onntp.ReadBlock(s.in, make([]byte, 0, onntp.UsualSize), limit)
	midLine := s.block.last != '\n'
	if s.endBlock(); !errors.Is(err, errOverrun) {
		return text, s.inputError(err)
	}
	h.resize(chargeable(s.batchSize))
	if midLine {
		if _, err := onntp.ReadLine(s.in, nil, 0); !errors.Is(s.inputError(err), onntp.ErrTooLarge) {
			return nil, errGone
		}
	}
	if !s.skipBlock() {
		return nil, errGone
	}
	return nil, onntp.ErrTooLarge
}

// skipBlock tells whether the session goes on.
func (s *session) skipBlock() bool {
	_, err := onntp.ReadBlock(s.in, nil, 0)
	return s.inputError(err) == nil || errors.Is(err, onntp.ErrTooLarge)
}

func (s *session) beginBlock(h *hold, room, limit int) {
	s.block = block{hold: h, room: room, limit: limit}
	buffered, _ := s.in.Peek(s.in.Buffered())
	s.grow(buffered)
}

func (s *session) endBlock() { s.block = block{} }

// grow is told of input before it is parsed.
func (s *session) grow(input []byte) {
	b := &s.block
	if b.hold == nil || len(input) == 0 {
		return
	}
	b.read, b.last = b.read+len(input), input[len(input)-1]
	b.text += len(input) + bytes.Count(input, []byte("\n"))
	switch {
	case b.overrun():
		b.hold.forfeit()
	case b.held > 0 || b.text <= allowance:
	case b.hold.resize(s.batchSize + b.room):
		b.held = b.room
	default:
		s.settle()
		if s.awaitRoom(b.hold, b.room) {
			b.held = b.room
		}
	}
}

// overrun tells of a block that will be refused whatever follows. Stuffed dots
// and what was read beyond its end do not make one.
func (b block) overrun() bool { return b.read > b.limit+b.limit/2+inputSize }

// mayBreakOff tells of an overrun at a place that cannot be inside the closing line.
func (b block) mayBreakOff() bool { return b.overrun() && b.last != '.' && b.last != '\r' }

// awaitRoom gets room in a budget, or else ends the session.
func (s *session) awaitRoom(h *hold, size int) bool {
	if !s.reserve(h, size, s.limits.idle) {
		s.end(errShed)
	}
	return s.ctx.Err() == nil
}

func (s *session) reserve(h *hold, size int, patience time.Duration) bool {
	if h.resize(size) {
		return true
	}
	s.flush()
	s.rest()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	return h.reserve(ctx, size, s.isPeer())
}
