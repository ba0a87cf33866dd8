package server

import (
	"errors"

	"unseenet-box/node/internal/store"
)

// gatewayed answers XUN-GATEWAYED, by which the box's own page learns a group's standing, or without
// an argument where the directory is. It holds the store's writer, so strangers do not get it.
func (s *session) gatewayed(args []string) {
	if !s.local {
		s.unknown(args)
		return
	}
	if len(args) == 0 {
		if held := s.o.Judge.GatewayDirectories(); len(held) > 0 {
			s.reply("288 ", held[0])
		} else {
			s.reply("411 the gateway directory has not come")
		}
		return
	}
	switch standing, err := s.o.Judge.Standing(args[0]); {
	case errors.Is(err, store.ErrNotFound), err == nil && !s.o.Judge.Serves(args[0]):
		s.reply("411 no such group")
	case err != nil:
		s.fault(err)
	default:
		s.reply("288 ", standing.String())
	}
}
