package qemu

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// gpioData is the register that holds the eight lines of `virt`'s PL061, which Linux calls gpiochip0. Line 3 is its power key.
const gpioData = 0x90303fc

// pins speaks QEMU's qtest protocol.
type pins struct {
	mu      sync.Mutex
	conn    net.Conn
	answers *bufio.Reader
}

func newPins(conn net.Conn) *pins { return &pins{conn: conn, answers: bufio.NewReader(conn)} }

func (p *pins) ask(t testing.TB, line string) string {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := fmt.Fprintln(p.conn, line)
	check(t, err)
	answer, err := p.answers.ReadString('\n')
	check(t, err)
	value, ok := strings.CutPrefix(answer, "OK")
	if !ok {
		t.Fatalf("QEMU answers %q with %q", line, answer)
	}
	return strings.TrimSpace(value)
}

// Level is true while a GPIO line of `virt` is high.
func (g *Guest) Level(t testing.TB, line int) bool {
	t.Helper()
	levels, err := strconv.ParseUint(g.pins.ask(t, fmt.Sprintf("readl %#x", gpioData)), 0, 64)
	check(t, err)
	return levels>>line&1 == 1
}

// SetLevel drives an input line of `virt`. Every line is low after a reset.
func (g *Guest) SetLevel(t testing.TB, line int, high bool) {
	t.Helper()
	const folder = "/machine/unattached"
	var devices []struct{ Name, Type string }
	check(t, json.Unmarshal(g.Command(t, "qom-list", `{"path":"`+folder+`"}`), &devices))
	level := 0
	if high {
		level = 1
	}
	for _, device := range devices {
		if device.Type == "child<pl061>" {
			g.pins.ask(t, fmt.Sprintf("set_irq_in %s/%s unnamed-gpio-in %d %d", folder, device.Name, line, level))
			return
		}
	}
	t.Fatal("the machine has no PL061")
}
