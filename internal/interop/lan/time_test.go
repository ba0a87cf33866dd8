//go:build slow

package lan

import (
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

// chrony serves the host's time, and with -x never touches the clock. Without "local" it says that it has no time.
func (m *machine) chrony(config ...string) *daemon {
	m.t.Helper()
	m.run("install", "-d", "-m", "700", "/run/chrony")
	d := m.start(m.command(append([]string{peer("chronyd"), "-x", "-d", "-4", "-u", "root", "allow", "cmdport 0", "manual"}, config...)...))
	rig.Eventually(m.t, "chrony answers", limit, func() bool { return m.command(peer("chronyc"), "-h", chronySocket, "tracking").Run() == nil })
	return d
}

// chronyAhead serves a time that is ahead by so much. One that was told its date late would disagree with another.
func (m *machine) chronyAhead(by time.Duration) {
	m.t.Helper()
	rig.Eventually(m.t, "chrony is told its date promptly", limit, func() bool {
		d := m.chrony("local stratum 3")
		began := time.Now()
		m.run(peer("chronyc"), "-h", chronySocket, "settime", began.Add(by).Format("Jan 2, 2006 15:04:05"))
		prompt := time.Since(began) < 2*time.Second
		if !prompt {
			d.stop()
		}
		return prompt
	})
}

const chronySocket = "/run/chrony/chronyd.sock"

func (b *box) timed() {
	b.t.Helper()
	s := b.await("a time server agrees", func(s status) bool { return !s.Timed.IsZero() })
	if s.TimeDetail != "" || time.Since(s.Timed).Abs() > limit {
		b.t.Errorf("timed: %+v", s)
	}
}

func (b *box) untimed(detail string) {
	b.t.Helper()
	b.await(detail, func(s status) bool { return strings.Contains(s.TimeDetail, detail) })
	if slices.ContainsFunc(b.history(), func(s status) bool { return !s.Timed.IsZero() }) {
		b.t.Error("the box took its clock for right")
	}
}

func TestTheRoutersTimeServerIsAskedBeforeThePool(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	r.chrony("local stratum 3")
	server := r.dnsmasq("--dhcp-option=option:ntp-server,192.168.1.1")
	b, _ := r.plugBox("")
	b.timed()
	// The pool is rightly asked in a round in which the router's server was too slow.
	if !slices.ContainsFunc(b.history(), func(s status) bool { return s.TimeDetail != "" }) {
		lacks(t, server.output(), "pool.ntp.org")
	}
}

func TestThePoolIsAskedUntilItKnowsTheTime(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	unsure := r.chrony()
	r.dnsmasq("--address=/pool.ntp.org/192.168.1.1")
	b, _ := r.plugBox("")
	b.untimed("No time server answers")
	unsure.stop()
	r.chrony("local stratum 3")
	b.timed()
}

func TestAFarDateNeedsTwoServersAndTheOrderToSetTheClock(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	ahead := time.Until(time.Date(2040, time.May, 1, 12, 0, 0, 0, time.Local)) // NTP's seconds wrap in 2036
	r.chronyAhead(ahead)
	r.neighbour("2").chronyAhead(ahead)
	r.dnsmasq("--dhcp-option=option:ntp-server,192.168.1.1")
	alone, _ := r.plugBox("")
	both, _ := r.plugBox(`"Settings": {"network": {"time_servers": ["192.168.1.1", "192.168.1.2"]}}`)
	alone.untimed("Only one time server")
	both.untimed("the clock is wrong, but the box cannot set it")
	lacks(t, both.output(), "cannot set the clock") // it did not even try
}
