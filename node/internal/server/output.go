package server

import (
	"log/slog"
	"strconv"
	"time"
)

// grab gives the answers that are not yet sent, to append to. An idle session has no buffer.
func (s *session) grab() []byte {
	if s.out == nil {
		s.out = s.outputs.Get().(*[outputSize]byte)[:0]
	}
	return s.out
}

// Write adds to the answers. Like the three below, it never waits.
func (s *session) Write(p []byte) (int, error) {
	s.out = append(s.grab(), p...)
	return len(p), nil
}

func (s *session) put(parts ...string) {
	s.out = s.grab()
	for _, part := range parts {
		s.out = append(s.out, part...)
	}
}

func (s *session) putNumber(n int64) { s.out = strconv.AppendInt(s.grab(), n, 10) }

// reply adds the rest of a line. Other people's text comes here only through onntp.Printable.
func (s *session) reply(parts ...string) {
	s.put(parts...)
	s.put("\r\n")
}

// retract takes back the answer to the present command. It must come before any pause.
func (s *session) retract() { s.out = s.out[:s.answerAt] }

// fault answers for a store that failed. Half a list must not pass for a whole
// one, so in the middle of an answer it hangs up.
func (s *session) fault(err error) {
	s.log.note(slog.LevelError, "cannot read the store for a client", slog.String("error", err.Error()))
	if s.midAnswer {
		s.end(errGone)
		return
	}
	s.retract()
	s.reply("403 the node cannot read its store; try again later")
}

func (s *session) flush() {
	if s.out == nil {
		return
	}
	s.send(s.out)
	if cap(s.out) == outputSize {
		s.outputs.Put((*[outputSize]byte)(s.out[:outputSize]))
	}
	s.out, s.answerAt = nil, 0
}

// send gives up the turn only if the client keeps it waiting.
func (s *session) send(p []byte) {
	if s.garbled || len(p) == 0 {
		return
	}
	n := s.conn.writeNow(p)
	s.moved(n)
	if n == len(p) {
		return
	}
	s.attend()
	err := s.deadline(s.conn.SetWriteDeadline, time.Now().Add(s.limits.idle))
	if err == nil {
		n, err = s.conn.Write(p[n:])
		s.moved(n)
	}
	if err != nil {
		s.garbled = true
		s.end(errGone)
	}
}
