package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// script is a connection whose client has said everything in advance.
type script struct {
	net.Conn
	in     io.Reader
	out    io.Writer
	writes int
}

func (s *script) Read(p []byte) (int, error)     { return s.in.Read(p) }
func (*script) Close() error                     { return nil }
func (*script) RemoteAddr() net.Addr             { return &net.UnixAddr{} }
func (*script) SetDeadline(time.Time) error      { return nil }
func (*script) SetReadDeadline(time.Time) error  { return nil }
func (*script) SetWriteDeadline(time.Time) error { return nil }

func (s *script) Write(p []byte) (int, error) {
	s.writes++
	return s.out.Write(p)
}

func (f *fixture) play(in io.Reader) string {
	var out strings.Builder
	newSession(context.Background(), f.server, &script{in: in, out: &out}).run()
	for number, m := range f.server.meetings.open { // or the next dialogue would find them
		m.end.Stop()
		delete(f.server.meetings.open, number)
	}
	return out.String()
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// No input may panic, leak, or be answered differently for how it is cut into packets.
func FuzzDialogue(fuzz *testing.F) {
	f, _ := prepare(fuzz, withBlobs, func(s *setup) {
		s.authDelay = 0
		s.options = func(_ *fixture, o *Options) { o.Random = zeros{} }
	})
	// The seeds hold only articles that the node has, so that the store stays as it is.
	a := f.add(".text\n")
	labels := f.create("labels", `"type":"channel"`).Group
	f.Take(fuzz, f.marking(labels, "", a.ID.String()))
	login := "AUTHINFO USER friend\r\nAUTHINFO PASS open sesame\r\n"
	for _, seed := range []string{
		"CAPABILITIES\r\nMODE READER\r\nHELP\r\nLIST\nLIST NEWSGROUPS *[a-z]?,!x\r\nLIST UNSEENET.NODEINFO\r\nQUIT\r\n",
		"GROUP " + f.group + "\r\nNEXT\r\nARTICLE\r\nLAST\r\nHEAD 2\r\nXOVER 1-\r\nHDR Control 1-2\r\nLISTGROUP " + f.group + " 2-\r\n",
		fmt.Sprint("BODY ", a.ID, "\r\nOVER ", a.ID, "\r\nNEWNEWS * 260101 000000 GMT\r\nNEWGROUPS 20260101 000000\r\n"),
		"POST\r\n" + stuffed(a.Raw) + "XUN-WATCH *\r\nx\r\nDONE\r\nDATE\r\n",
		fmt.Sprint(login, takeThis(a), "CHECK ", a.ID, "\r\nIHAVE ", unknownID, "\r\n", stuffed(a.Raw), takeThis(f.manifest)),
		"XUN-PEER " + f.server.o.Key.Public().String() + "\r\nXUN-PEER-PROOF ed25519:AAAA\r\n",
		"XUN-MANIFESTS\r\n" + f.group + " <x>\r\n.\r\nXUN-RECONCILE\r\n" + strings.Repeat("0", 64) + " end L 0\r\n.\r\n",
		fmt.Sprintf("XUNMEET OPEN %s.onion %s\r\nXUNMEET LOOKUP 1 %[2]s\r\nXUNMEET OPEN %[1]s.onion %[2]s\r\n", strings.Repeat("a", 56), strings.Repeat("0", 32)),
		fmt.Sprint(fetchOf(a), "\r\nXUN-FETCH ", unknownID, " ", f.group, "\r\n"),
		fmt.Sprint("XUN-MARKS\r\nchannel ", labels, "\r\npost ", a.ID, "\r\nkey ", a.Author, "\r\n.\r\n"),
		blobPost("abc") + "\r\nabcBLOB " + blobID("abc") + "\r\n",
	} {
		fuzz.Add([]byte(seed))
	}
	fuzz.Fuzz(func(t *testing.T, input []byte) {
		whole, inPieces := f.play(bytes.NewReader(input)), f.play(iotest.OneByteReader(bytes.NewReader(input)))
		if whole != inPieces {
			t.Errorf("in one piece:\n%q\noctet by octet:\n%q", whole, inPieces)
		}
		if lines := strings.Count(whole, "\r\n"); !strings.HasSuffix(whole, "\r\n") || strings.Count(whole, "\n") != lines || strings.Count(whole, "\r") != lines {
			t.Errorf("a broken line in %q", whole)
		}
		if log := f.log.String(); strings.Contains(log, "level=ERROR") {
			t.Fatal(log)
		}
		f.checkAllGivenBack(t)
	})
}

func BenchmarkReading(b *testing.B) {
	f, _ := prepare(b)
	var articles strings.Builder
	for i := range 1000 {
		fmt.Fprint(&articles, "ARTICLE ", f.add(fmt.Sprint(i, strings.Repeat("A line of some length.\n", 50))).ID, "\r\n")
	}
	for name, input := range map[string]string{
		"1000 articles": articles.String(), "1000 overviews": "GROUP " + f.group + "\r\nOVER 2-\r\n",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			conn := &script{out: io.Discard}
			for b.Loop() {
				conn.in = strings.NewReader(input)
				newSession(b.Context(), f.server, conn).run()
			}
			b.ReportMetric(float64(conn.writes)/float64(b.N), "writes/op")
		})
	}
}
