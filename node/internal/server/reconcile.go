package server

import (
	"errors"

	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/reconcile"
)

// The most that an answer keeps, which is one list of items, and that a request does.
const (
	listRoom   = 256 << 10
	rangesRoom = 512 << 10
)

// reconcile answers one round of UN-RFC 0040 section 4.3.
func (s *session) reconcile([]string) {
	request, malformed := s.readRanges()
	if s.ctx.Err() != nil {
		return
	}
	if s.rounds++; s.rounds > reconcile.MaxRounds && !s.isPeer() {
		s.flush()
		s.end(errRounds)
		return
	}
	if malformed != nil {
		s.reply("501 ", onntp.Printable(malformed.Error()))
		return
	}
	if !s.awaitRoom(&s.requestHold, max(s.requestHold.asked, listRoom)) {
		return
	}
	s.reply("295 reconcile")
	err := request.Answer(s.o.Judge.CarriedKeys(), func(line string) error {
		if s.reply(line); !s.pause() {
			return errGone
		}
		return nil
	})
	if err == nil {
		s.reply(".")
	} else if s.ctx.Err() == nil {
		s.fault(err)
	}
}

// readRanges reads to the end of the block whatever is wrong with it, or else ends the session.
func (s *session) readRanges() (*reconcile.Request, error) {
	tooLarge := errors.New("reconciliation message too large")
	request, size := new(reconcile.Request), 0
	var malformed error
	s.beginBlock(&s.requestHold, rangesRoom+listRoom, maxReconcile)
	err := onntp.EachLine(s.in, onntp.MaxLine, func(line []byte) error {
		if size += len(line) + len("\r\n"); size > maxReconcile {
			malformed = tooLarge
		} else {
			malformed = request.Add(line)
		}
		return malformed
	})
	s.endBlock()
	switch {
	case err == nil:
		return request, request.Close()
	case errors.Is(err, onntp.ErrTooLarge):
		malformed = tooLarge
	case malformed == nil:
		return nil, s.inputError(err)
	}
	s.requestHold.resize(0)
	s.skipBlock()
	return nil, malformed
}
