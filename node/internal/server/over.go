package server

import (
	"errors"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/overview"
	"unseenet-box/node/internal/store"
)

const emptyRange = "423 no articles in that range"

// table is an answer with a line for each article (RFC 3977 sections 8.3 and 8.5).
type table struct {
	status string
	// none is the answer to a range without articles, or "" for an empty table.
	none string
	// fromText tells whether cell needs the article's text; else it gets its overview.
	fromText bool
	// cell adds what follows the number on a line.
	cell func(number int64, source []byte)
}

func (s *session) over(args []string) { s.overviews(args, emptyRange) }

// xover lists an empty range as INN does, which newsreaders have come to rely on.
func (s *session) xover(args []string) { s.overviews(args, "") }

func (s *session) overviews(args []string, none string) {
	s.tabulate(args, table{status: "224 overview information follows", none: none, cell: func(number int64, text []byte) {
		s.out = append(append(append(s.out, '\t'), text...), '\t')
		if number != 0 {
			s.put("Xref: ")
			s.putXref(number)
		}
	}})
}

func (s *session) hdr(args []string)  { s.headers(args, "225 headers follow") }
func (s *session) xhdr(args []string) { s.headers(args, "221 headers follow") }

func (s *session) headers(args []string, status string) {
	if len(args) == 0 {
		s.reply("501 syntax: HDR field [range|message-id]")
		return
	}
	name := strings.ToLower(strings.TrimSuffix(args[0], ":"))
	if name == "bytes" || name == "lines" { // as LIST OVERVIEW.FMT calls them
		name = ":" + name
	}
	position := overview.Position(name)
	fromText := position < 0 && name != "xref"
	s.tabulate(args[1:], table{status: status, none: emptyRange, fromText: fromText, cell: func(number int64, source []byte) {
		s.put(" ")
		switch {
		case fromText:
			s.put(onntp.Printable(overview.Header(source, name)))
		case position >= 0:
			s.out = append(s.out, overview.Field(source, position)...)
		case number != 0:
			s.putXref(number)
		}
	}})
}

func (s *session) tabulate(args []string, t table) {
	switch {
	case len(args) > 0 && isMessageID(args[0]):
		s.tabulateOne(args[0], t)
	case s.group == "":
		s.reply(noGroupSelected)
	case len(args) == 0:
		t.none = noCurrent
		s.tabulateSpan(span{s.current, s.current}, t)
	default:
		if numbers, ok := parseSpan(args[0]); ok {
			s.tabulateSpan(numbers, t)
		} else {
			s.reply(badRange)
		}
	}
}

func (s *session) tabulateOne(id string, t table) {
	held, ok := s.byID(id)
	if !ok {
		return
	}
	source := held.Raw
	if !t.fromText {
		a, err := article.Reread(held.Raw)
		if err != nil {
			s.fault(err)
			return
		}
		source = overview.Of(a)
	}
	s.reply(t.status)
	s.row(t, 0, source)
	s.reply(".")
}

func (s *session) tabulateSpan(numbers span, t table) {
	s.reply(t.status)
	walk := s.rowsFromOverviews
	if t.fromText {
		walk = s.rowsFromTexts
	}
	switch whole := walk(numbers, t); {
	case whole && !s.midAnswer && t.none != "": // no page, so no pause
		s.retract()
		s.reply(t.none)
	case whole:
		s.reply(".")
	}
}

func (s *session) rowsFromOverviews(numbers span, t table) bool {
	return pages(s, func(limit int) ([]store.Overview, error) {
		return orNone(s.o.Store.Overviews(s.group, numbers.from, numbers.to, limit))
	}, func(o store.Overview) error {
		numbers.from = o.Number + 1
		s.row(t, o.Number, o.Text)
		return nil
	})
}

func (s *session) rowsFromTexts(numbers span, t table) bool {
	return s.entries(numbers, func(e store.Entry) error {
		a, err := s.o.Store.Article(e.ID)
		if err == nil {
			s.row(t, e.Number, a.Raw)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return nil
	})
}

func (s *session) row(t table, number int64, source []byte) {
	s.putNumber(number)
	t.cell(number, source)
	s.out = append(s.out, "\r\n"...)
}
