package server

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
)

func (s *session) post([]string) {
	arrive := s.posts.expect()
	defer arrive()
	s.reply("340 send article")
	raw, err := s.readBlock(&s.articleHold, s.o.Settings.MaxSize)
	if errors.Is(err, onntp.ErrTooLarge) {
		s.reply(fmt.Sprintf("441 %s: this node takes articles of at most %d octets", article.Size, s.o.Settings.MaxSize))
		return
	} else if err != nil {
		return
	}
	from := rules.Origin{Name: s.login.peer, Staged: s.stagedByID(), Posted: true}
	if s.o.Upstream.Handles() {
		arrive()
		s.aside(func(ctx context.Context) { err = s.o.Upstream.Post(ctx, from, raw) })
	} else {
		s.aside(func(ctx context.Context) {
			finish := s.o.Judge.Begin(ctx, from, raw)
			arrive()
			s.posts.await()
			err = finish()[0]
		})
	}
	if err != nil {
		s.reply(fitted("441 " + err.Error()))
		return
	}
	s.dropStoredBlobs()
	s.reply("240 article received")
}

// aside waits for something other than the client, without a turn. The answer so far must be empty.
func (s *session) aside(wait func(context.Context)) {
	s.flush()
	s.rest()
	s.excused(func() { wait(s.ctx) })
}

// fitted makes one line of an answer that may hold another node's words.
func fitted(answer string) string {
	answer = onntp.Printable(answer)
	return strings.ToValidUTF8(answer[:min(len(answer), onntp.MaxLine-len("\r\n"))], "")
}
