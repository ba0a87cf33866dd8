package peering

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/article"
)

// liar is a peer whose answer gives false for the commands that it answers honestly.
func (n *network) liar(answer func(w io.Writer, command, rest string) bool) *box {
	l := n.listen("liar")
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			serving.Go(func() { lie(conn, answer) })
		}
	})
	n.t.Cleanup(func() { _ = l.Close(); serving.Wait() })
	b := n.box("b")
	peer := b.list("liar")
	peer.Key, peer.Pull = nil, "*"
	return b
}

func lie(conn net.Conn, answer func(w io.Writer, command, rest string) bool) {
	defer conn.Close()
	fmt.Fprint(conn, "200 ready\r\n")
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		command, rest, _ := strings.Cut(lines.Text(), " ")
		if !answer(conn, command, rest) {
			fmt.Fprint(conn, map[string]string{
				"CAPABILITIES": "101 follows\r\n.\r\n", "DATE": "111 " + time.Now().UTC().Format("20060102150405\r\n"), "MODE": "203 ok\r\n",
				"NEWNEWS": "230 follows\r\n.\r\n", "ARTICLE": "430 no such article\r\n",
			}[command])
		}
	}
}

func listWithoutEnd(w io.Writer) {
	buffer := bufio.NewWriter(w)
	_, err := buffer.WriteString("230 follows\r\n")
	for i := uint64(0); err == nil; i++ {
		_, err = buffer.WriteString(madeUpID(i).String() + "\r\n")
	}
}

func TestALyingPeerCostsLittle(t *testing.T) {
	for name, served := range map[string]func(t *testing.T) string{
		"nothing": func(*testing.T) string { return "430 no such article\r\n" },
		"errors":  func(*testing.T) string { return "503 broken\r\n" },
		"rubbish": func(*testing.T) string { return "220 0 <a@b>\r\nrubbish\r\n.\r\n" },
		"another article": func(t *testing.T) string {
			return fmt.Sprintf("220 0 <a@b>\r\n%s.\r\n", newGroup(t, "alt.test", "").Raw)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				answer := served(t)
				b := n.liar(func(w io.Writer, command, _ string) bool {
					switch command {
					case "NEWNEWS":
						listWithoutEnd(w)
					case "ARTICLE":
						fmt.Fprint(w, answer)
					}
					return command == "NEWNEWS" || command == "ARTICLE"
				})
				p := newPuller(newTestPeer(t, b))
				p.passSize = 3 * maxWaste
				var running sync.WaitGroup
				running.Go(func() { p.run(t.Context()) })
				t.Cleanup(running.Wait)
				pass(45 * time.Minute)
				fetches := len(n.sent("b>liar", "ARTICLE"))
				if fetches < maxWaste || fetches > maxWaste+(fetchAhead+3)*fetchBatch || b.logged(errWasteful.Error()) != 1 {
					t.Errorf("%d fetches before the next pull is due", fetches)
				}
				if b.store.Seen(madeUpID(1)) {
					t.Error("a lie entered the history")
				}
			})
		})
	}
}

func TestOversizeAnswersEndThePullAndAreNotAskedForAgain(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		const listed = 20
		b := n.liar(func(w io.Writer, command, _ string) bool {
			switch command {
			case "NEWNEWS":
				fmt.Fprint(w, "230 follows\r\n")
				for i := range uint64(listed) {
					fmt.Fprint(w, madeUpID(i), "\r\n")
				}
			case "ARTICLE":
				fmt.Fprint(w, "220 0 <a@b>\r\n", strings.Repeat("x", 2*article.MaxSize), "\r\n")
			default:
				return false
			}
			fmt.Fprint(w, ".\r\n")
			return true
		})
		start(b)
		if pass(day); len(n.sent("b>liar", "ARTICLE")) != listed || b.logged(errWasteful.Error()) != 1 {
			t.Errorf("%d fetches", len(n.sent("b>liar", "ARTICLE")))
		}
	})
}

func TestAnswersThatAreNotAboutTheOfferSettleNothing(t *testing.T) {
	for name, answer := range map[string]string{
		"another ID": "438 " + article.ID{}.String() + "\r\n", "no ID": "438\r\n", "nonsense": "\x1b[2J\r\n", "busy": "400 busy\r\n", "silence": "",
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				b := n.liar(func(w io.Writer, command, _ string) bool {
					if command == "CHECK" {
						fmt.Fprint(w, answer)
					}
					return command == "CHECK"
				})
				start(b)
				group := newGroup(t, "alt.test", "")
				b.take(group)
				pass(2 * day)
				n.forget()
				if pass(2 * lastRetry); n.count("b>liar", "CHECK", group) == 0 || b.logged("WARN") != 1 || b.logged("\x1b") > 0 {
					t.Error("want it offered still, and one clean warning")
				}
			})
		})
	}
}
