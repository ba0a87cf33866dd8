package server

import (
	"context"
	"errors"
	"strconv"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/upstream"
)

// boxCapabilities are those that no other program has.
func (s *session) boxCapabilities() (own []string) {
	if s.o.Upstream.CanAsk() {
		own = append(own, onntp.NewestCapability)
	}
	if s.o.Hidden && s.local {
		own = append(own, onntp.HiddenCapability)
	}
	return own
}

// price is what a client must pay for its post to get through.
func (s *session) price() upstream.Price {
	return s.o.Upstream.Price(upstream.Price{MinPow: s.o.Settings.MinPow, MinRipe: s.o.Settings.MinRipe})
}

// seek holds an answer while a partial node fetches what it lacks (UN-RFC 0040 section 8),
// and tells whether the session goes on. A peer is not served so, or two could ask each other.
func (s *session) seek(withArticles bool, groups ...string) bool {
	if s.isPeer() {
		return true
	}
	hold := s.o.Upstream.Seek(withArticles, groups...)
	if hold == nil {
		return true
	}
	s.aside(hold)
	return s.proceed()
}

// newest answers XUN-NEWEST, which docs/node/posting.md defines.
func (s *session) newest([]string) {
	wishes := s.readWishes()
	if wishes == nil {
		return
	} else if !s.o.Upstream.CanAsk() {
		s.reply("503 this node has no other to ask")
		return
	}
	var found map[string]*article.Article
	var err error
	s.aside(func(ctx context.Context) { found, err = s.o.Upstream.Newest(ctx, groupsOf(wishes)) })
	if errors.Is(err, upstream.ErrNotOneKey) {
		s.reply("501 ", err.Error())
		return
	} else if err != nil {
		s.reply(fitted("436 " + err.Error()))
		return
	}
	// One key's manifests are few, so they go out together.
	s.reply("296 ", strconv.Itoa(len(wishes)), " manifests follow")
	for _, w := range wishes {
		if a := found[w.group]; a == nil {
			s.reply("411 ", onntp.Printable(w.group))
		} else {
			s.reply("220 0 ", a.ID.String(), " ", a.Group)
			_ = onntp.WriteBlock(s, a.Raw) // s takes everything
		}
	}
}
