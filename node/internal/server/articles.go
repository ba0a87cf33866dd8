package server

import (
	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/overview"
	"unseenet-box/node/internal/store"
)

const noSuchArticle = "430 no such article"

func (s *session) article(args []string) { s.serve(args, "220 ", true, true) }
func (s *session) head(args []string)    { s.serve(args, "221 ", true, false) }
func (s *session) body(args []string)    { s.serve(args, "222 ", false, true) }

func (s *session) stat(args []string) {
	c, ok := s.choose(args)
	if !ok {
		return
	}
	if _, err := s.o.Judge.Entry(c.id); s.found(err, c.gone) {
		s.point("223 ", c)
	}
}

func (s *session) serve(args []string, code string, withHead, withBody bool) {
	c, ok := s.choose(args)
	if !ok {
		return
	}
	room := s.rooms.Get().(*[]byte)
	defer s.rooms.Put(room)
	raw, err := s.o.Judge.Raw(room, c.id)
	if !s.found(err, c.gone) {
		return
	}
	s.point(code, c)
	head, body := overview.Split(raw)
	if withHead {
		s.putLines(head)
		s.putReaderHeaders(c.number)
	}
	if withHead && withBody {
		s.reply()
	}
	if withBody {
		s.putLines(body)
	}
	s.reply(".")
}

// choice is the article that a command names.
type choice struct {
	id     article.ID
	idText string
	number int64  // 0 if it was named by Message-ID
	gone   string // the answer if it is not held
}

// choose reads a Message-ID, a number or nothing (RFC 3977 section 6.2), and answers if that fails.
func (s *session) choose(args []string) (choice, bool) {
	c := choice{number: s.current, gone: noCurrent}
	ok := true
	switch {
	case len(args) > 0 && isMessageID(args[0]):
		id, ok := article.ParseID(args[0])
		if !ok {
			s.reply(noSuchArticle)
		}
		return choice{id: id, idText: args[0], gone: noSuchArticle}, ok
	case s.group == "":
		s.reply(noGroupSelected)
		return c, false
	case len(args) > 0:
		c.gone = "423 no such article number"
		c.number, ok = parseNumber(args[0])
	}
	if !ok {
		s.reply("501 syntax: an article is named by its number or its <message-id>")
		return c, false
	}
	e, err := s.first(s.group, span{c.number, c.number})
	c.id, c.idText = e.ID, e.ID.String()
	return c, s.found(err, c.gone)
}

// point begins the answer, and makes an article that was named by number the current one.
func (s *session) point(code string, c choice) {
	if c.number != 0 {
		s.current = c.number
	}
	s.status(code, c.number, c.idText)
}

func (s *session) status(code string, number int64, id string) {
	s.put(code)
	s.putNumber(number)
	s.reply(" ", id)
}

func (s *session) putLines(text []byte) {
	_ = onntp.WriteLines(s, text) // a session's Write cannot fail
}

// putReaderHeaders adds what newsreaders need and peers must not get (UN-RFC 0005 section 3).
func (s *session) putReaderHeaders(number int64) {
	if s.isPeer() {
		return
	}
	s.reply("Path: not-for-mail")
	if number != 0 {
		s.put("Xref: ")
		s.putXref(number)
		s.reply()
	}
}

func (s *session) putXref(number int64) {
	s.put("unseenet ", s.group, ":")
	s.putNumber(number)
}

// byID fetches an article, and answers if that fails.
func (s *session) byID(word string) (store.Article, bool) {
	id, ok := article.ParseID(word)
	if !ok {
		s.reply(noSuchArticle)
		return store.Article{}, false
	}
	a, err := s.o.Judge.Article(id)
	return a, s.found(err, noSuchArticle)
}
