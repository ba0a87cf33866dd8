package server

import (
	"strings"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/node/internal/settings"
)

func TestNothingMakesAPeerAfterNoPeer(t *testing.T) {
	key := articletest.Key("keyed").Public()
	f := start(t, func(s *setup) {
		s.RequirePeerAuth = false
		s.Peers = append(s.Peers, settings.Peer{Name: "keyed", Key: &key})
	})
	a := f.sign("offered")
	c := f.dial()
	c.ask("CHECK "+unknownID, "238 ")
	c.ask("AUTHINFO USER friend", "381 ")
	c.ask("XUN-PEER "+key.String(), "383 ")

	c.ask("XUN-NOPEER", "290 ")
	c.ask("AUTHINFO PASS open sesame", "502 ")
	c.ask("XUN-PEER-PROOF x", "482 ")
	c.ask("XUN-PEER "+key.String(), "502 ")
	c.ask("CHECK "+unknownID, "480 ")
	c.ask("IHAVE "+unknownID, "480 ")
	c.send(takeThis(a))
	c.want("439 ")
	c.ask("CAPABILITIES", "101 ")
	if list := c.block(); strings.Contains(list, "IHAVE") || strings.Contains(list, "AUTHINFO") || !strings.Contains(list, "POST") {
		t.Errorf("capabilities:\n%s", list)
	}
	c.post(a, "240 ")

	f.peer().ask("XUN-NOPEER", "502 ")
}
