package server

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/store"
)

// wish is one line of XUN-MANIFESTS: a group, and the manifest that the client holds of it, if any.
type wish struct{ group, held string }

// manifests follows UN-RFC 0041 section 2.
func (s *session) manifests([]string) {
	if wishes := s.readWishes(); wishes != nil && s.seek(false, groupsOf(wishes)...) {
		s.grant(wishes)
	}
}

// readWishes gives nil if it has answered, or the session has ended.
func (s *session) readWishes() []wish {
	request, err := s.readBlock(&s.requestHold, maxManifests*onntp.MaxLine)
	if errors.Is(err, onntp.ErrTooLarge) {
		s.reply("501 more than ", strconv.Itoa(maxManifests), " lines")
		return nil
	} else if err != nil {
		return nil
	}
	wishes, err := parseWishes(string(request))
	switch {
	case err != nil:
		s.reply("501 ", err.Error())
	case !s.isPeer() && !s.manifestsAsked.allow(s.o.Now(), manifestsPerMinute, time.Minute):
		s.reply("400 too many manifest requests; wait a minute")
	default:
		return wishes
	}
	return nil
}

func groupsOf(wishes []wish) []string {
	groups := make([]string, len(wishes))
	for i, w := range wishes {
		groups[i] = w.group
	}
	return groups
}

func parseWishes(request string) ([]wish, error) {
	if n := strings.Count(request, "\n"); n < 1 || n > maxManifests {
		return nil, fmt.Errorf("between 1 and %d lines", maxManifests)
	}
	var wishes []wish
	named := map[string]bool{}
	for line := range strings.Lines(request) {
		var words []string
		if len(line) <= onntp.MaxLine {
			words = strings.Fields(line)
		}
		w := wish{argument(words, 0, ""), argument(words, 1, "<>")}
		if w.group == "" || len(words) > 2 || !isMessageID(w.held) || !strings.HasSuffix(w.held, ">") {
			return nil, errors.New("malformed line: <group-id> [<message-id>]")
		}
		if named[w.group] {
			return nil, errors.New("a Group ID appears twice")
		}
		wishes, named[w.group] = append(wishes, w), true
	}
	return wishes, nil
}

func (s *session) grant(wishes []wish) {
	s.reply("296 ", strconv.Itoa(len(wishes)), " manifests follow")
	room := maxManifestsAnswer
	for _, w := range wishes {
		var err error
		if room >= 0 {
			room, err = s.grantOne(w, room)
		}
		switch {
		case errors.Is(err, store.ErrNotFound):
			s.reply("411 ", onntp.Printable(w.group))
		case err != nil:
			s.fault(err)
			return
		case room < 0:
			s.reply("431 ", onntp.Printable(w.group))
		}
		if !s.pause() {
			return
		}
	}
}

// grantOne gives the room that is left. If that is below zero, it sent nothing.
func (s *session) grantOne(w wish, room int) (int, error) {
	g, err := s.o.Judge.Group(w.group)
	if err != nil {
		return room, err
	}
	id := g.Manifest.String()
	if id == w.held {
		s.reply("223 0 ", id, " ", g.ID)
		return room, nil
	}
	a, err := s.o.Store.Article(g.Manifest)
	if room -= len(a.Raw); err == nil && room >= 0 {
		s.reply("220 0 ", id, " ", g.ID)
		s.putLines(a.Raw)
		s.reply(".")
	}
	return room, err
}
