//go:build slow

package stress_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/interop/rig"
)

const (
	crowdSize = 1000
	takeThis  = login + "TAKETHIS <aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa@unseenet>\r\n"
	iHave     = login + "IHAVE <aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa@unseenet>\r\n"
)

func ranges(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "%064x %064x L 0\r\n", i, i+1)
	}
	return text.String()
}

func stalledInBlocks(b *box) []visit {
	return []visit{
		stall(b.t, "POST\r\n"+lines(58000)), stall(b.t, takeThis+lines(58000)), stall(b.t, iHave+lines(58000)),
		stall(b.t, "XUN-MANIFESTS\r\n"+lines(125000)), stall(b.t, "XUN-RECONCILE\r\n"+ranges(4000)),
	}
}

// neverReading asks for up to 58 MB, also in the largest rows that there can be.
func neverReading(b *box) []visit {
	c := b.client()
	defer c.Close()
	for range 40 {
		must(b.t, c.Post(b.sign(0, "References: "+strings.Repeat("<a@b> ", 10000)).Raw))
	}
	group := "GROUP " + b.group + "\r\n"
	return []visit{
		stall(b.t, strings.Repeat(fmt.Sprint("ARTICLE ", b.large.ID, "\r\n"), 1000)),
		stall(b.t, group+strings.Repeat("OVER 1-\r\n", 25)),
		stall(b.t, "XUN-RECONCILE\r\n"+ranges(4096)+".\r\n"),
	}
}

func watching(b *box) []visit {
	return []visit{stall(b.t, "XUN-WATCH *\r\n"), stall(b.t, "XUN-WATCH "+strings.Repeat("*t", 200)+"\r\n")}
}

func holdingBlobs(b *box) []visit {
	stored, staged := bytes.Repeat([]byte("s"), blob.MaxSize), bytes.Repeat([]byte("t"), blob.MaxSize)
	b.servesBlob(stored)
	command := fmt.Sprint("BLOBPOST ", blob.ID(staged), " ", len(staged), "\r\n")
	return []visit{
		stage(b.t, command, staged), stage(b.t, command, staged[1:]), stage(b.t, "BLOB "+blob.ID(stored)+"\r\n", nil),
	}
}

func withoutEnd(*box) []visit {
	return []visit{
		flood("", "x"), flood("", "\r\n"), flood("XUN-WATCH *\r\n", "x\r\n"),
		flood("POST\r\n", "x"), flood("POST\r\n", lines(80)), flood(takeThis, lines(80)), flood(iHave, "\n"),
		flood("XUN-MANIFESTS\r\n", lines(80)), flood("XUN-RECONCILE\r\n", ranges(4096)),
	}
}

func working(b *box) []visit {
	forged := string(b.large.Raw) + "forged\r\n.\r\n"
	return []visit{
		flood("", fmt.Sprint("ARTICLE ", b.large.ID, "\r\n")),
		flood("GROUP "+b.group+"\r\n", "HDR Signature 1-\r\n"),
		flood("", "NEWNEWS "+strings.Repeat("*t", 200)+" 19700101 000000\r\n"),
		flood("", "POST\r\n"+forged), flood(login, fmt.Sprint("TAKETHIS ", b.large.ID, "\r\n", forged)),
		flood("", "XUN-RECONCILE\r\n"+ranges(4096)+".\r\n"),
	}
}

func everything(b *box) (all []visit) {
	for _, kind := range []func(*box) []visit{stalledInBlocks, neverReading, watching, holdingBlobs, withoutEnd, working} {
		all = append(all, kind(b)...)
	}
	return all
}

func TestAThousandConnections(t *testing.T) {
	for _, siege := range []struct {
		name   string
		visits func(*box) []visit
	}{
		{"stalled in a block", stalledInBlocks}, {"never reading", neverReading}, {"watching", watching},
		{"holding blobs", holdingBlobs}, {"sending without end", withoutEnd}, {"making work", working}, {"all at once", everything},
	} {
		t.Run(siege.name, func(t *testing.T) {
			b := startBox(t)
			gather(t, b.Addr, crowdSize, siege.visits(b)...)
			var longest time.Duration
			for range 3 {
				longest = max(longest, b.serves())
			}
			t.Logf("longest wait %v", longest.Round(time.Millisecond))
			b.servesBlob(bytes.Repeat([]byte("h"), 1<<20))
			b.staysSmall()
		})
	}
}

// The first implementation keeps each of these whole.
func TestEndlessReconciliations(t *testing.T) {
	b := startBox(t)
	var items strings.Builder
	fmt.Fprintf(&items, "XUN-RECONCILE\r\n%064x end L 262144\r\n", 0)
	for i := range 140000 {
		fmt.Fprintf(&items, "%064x %s\r\n", i, article.ID{})
	}
	gather(t, b.Addr, 24, stall(t, items.String()))
	b.serves()
	b.staysSmall()
}

func TestOutOfFiles(t *testing.T) {
	b := startBox(t)
	const files = 100
	must(t, unix.Prlimit(b.Pid(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: files, Max: files}, nil))
	t.Run("crowd", func(t *testing.T) {
		gather(t, b.Addr, 2*files, stall(t, "DATE\r\n"))
		rig.Eventually(t, "the box has no file left", patience, func() bool {
			return strings.Contains(b.Output(), "too many open files")
		})
	})
	b.serves()
	b.staysSmall()
}

// servesBlob checks that a file goes in with its article, and comes out again.
func (b *box) servesBlob(data []byte) {
	b.t.Helper()
	a, id := b.attach(data), blob.ID(data)
	conn, err := net.Dial("tcp", b.Addr)
	must(b.t, err)
	defer conn.Close()
	r := bufio.NewReader(conn)
	// While others wait for room, the box rightly sheds a client that pauses between a file and its article.
	rest := string(data) + "POST\r\n" + string(a.Raw) + ".\r\nBLOB " + id + "\r\n"
	for _, step := range [][2]string{
		{"", "200"}, {fmt.Sprint("BLOBPOST ", id, " ", len(data), "\r\n"), "345"}, {rest, "245"}, {"", "340"}, {"", "240"}, {"", "226"},
	} {
		must(b.t, conn.SetDeadline(time.Now().Add(patience)))
		_, err := io.WriteString(conn, step[0])
		must(b.t, err)
		if answer, err := r.ReadString('\n'); !strings.HasPrefix(answer, step[1]) {
			b.t.Fatalf("got %q (%v), want %s", answer, err, step[1])
		}
	}
	got := make([]byte, len(data))
	if _, err := io.ReadFull(r, got); err != nil || !bytes.Equal(got, data) {
		b.t.Fatal("the blob came back changed: ", err)
	}
}
