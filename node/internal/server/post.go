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
	raw, err := s.readBlock(&s.articleHold, s.o.Settings.MaxSize)
	if errors.Is(err, onntp.ErrTooLarge) {
		s.reply(fmt.Sprintf("441 %s: this node takes articles of at most %d octets", article.Size, s.o.Settings.MaxSize))
		return
	} else if err != nil {
		return
	}
	if err := s.accept(rules.Origin{Name: s.login.peer, Staged: s.stagedByID()}, raw)[0]; err != nil {
		s.reply("441 ", onntp.Printable(err.Error()))
		return
	}
	s.dropStoredBlobs()
	s.reply("240 article received")
}

func (s *session) accept(from rules.Origin, raws ...[]byte) (results []error) {
	s.flush()
	s.rest()
	s.excused(func() { results = s.o.Judge.Accept(s.ctx, from, raws...) })
	return results
}
