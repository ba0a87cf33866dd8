package server

import (
	"errors"
	"strings"

	"unseenet-box/internal/onntp"
	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/store"
)

func (s *session) list(args []string) {
	pattern := wildmat.Pattern(argument(args, 1, "*"))
	switch strings.ToUpper(argument(args, 0, "ACTIVE")) {
	case "ACTIVE":
		s.listGroups("215 list follows", pattern, func(g store.Group) error {
			s.putActive(g)
			return nil
		})
	case "NEWSGROUPS":
		s.listGroups("215 descriptions follow", pattern, func(g store.Group) error {
			s.reply(g.ID, "\t", onntp.Printable(g.Title))
			return nil
		})
	case "OVERVIEW.FMT":
		// RFC 3977 section 8.4.2 allows the old names of :bytes and :lines, and slrn uses XOVER only with them.
		s.lines("215 order of fields in overview database",
			"Subject:", "From:", "Date:", "Message-ID:", "References:", "Bytes:", "Lines:", "Xref:full")
	case "HEADERS":
		s.lines("215 headers and metadata items supported", ":", ":bytes", ":lines")
	case "UNSEENET.NODEINFO", "UNSEENET-NODEINFO":
		s.lines("215 node information follows", s.nodeInfo())
	default:
		s.unknown(args)
	}
}

// newGroups dates a group by the earliest article held of it, which is its first
// manifest unless that was replaced and has expired.
func (s *session) newGroups(args []string) {
	since, ok := parseMoment(argument(args, 0, ""), argument(args, 1, ""), s.o.Now())
	if !ok {
		s.reply("501 syntax: NEWGROUPS yyyymmdd hhmmss [GMT]")
		return
	}
	s.listGroups("231 list of new groups follows", wildmat.All, func(g store.Group) error {
		e, err := s.first(g.ID, span{g.Low, g.High})
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err == nil && !e.Received.Before(since) {
			s.putActive(g)
		}
		return err
	})
}

func (s *session) putActive(g store.Group) {
	s.put(g.ID, " ")
	s.putNumber(g.High)
	s.put(" ")
	s.putNumber(g.Low)
	s.reply(" y")
}

func (s *session) listGroups(status string, pattern wildmat.Pattern, use func(store.Group) error) {
	s.reply(status)
	if s.groups(pattern, use) {
		s.reply(".")
	}
}

// groups goes through the ordinary groups (UN-RFC 0040 section 3) that are still carried
// (UN-RFC 0055 section 3.4) and have not stopped (UN-RFC 0038 section 7), and tells whether it got to the end.
func (s *session) groups(pattern wildmat.Pattern, use func(store.Group) error) bool {
	after := ""
	return pages(s, func(limit int) ([]store.Group, error) {
		return s.o.Store.Groups(after, limit)
	}, func(g store.Group) error {
		if after = g.ID; !pattern.Match(g.ID) || !g.Local && !s.o.Judge.Carries(g.ID) || !s.o.Judge.Listed(g.ID) {
			return nil
		}
		return use(g)
	})
}
