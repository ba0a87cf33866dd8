//go:build slow

package bench

import (
	"bytes"
	"slices"
	"testing"

	innserver "unseenet-box/internal/interop/inn"
)

// innStarter makes an INN under dir, with a CNFS buffer that holds some 200,000 articles, and gives what starts it.
func innStarter(t testing.TB, dir string, groups []string) func(testing.TB) *server {
	s := innserver.Start(t, innserver.Options{Groups: groups, BufferKiB: 1 << 20, Under: dir})
	s.Stop()
	return func(t testing.TB) *server {
		t.Cleanup(s.Stop)
		s.Start()
		return &server{family: s.Pids(), readers: s.Addr, peers: s.FeedAddr, stop: s.Stop}
	}
}

// forINN adds a Path and a mail address, and makes a manifest an ordinary article.
func forINN(raw []byte) []byte {
	const path = "Path: not-for-mail\r\n"
	if head, rest, ok := bytes.Cut(raw, []byte("\r\nFrom: ")); ok {
		name, rest, _ := bytes.Cut(rest, []byte("\r\n"))
		return slices.Concat([]byte(path), head, []byte("\r\nFrom: "), name, []byte(" <author@example.org>\r\n"), rest)
	}
	return slices.Concat([]byte(path+"From: owner@example.org\r\nSubject: A manifest\r\n"),
		bytes.Replace(raw, []byte("\r\nControl:"), []byte("\r\nX-Control:"), 1))
}
