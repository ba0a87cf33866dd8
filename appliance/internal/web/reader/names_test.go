package reader_test

import (
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
)

func TestRFC0029Section7NoPostIsShownUnderASubName(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", `"view":"chat"`)
	certificate := articletest.Certificate(t, articletest.Key("issuer"), "sonia@lorensen", keyOf("ada"), 1, time.Now(), `"kind":"sub","parent":"lorensen"`)
	g.Say("ada", "hello", "From: sonia@lorensen", "Name-Certificate: "+keys.B64([]byte(certificate)))
	g.Say("bo", "hello", "From: @lorensen")
	s.shows(s.group(g.ID), 200, "sonia at lorensen with the fingerprint", "lorensen with the fingerprint "+keyOf("bo").Fingerprint(), "!@lorensen")
}
