package qemu

import (
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
)

// monitor speaks QMP.
type monitor struct {
	asking  sync.Mutex
	conn    net.Conn
	answers chan message

	mu     sync.Mutex
	events map[string]int
}

type message struct {
	Event  string
	Data   struct{ Device string }
	Return json.RawMessage
	Error  *struct{ Desc string }
}

func newMonitor(conn net.Conn) *monitor {
	m := &monitor{conn: conn, answers: make(chan message, 1), events: map[string]int{}}
	go func() {
		defer close(m.answers)
		for decoder := json.NewDecoder(conn); ; {
			var got message
			if decoder.Decode(&got) != nil {
				return
			}
			if got.Return != nil || got.Error != nil {
				m.answers <- got
			}
			m.mu.Lock()
			m.events[strings.TrimSpace(got.Event+" "+got.Data.Device)]++
			m.mu.Unlock()
		}
	}()
	return m
}

// Command runs a QMP command, whose arguments are a JSON object, and gives what it returns.
func (g *Guest) Command(t testing.TB, name, arguments string) json.RawMessage {
	t.Helper()
	g.qmp.asking.Lock()
	defer g.qmp.asking.Unlock()
	_, err := fmt.Fprintf(g.qmp.conn, `{"execute":%q,"arguments":%s}`+"\n", name, arguments)
	check(t, err)
	answer, open := <-g.qmp.answers
	if !open {
		t.Fatalf("QEMU ended during %s: %s", name, g.file("stderr"))
	}
	if answer.Error != nil {
		t.Fatalf("QEMU refuses %s: %s", name, answer.Error.Desc)
	}
	return answer.Return
}

// Events counts the QMP events of one name so far, such as RESET and WATCHDOG. That of a device has its id after the name.
func (g *Guest) Events(name string) int {
	g.qmp.mu.Lock()
	defer g.qmp.mu.Unlock()
	return g.qmp.events[name]
}

// Plug puts in the stick whose image is the file.
func (g *Guest) Plug(t testing.TB, stick string) {
	t.Helper()
	g.plugged++
	id := fmt.Sprint("stick", g.plugged)
	g.sticks[stick] = id
	g.Command(t, "blockdev-add", fmt.Sprintf(`{"node-name":%q,"driver":"raw","file":{"driver":"file","filename":%q}}`, id, stick))
	g.Command(t, "device_add", fmt.Sprintf(`{"driver":"usb-storage","id":%q,"drive":%[1]q,"removable":true}`, id))
}

// Pull takes a stick out without warning. Under QEMU 7.2 the Pi aborts if it is being written to.
func (g *Guest) Pull(t testing.TB, stick string) {
	t.Helper()
	id := g.sticks[stick]
	g.Command(t, "device_del", fmt.Sprintf(`{"id":%q}`, id))
	g.Await(t, "the stick is out", func() bool { return g.Events("DEVICE_DELETED "+id) > 0 })
	g.Command(t, "blockdev-del", fmt.Sprintf(`{"node-name":%q}`, id))
	delete(g.sticks, stick)
}

// SetLink plugs the cable in or pulls it.
func (g *Guest) SetLink(t testing.TB, up bool) {
	t.Helper()
	g.Command(t, "set_link", fmt.Sprintf(`{"name":"port","up":%t}`, up))
}

// LimitCard lets the card move so many octets a second. 1 is a card that has stopped answering, and 0 lifts the limit.
func (g *Guest) LimitCard(t testing.TB, rate int) {
	t.Helper()
	g.Command(t, "block_set_io_throttle", fmt.Sprintf(`{"device":"card","bps":%d,"bps_rd":0,"bps_wr":0,"iops":0,"iops_rd":0,"iops_wr":0}`, rate))
}
