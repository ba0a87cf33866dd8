package server

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/article"
)

func TestWatch(t *testing.T) {
	f := start(t)
	f.add("before")
	c := f.dial()
	c.ask("XUN-WATCH alt.*", "290 watching")
	f.create("sci.other", "")
	a := f.add("during")
	c.want(fmt.Sprint("291 ", f.group, " 3 ", a.ID))
	c.send("DATE\r\n" + strings.Repeat("x", 9000) + "\r\n")
	b := f.add("more")
	c.want(fmt.Sprint("291 ", f.group, " 4 ", b.ID))
	f.control(f.group, "rmgroup")
	c.ask("done\r\nXUN-WATCH\r\nDONE\r\nDATE", "292 done")
	c.want("290 ")
	c.want("292 ")
	c.want("111 ")
}

func TestOnlyAWatcherOutlastsIdleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, s := prepare(t)
		began, idle, watcher := time.Now(), f.pipe(), f.pipe()
		watcher.ask("XUN-WATCH *", "290 ")
		watcher.want("293 keepalive")
		if idle.hungUp("400 idle for too long; connect again"); time.Since(began) != s.idle {
			t.Errorf("it was closed after %v", time.Since(began))
		}
		for range 3 {
			watcher.want("293 keepalive")
		}
	})
}

func TestManifests(t *testing.T) {
	f := start(t)
	other := f.create("sci.other", "")
	c := f.dial()
	c.ask(fmt.Sprint("XUN-MANIFESTS\r\n", f.group, " ", f.manifest.ID, "\r\nno.such\x1b\r\n", other.Group, " ", unknownID, "\r\n."), "296 3 manifests follow")
	c.want(fmt.Sprint("223 0 ", f.manifest.ID, " ", f.group))
	c.want("411 no.such ")
	c.want(fmt.Sprint("220 0 ", other.ID, " ", other.Group))
	if got := c.block(); got != string(other.Raw) {
		t.Errorf("got %q", got)
	}

	var tooMany string
	for i := range maxManifests + 1 {
		tooMany += fmt.Sprint(i, "\r\n")
	}
	for _, bad := range []string{"", "\r\n", "a b\r\n", "a <b> c\r\n", "a\r\na\r\n", tooMany, strings.Repeat("x", 200000) + "\r\n"} {
		c.ask("XUN-MANIFESTS\r\n"+bad+".", "501 ")
	}
}

func TestManifestsStopAtAMebibyte(t *testing.T) {
	f := start(t)
	var big []*article.Article
	request := "XUN-MANIFESTS\r\n"
	for i := range 18 {
		big = append(big, f.create(fmt.Sprint("alt.big", i), fmt.Sprintf(`"x":%q`, strings.Repeat("x", 60000))))
		request += big[i].Group + "\r\n"
	}
	c := f.dial()
	c.ask(request+f.group+"\r\nno.such\r\n.", "296 20 ")
	for _, m := range big[:17] {
		c.want(fmt.Sprint("220 0 ", m.ID, " ", m.Group))
		c.block()
	}
	for _, group := range []string{big[17].Group, f.group, "no.such"} {
		c.want("431 " + group)
	}
}

func TestOnlyStrangersAreRationed(t *testing.T) {
	const manifests = "XUN-MANIFESTS\r\nno.such\r\n."
	reconcile := "XUN-RECONCILE\r\n" + strings.Repeat("0", 64) + " end L 0\r\n."
	f := start(t)
	stranger, peer := f.dial(), f.peer()
	for i := range 70 {
		peer.ask(manifests, "296 ")
		peer.want("411 ")
		peer.ask(reconcile, "295 ")
		peer.block()
		if i < 60 {
			stranger.ask(manifests, "296 ")
			stranger.want("411 ")
		}
		if i < 64 {
			stranger.ask(reconcile, "295 ")
			stranger.block()
		}
	}
	stranger.ask(manifests, "400 too many manifest requests; wait a minute")
	f.pass(time.Minute)
	stranger.ask(manifests, "296 ")
	stranger.want("411 ")
	stranger.send(reconcile + "\r\n")
	stranger.hungUp("400 too many reconciliation rounds; connect again")
}

func TestReconcile(t *testing.T) {
	f := start(t)
	inbox := f.create("inbox", `"type":"inbox"`)
	all := strings.Repeat("0", 64) + " end "
	c := f.dial()
	for _, bad := range []string{"nonsense\r\nmore\r\n", all + "L 1\r\n", strings.Repeat("x", 9000) + "\r\n..\r\n"} {
		c.ask("XUN-RECONCILE\r\n"+bad+".", "501 ")
	}
	c.list("XUN-RECONCILE\r\n"+all+"L 0\r\n.", "295 reconcile", all+"L 1", fmt.Sprintf("%x %s", sha256.Sum256([]byte(inbox.Group)), inbox.ID))
}
