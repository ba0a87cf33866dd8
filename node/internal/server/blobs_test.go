package server

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/postage"
)

func withBlobs(s *setup) { s.Blobs.Enabled, s.Blobs.MaxSize = true, blob.MaxSize }

func blobID(data string) string { return blob.ID([]byte(data)) }

func blobPost(data string) string { return fmt.Sprint("BLOBPOST ", blobID(data), " ", len(data)) }

func (c caller) stage(data string) {
	c.t.Helper()
	c.ask(blobPost(data), "345 ")
	c.send(data)
	c.want("245 blob staged")
}

func (c caller) fetch(data string) {
	c.t.Helper()
	c.ask("BLOB "+blobID(data), fmt.Sprint("226 ", len(data), " ", blobID(data)))
	got := make([]byte, len(data))
	if _, err := io.ReadFull(c.r, got); err != nil || string(got) != data {
		c.t.Fatal("the blob came back changed: ", err)
	}
}

func (f *fixture) attach(data string) *article.Article {
	draft := articletest.Draft(f.group, f.now(), "see the file", "From: Ann", "Subject: A file", fmt.Sprint("Blobs: ", blobID(data), "=", len(data)),
		fmt.Sprint("Attachment-1: ", blobID(data), "; type=text/plain; size=", len(data)))
	a, err := article.Sign(f.t.Context(), draft, articletest.Key("owner"), postage.Floor+postage.BlobBits(int64(len(data))))
	if err != nil {
		f.t.Fatal(err)
	}
	return a
}

func TestBlobsGoWithTheirArticle(t *testing.T) {
	f := start(t, withBlobs)
	data := strings.Repeat("\r\n.\r\n\x00\xff", 100000)
	a := f.attach(data)
	c, other := f.dial(), f.dial()
	c.stage(data)
	c.ask(blobPost(data), "245 ")
	c.ask("BLOB "+blobID(data), "430 ")
	other.post(a, "441 blobs: ")
	c.post(a, "240 ")
	f.holding(f.server.blobs, 0)
	other.fetch(data)
	other.ask(blobPost(data), "245 ")

	if err := f.Judge.RefuseBlob(blobID(data), ""); err != nil {
		t.Fatal(err)
	}
	c.ask("BLOB "+blobID(data), "430 no such blob")
	c.ask(blobPost(data), "445 refused")

	f.peer().ask(takeThis(f.attach("on its way"))+"DATE", "239 ")
	c.ask("BLOB "+blobID("on its way"), "436 try later")
}

func TestStagingLimits(t *testing.T) {
	off := start(t).dial()
	off.ask(blobPost("x"), "445 unsupported")
	off.ask("BLOB "+blobID("x"), "430 ")

	f := start(t, withBlobs)
	c := f.dial()
	for size, want := range map[string]string{"0": "445 size", "4194305": "445 size", "99999999999999999999": "445 size", "-1": "501 "} {
		c.ask("BLOBPOST "+blobID("x")+" "+size, want)
	}
	c.ask(blobPost("x"), "345 ")
	c.send("y")
	c.want("445 hash")
	for _, data := range []string{"a", "b", "c", "d"} {
		c.stage(data)
	}
	c.ask(blobPost("e"), "445 limit")

	f.pass(time.Hour)
	c.post(f.attach("a"), "441 blobs: ")
	c.stage(strings.Repeat("a", blob.MaxSize))
	c.stage(strings.Repeat("b", blob.MaxSize))
	c.ask(blobPost("e"), "445 limit")
}

func TestStallersMakeRoomForBlobs(t *testing.T) {
	f := start(t, withBlobs, func(s *setup) { s.blobBudget, s.grace = 1000, 50*time.Millisecond })
	midway, staged := f.dial(), f.dial()
	midway.ask(blobPost(strings.Repeat("m", 500)), "345 ")
	staged.stage(strings.Repeat("s", 500))

	honest, data := f.dial(), strings.Repeat("h", 900)
	honest.stage(data)
	honest.post(f.attach(data), "240 ")
	honest.fetch(data)
	midway.hungUp(string(errShed))
	staged.hungUp(string(errShed))
}

func TestHoldersWithinTheirGraceStay(t *testing.T) {
	f := start(t, withBlobs, func(s *setup) { s.blobBudget, s.grace, s.blobWait = 1000, time.Hour, 50*time.Millisecond })
	stored, data := strings.Repeat("s", 200), strings.Repeat("d", 900)
	first, second := f.dial(), f.dial()
	first.stage(stored)
	first.post(f.attach(stored), "240 ")
	first.stage(data)
	second.ask(blobPost(data), blobBusy)
	second.ask("BLOB "+blobID(stored), "436 ")
	first.post(f.attach(data), "240 ")
	second.fetch(data)
}
