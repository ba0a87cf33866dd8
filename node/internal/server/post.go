package server

import (
	"errors"
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
)

func (s *session) post([]string) {
	s.reply("340 send article")
	raw, err := s.readBlock(s.o.Settings.MaxSize)
	if errors.Is(err, onntp.ErrTooLarge) {
		s.reply(fmt.Sprintf("441 %s: this node takes articles of at most %d octets", article.Size, s.o.Settings.MaxSize))
		return
	} else if err != nil {
		return
	}
	s.kept = cap(raw)
	if err := s.accept(rules.Origin{Name: s.login.peer, Staged: s.stagedByID()}, s.kept, raw)[0]; err != nil {
		s.reply("441 ", onntp.Printable(err.Error()))
		return
	}
	s.dropStoredBlobs()
	s.reply("240 article received")
}

// accept hands articles of size octets in all to the judge, once there is room.
func (s *session) accept(from rules.Origin, size int, raws ...[]byte) []error {
	s.flush()
	s.rest()
	if err := s.judging.Acquire(s.ctx, int64(size)); err != nil {
		results := make([]error, len(raws))
		for i := range results {
			results[i] = article.Refuse(article.Later, "the connection is being closed; try again")
		}
		return results
	}
	defer s.judging.Release(int64(size))
	s.charge(0) // the client is not to blame for this wait
	return s.o.Judge.Accept(s.ctx, from, raws...)
}
