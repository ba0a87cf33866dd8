package server

import (
	"errors"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/overview"
	"unseenet-box/node/internal/rules"
)

const fetchesPerMinute = 30 // UN-RFC 0060 section 6.2, step 6

// fetch gives the article that a share names (UN-RFC 0060 section 6.1).
func (s *session) fetch(args []string) {
	group := strings.Clone(argument(args, 1, ""))
	if _, _, ok := manifest.SplitID(group); !ok || len(args) != 2 || !isMessageID(args[0]) || !strings.HasSuffix(args[0], ">") {
		s.reply("501 syntax: XUN-FETCH <message-id> <group-id>")
		return
	}
	id, ok := article.ParseID(args[0])
	if !ok {
		s.reply(noSuchArticle)
		return
	}
	raw, err := s.targets.Known(id, group)
	if errors.Is(err, rules.ErrTargetUnknown) {
		if !s.isPeer() && !s.fetches.allow(s.o.Now(), fetchesPerMinute, time.Minute) {
			s.reply("436 too many fetches; try again in a minute")
			return
		}
		s.flush()
		s.rest()
		s.excused(func() { s.targets.Fetch(s.ctx, id, group) })
		if !s.proceed() {
			return
		}
		raw, err = s.targets.Known(id, group)
	}
	switch {
	case err == nil:
		s.status("220 ", 0, overview.Header(raw, "Message-ID"))
		s.putLines(raw)
		s.reply(".")
	case errors.Is(err, rules.ErrTargetUnknown):
		s.reply("436 try later")
	case errors.Is(err, rules.ErrTargetGone):
		s.reply(noSuchArticle)
	case errors.Is(err, rules.ErrNotFetched):
		s.reply("503 not fetched here")
	default:
		s.fault(err)
	}
}
