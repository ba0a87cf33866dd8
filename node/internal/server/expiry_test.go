package server

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

func TestRFC0029Section5NoCommandOffersAnExpiredGroup(t *testing.T) {
	f := start(t)
	feed := f.create("feed", fmt.Sprintf(`"type":"channel","view":"feed","expires":%q`, manifest.FormatExpires(f.now().Add(time.Hour))))
	ordinary := f.manifest
	f.group = feed.Group
	post := f.add("an entry")
	all := strings.Repeat("0", 64) + " end "
	reconcile, selected := "XUN-RECONCILE\r\n"+all+"L 0\r\n.", f.dial()
	selected.ask("GROUP "+feed.Group, "211 ")
	selected.list("NEWNEWS feed@* 20260101 000000", "230 ", ids(feed, post)...)
	selected.list(reconcile, "295 ", all+"L 1", fmt.Sprintf("%x %s", sha256.Sum256([]byte(feed.Group)), feed.ID))

	f.pass(time.Hour + time.Second)
	for _, c := range []caller{f.dial(), f.peer()} {
		for _, id := range ids(feed, post) {
			for _, command := range []string{"ARTICLE ", "HEAD ", "BODY ", "STAT "} {
				c.ask(command+id, "430 ")
			}
		}
		c.ask(fetchOf(post), "503 ") // as for any group that it lacks, with nobody to ask
		c.ask("GROUP "+feed.Group, "411 ")
		c.ask("LISTGROUP "+feed.Group, "411 ")
		c.list("LIST ACTIVE feed@*", "215 ")
		c.list("NEWNEWS * 20260101 000000", "230 ", ids(ordinary)...)
		c.list(reconcile, "295 ", all+"L 0")
		c.ask("XUN-MANIFESTS\r\n"+feed.Group+"\r\n.", "296 ")
		c.want("411 " + feed.Group)
		c.post(f.sign("too late"), "441 group: ")
	}
	for _, command := range []string{"ARTICLE 2", "OVER 1-2", "HDR Subject 1-2", "NEXT"} {
		selected.send(command + "\r\n")
		if line, err := selected.r.ReadString('\n'); err != nil || line[0] != '4' {
			t.Fatalf("%s in a group that was selected before it expired: %q, %v", command, line, err)
		}
	}
}

func TestRFC0044Section7_1TheAnswerIsTooSoon(t *testing.T) {
	f := start(t)
	const state = `"type":"state","state":"sealed"`
	f.create("state", state)
	f.pass(50 * time.Minute)
	f.dial().post(articletest.Manifest(t, articletest.Key("owner"), "state", f.now(), state+`,"serial":2`), "441 too soon: ")
}
