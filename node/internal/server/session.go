package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"unseenet-box/internal/onntp"
)

// ending is why a session ends, as its last line tells the client.
type ending string

func (e ending) Error() string { return string(e) }

const (
	errGone     ending = "" // nothing more is said
	errIdle     ending = "400 idle for too long; connect again"
	errFull     ending = "400 too many connections, try another node"
	errShed     ending = "400 the node is short of memory and this connection was the slowest; try again later"
	errEndless  ending = "400 the input is too large and has no end in sight"
	errRounds   ending = "400 too many reconciliation rounds; connect again"
	errPanic    ending = "400 the node failed at this command; connect again"
	errStopping ending = "400 the node is stopping; try again later"
)

// session is one connection. Other goroutines use only end and heard.
type session struct {
	*Server
	ctx   context.Context
	end   context.CancelCauseFunc
	heard atomic.Int64 // when octets last moved, as a Duration since started

	conn      socket
	in        *bufio.Reader
	block     block
	streaming bool // the last read filled its buffer, so more may be there
	watching  bool // another goroutine waits on in

	out       []byte
	answerAt  int  // where in out the present command's answer begins
	midAnswer bool // part of that answer may have been sent
	garbled   bool // a write failed, so nothing can follow it

	working   bool // it has a turn
	turnBegan time.Time
	effort    int // its work added up, and halved at each wait for the client

	articleHold, requestHold, answerHold, blobHold hold
	kept                                           int // octets that the present answer keeps beyond what it reserved

	local    bool // it came over loopback; Tor's visitors come over a Unix socket
	admitted bool // it has a seat, or is a peer
	login    login
	group    string
	current  int64 // 0 for none

	batch     []offer
	batchSize int
	syncing   <-chan []offer // brings the batch before that one; nil if it has been answered
	staged    []stagedBlob

	manifestsAsked, fetches, meetingOpens, meetingLookUps recent
	rounds                                                int
}

func newSession(ctx context.Context, server *Server, conn net.Conn) *session {
	s := &session{Server: server, conn: newSocket(conn)}
	if from, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
		s.local = from.IP.IsLoopback()
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.in = bufio.NewReaderSize(s, inputSize)
	shed := func() { s.end(errShed) }
	s.articleHold, s.requestHold = hold{budget: s.articles, shed: shed}, hold{budget: s.requests, shed: shed}
	s.answerHold, s.blobHold = hold{budget: s.answers, shed: shed}, hold{budget: s.blobs, shed: shed}
	s.moved(0)
	s.admitted = s.seats.enter(s)
	return s
}

func (s *session) run() {
	interrupted := make(chan struct{})
	context.AfterFunc(s.ctx, func() {
		_ = s.conn.SetDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	s.converse()
	s.end(errGone)
	s.rest()
	if s.syncing != nil {
		<-s.syncing
	}
	for _, h := range []*hold{&s.articleHold, &s.requestHold, &s.answerHold, &s.blobHold} {
		h.resize(0)
	}
	s.seats.leave(s)
	<-interrupted
	s.farewell()
	_ = s.conn.Close()
}

func (s *session) converse() {
	defer s.survive()
	s.reply("200 Unseenet node (", onntp.Printable(s.o.Software), ") ready (posting ok)")
	var line []byte
	for s.ctx.Err() == nil {
		var err error
		line, err = onntp.ReadLine(s.in, line[:0], onntp.MaxLine)
		switch {
		case errors.Is(s.inputError(err), onntp.ErrTooLarge):
			s.settle()
			s.reply("501 line too long; a command is at most 512 octets")
		case err == nil && s.proceed():
			s.execute(strings.Fields(string(line)))
		}
	}
}

// survive lets a panic end this session alone.
func (s *session) survive() {
	value := recover()
	if value == nil {
		return
	}
	// Any other value might repeat what the client asked for.
	what := fmt.Sprintf("%T", value)
	if err, ok := value.(runtime.Error); ok {
		what = err.Error()
	}
	s.log.note(slog.LevelError, "a connection met a bug and was closed; please report this",
		slog.String("panic", what), slog.String("stack", string(debug.Stack())))
	s.out = s.out[:min(s.answerAt, len(s.out))]
	s.end(errPanic)
}

// farewell says why the session ended, if that can be done in step and soon.
func (s *session) farewell() {
	why, ours := errors.AsType[ending](context.Cause(s.ctx))
	if !ours {
		why = errStopping
	}
	switch why {
	case errShed:
		s.log.note(slog.LevelWarn, "short of memory for connections; closed the slowest")
	case errFull:
		s.log.note(slog.LevelWarn, "too many clients; turned one away", slog.Int("max_clients", s.seats.size))
	}
	if why == errGone || s.garbled || s.midAnswer {
		return
	}
	// A copy, so that the large buffer is free while this waits.
	last := []byte(string(s.out) + string(why) + "\r\n")
	s.out, s.batch, s.staged = nil, nil, nil
	patience := time.Second
	if len(last) > allowance {
		patience = time.Millisecond
	}
	if s.conn.SetWriteDeadline(time.Now().Add(patience)) == nil {
		_, _ = s.conn.Write(last)
	}
}

func (s *session) execute(words []string) {
	if len(words) == 0 {
		return
	}
	name := strings.ToUpper(words[0])
	if !s.admitted && !allowedInLobby(name) {
		if s.admitted = s.seats.claim(s); !s.admitted {
			s.end(errFull)
			return
		}
	}
	if name != "CHECK" && name != "TAKETHIS" {
		if s.settle(); !s.working && !s.proceed() {
			return
		}
	}
	s.exert(stepEffort)
	s.dropStaleBlobs()
	s.answerAt = len(s.out)
	command(name)(s, words[1:])
	if s.ctx.Err() == nil {
		s.midAnswer, s.kept = false, 0
		s.requestHold.resize(0)
		s.fitBatch()
	}
}

func allowedInLobby(name string) bool {
	return name == "CAPABILITIES" || name == "AUTHINFO" || name == "XUN-PEER" || name == "XUN-PEER-PROOF" || name == "QUIT"
}
