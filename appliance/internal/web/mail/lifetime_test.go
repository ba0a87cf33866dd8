package mailscreens_test

import (
	"fmt"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

func TestRFC0029Section4_1AFirstPrivatePostGivesTheFullLifetime(t *testing.T) {
	s, cy := newScene(t), articletest.Key("cy")
	s.makeInbox("cy", fmt.Sprintf(`,"expires":%q`, manifest.FormatExpires(s.Now().Add(60*day))))
	b := s.Open(s.Stick(fmt.Sprintf(`"cy":{"seed":"%x"}`, cy.Seed())))
	before := s.Served(cy, "inbox").Expires.Sub(s.Now())
	s.send(b, fp("ann"), "Hello", "my first").Says("Sent.")
	b.Settle()
	if after := s.Served(cy, "inbox").Expires.Sub(s.Now()); before != 60*day || after != 730*day {
		t.Errorf("the inbox had %v left, and has %v", before, after)
	}
}
