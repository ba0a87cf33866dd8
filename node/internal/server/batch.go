package server

import (
	"context"
	"log/slog"
	"slices"

	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
)

// enqueue lets offers that follow one another share a visit to the judge and a sync.
func (s *session) enqueue(o offer) {
	s.batch = append(s.batch, o)
	s.batchSize += cap(o.raw) + onntp.MaxLine // the ID keeps its whole line alive
	full := len(s.batch) >= maxBatch || s.batchSize >= maxBatchSize || !s.isPeer() && s.batchSize >= maxStrangerBatchSize
	if !s.fitBatch() || full && !s.runAhead() {
		s.settle()
	}
}

// fitBatch holds room for the batch and the article being read, if it is to be had at once.
func (s *session) fitBatch() bool {
	return s.articleHold.resize(chargeable(s.batchSize + s.block.held))
}

// runAhead judges a peer's long batch, and leaves it to be synced while the next is read and
// judged. So no core waits for the disk. It tells whether the batch was such a one.
func (s *session) runAhead() bool {
	if !s.isPeer() || s.batchSize < longBatchSize || !slices.ContainsFunc(s.batch, offer.unjudged) {
		return false
	}
	finish, syncing := s.judge(s.batch), make(chan []offer, 1)
	s.answerSynced()
	go func() { syncing <- finish() }()
	s.syncing, s.batch, s.batchSize = syncing, nil, 0
	s.fitBatch()
	return true
}

// answerSynced answers the batch that runAhead has left, if there is one.
func (s *session) answerSynced() {
	if syncing := s.syncing; syncing != nil {
		var offers []offer
		s.syncing = nil
		s.aside(func(context.Context) { offers = <-syncing })
		s.answer(offers)
	}
}

// settle answers every offer so far, in order.
func (s *session) settle() {
	if s.answerSynced(); len(s.batch) > 0 {
		s.answer(s.decide(s.batch))
		s.batch, s.batchSize = nil, 0
		s.fitBatch()
	}
}

func (s *session) answer(offers []offer) {
	codes := [...]string{wanted: "238 ", had: "438 ", taken: "239 ", refused: "439 ", deferred: "431 "}
	for _, o := range offers {
		s.reply(codes[o.verdict], onntp.Printable(o.id))
	}
}

// decide gives every offer a verdict that may be sent.
func (s *session) decide(offers []offer) []offer {
	if slices.ContainsFunc(offers, func(o offer) bool { return o.unjudged() || o.verdict == had }) {
		finish := s.judge(offers)
		s.aside(func(context.Context) { finish() })
	}
	return offers
}

// judge is decide up to the sync, and lets go of the articles. finish does the rest, on any goroutine.
func (s *session) judge(offers []offer) (finish func() []offer) {
	var raws [][]byte
	for i, o := range offers {
		if o.unjudged() {
			raws, offers[i].raw = append(raws, o.raw), nil
		}
	}
	var await func() []error
	s.aside(func(ctx context.Context) {
		await = s.o.Judge.Begin(ctx, rules.Origin{Peer: true, Name: s.login.peer}, raws...)
	})
	return func() []offer {
		results := await()
		unsynced := slices.ContainsFunc(offers, func(o offer) bool { return o.verdict == had }) && !s.sync()
		for i, o := range offers {
			if o.unjudged() {
				offers[i].verdict, results = verdictOf(results[0]), results[1:]
			} else if o.verdict == had && unsynced {
				offers[i].verdict = deferred
			}
		}
		return offers
	}
}

// awaitSync is sync on the session's own goroutine.
func (s *session) awaitSync() (synced bool) {
	s.aside(func(context.Context) { synced = s.sync() })
	return synced
}

// sync tells whether all that the store has shown so far is on the disk.
func (s *Server) sync() bool {
	err := s.o.Store.Sync()
	if err != nil {
		s.log.note(slog.LevelError, "cannot sync the store; senders are told to try again", slog.String("error", err.Error()))
	}
	return err == nil
}
