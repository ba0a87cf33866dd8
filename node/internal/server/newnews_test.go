package server

import (
	"testing"
	"time"

	"unseenet-box/internal/manifest"
)

func TestRFC0017Section3StateThenArrivalsThenRemovals(t *testing.T) {
	f := start(t)
	doomed := f.create("sci.doomed", "")
	f.pass(3 * manifest.Day)
	removal := f.control(doomed.Group, "rmgroup")
	post := f.add("new")
	young := f.create("sci.young", "")
	since := func(age time.Duration) string { return f.now().Add(-age).UTC().Format("NEWNEWS * 20060102 150405 GMT") }

	c := f.dial()
	c.list(since(24*time.Hour-time.Second), "230 ", ids(post, young, removal)...)
	c.list(since(24*time.Hour), "230 ", ids(f.manifest, young, post, removal)...)
	c.ask("ARTICLE "+removal.ID.String(), "220 ")
}
