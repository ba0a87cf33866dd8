//go:build slow

package peering_test

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/rig"
)

// serveMillion lists a million Message-IDs, which no real node here could be filled with
// in time, and has an article for the first few alone. It counts what is asked for.
func serveMillion(conn net.Conn, real []*article.Article, asked *atomic.Int64) {
	defer conn.Close()
	held := map[string][]byte{}
	for _, a := range real {
		held[a.ID.String()] = a.Raw
	}
	w := bufio.NewWriter(conn)
	fmt.Fprint(w, "200 ready\r\n")
	for lines := bufio.NewScanner(conn); w.Flush() == nil && lines.Scan(); {
		switch command, id, _ := strings.Cut(lines.Text(), " "); command {
		case "CAPABILITIES":
			fmt.Fprint(w, "101 follows\r\n.\r\n")
		case "DATE":
			fmt.Fprint(w, "111 ", time.Now().UTC().Format("20060102150405\r\n"))
		case "NEWNEWS":
			fmt.Fprint(w, "230 follows\r\n")
			for _, a := range real {
				fmt.Fprint(w, a.ID, "\r\n")
			}
			for i := range uint32(1_000_000) {
				var id article.ID
				binary.BigEndian.PutUint32(id[:], i*2654435761)
				fmt.Fprint(w, id, "\r\n")
			}
			fmt.Fprint(w, ".\r\n")
		default:
			if asked.Add(1); held[id] == nil {
				fmt.Fprint(w, "430 no such article\r\n")
			} else {
				fmt.Fprintf(w, "220 0 %s\r\n%s.\r\n", id, held[id])
			}
		}
	}
}

func TestAListOfAMillionStaysUnderTheMemoryCeiling(t *testing.T) {
	t.Parallel()
	const ceilingKiB = 64 << 10
	group := newGroup(t, "alt.test", "")
	real := []*article.Article{group, newPost(t, group, "The first of many")}
	l, err := net.Listen("tcp", rig.FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	var asked atomic.Int64
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go serveMillion(conn, real, &asked)
		}
	}()
	n := newNode(t, box(), "puller")
	n.Plain, n.peers = true, fmt.Sprintf("[[peer]]\nname = \"large\"\naddress = %q\n", l.Addr())
	n.start()
	n.gets(real...)
	n.eventually("gives the peer up", func() bool { return strings.Contains(n.Output(), "missing, forged") })
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.Pid()))
	_, peakText, _ := strings.Cut(string(status), "VmHWM:")
	var peak int
	if _, err := fmt.Sscan(peakText, &peak); err != nil || peak > ceilingKiB || asked.Load() > 10_000 {
		t.Errorf("the peak was %d KiB, and %d articles were asked for (%v)", peak, asked.Load(), err)
	}
	t.Logf("peak %d KiB", peak)
}
