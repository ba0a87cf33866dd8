package server

import (
	"errors"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
)

const peersOnly = "480 peer authentication required"

// verdict is what becomes of an article that a peer offers.
type verdict int

const (
	unjudged verdict = iota
	wanted
	had // not to be said before a sync: the peer forgets the article
	taken
	refused
	deferred
)

// offer is a CHECK or TAKETHIS that is not yet answered (RFC 4644).
type offer struct {
	id      string
	raw     []byte
	verdict verdict
}

func (o offer) unjudged() bool { return o.verdict == unjudged }

func (s *session) mayFeed() bool {
	return s.isPeer() || !s.o.Settings.RequirePeerAuth && !s.login.barred
}

func (s *session) check(args []string) {
	if len(args) == 0 || !s.mayFeed() {
		s.refuseFeed("CHECK", args)
		return
	}
	if slices.ContainsFunc(s.batch, func(o offer) bool { return o.unjudged() && o.id == args[0] }) {
		s.settle()
	}
	s.enqueue(s.lookUp(args[0]))
}

func (s *session) takeThis(args []string) {
	switch {
	case len(args) == 0:
		s.refuseFeed("TAKETHIS", args)
	case s.mayFeed():
		if o, ok := s.receive(args[0]); ok {
			s.enqueue(o)
		}
	case s.skipBlock():
		s.enqueue(offer{id: args[0], verdict: refused})
	}
}

func (s *session) ihave(args []string) {
	if len(args) == 0 || !s.mayFeed() {
		s.refuseFeed("IHAVE", args)
		return
	}
	o := s.lookUp(args[0])
	if o.verdict == wanted {
		s.reply("335 send it")
		var ok bool
		if o, ok = s.receive(args[0]); !ok {
			return
		}
	}
	switch s.decide([]offer{o})[0].verdict {
	case had:
		s.reply("435 not wanted")
	case taken:
		s.reply("235 transferred")
	case refused:
		s.reply("437 rejected")
	default:
		s.reply("436 try again later")
	}
}

func (s *session) refuseFeed(name string, args []string) {
	s.settle()
	if len(args) == 0 {
		s.reply("501 syntax: ", name, " <message-id>")
	} else {
		s.reply(peersOnly)
	}
}

func (s *session) lookUp(word string) offer {
	if id, ok := article.ParseID(word); ok && s.o.Store.Seen(id) {
		return offer{id: word, verdict: had}
	}
	if s.o.Judge.Doubt() != nil { // it would be put off once it was sent
		return offer{id: word, verdict: deferred}
	}
	return offer{id: word, verdict: wanted}
}

// receive reads an article, and tells whether the session goes on. The network takes
// an article under any offered ID: its own follows from its content.
func (s *session) receive(id string) (offer, bool) {
	raw, err := s.readBlock(&s.articleHold, s.o.Settings.MaxSize)
	if err != nil {
		return offer{id: id, verdict: refused}, errors.Is(err, onntp.ErrTooLarge)
	}
	return offer{id: id, raw: raw}, true
}

func verdictOf(result error) verdict {
	switch {
	case result == nil:
		return taken
	case article.ReasonOf(result) == article.Later:
		return deferred
	}
	return refused
}
