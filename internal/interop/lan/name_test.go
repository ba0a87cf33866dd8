//go:build slow

package lan

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

type avahi struct {
	*daemon
	on *machine
}

// avahi runs without D-Bus. more is added to its configuration.
func (m *machine) avahi(name, more string) avahi {
	m.t.Helper()
	m.write("/run/passwd", "root:x:0:0::/:\navahi:x:0:0::/:\n") // it looks its user up even when it stays root
	m.write("/run/group", "root:x:0:\navahi:x:0:\n")
	m.run("mount", "--bind", "/run/passwd", "/etc/passwd")
	m.run("mount", "--bind", "/run/group", "/etc/group")
	m.write("/run/avahi.conf", "[server]\nhost-name="+name+"\nenable-dbus=no\nuse-ipv6=no\n[wide-area]\nenable-wide-area=no\n"+more)
	a := avahi{m.start(m.command(peer("avahi-daemon"), "--file", "/run/avahi.conf", "--no-drop-root", "--no-chroot", "--no-rlimits")), m}
	a.says("Server startup complete")
	return a
}

// lookUp asks as libnss-mdns does.
func (a avahi) lookUp(name string) string {
	conn, err := net.Dial("unix", a.on.path("/run/avahi-daemon/socket"))
	if err != nil {
		a.t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "RESOLVE-HOSTNAME-IPV4 %s.local\n", name)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func (a avahi) resolves(name, address string) {
	a.t.Helper()
	rig.Eventually(a.t, "Avahi finds "+name+" at "+address, limit, func() bool { return strings.HasSuffix(a.lookUp(name), " "+address+"\n") })
}

func (m *machine) dig(server string, question ...string) string {
	output, _ := m.command(append([]string{"dig", "-r", "+notcp", "+time=1", "+tries=1", "-p", "5353", "@" + server}, question...)...).Output() // silence is a failure to dig
	return string(output)
}

// resolves asks as a resolver does that knows only DNS.
func (m *machine) resolves(server, name, address string) {
	m.t.Helper()
	rig.Eventually(m.t, "dig finds "+name+" at "+address, limit, func() bool { return m.dig(server, "+short", name+".local") == address+"\n" })
}

func TestTheBoxAnswersToItsNameAloneAndSaysGoodbye(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	r.dnsmasq()
	b, _ := r.plugBox(`"Settings": {"network": {"name": "Attic.local"}}`)
	address := b.at(r.net)
	r.resolves(address, "ATTIC", address)
	var answer string
	rig.Eventually(t, "the box answers a question for AAAA", limit, func() bool {
		answer = r.dig(address, "attic.local", "AAAA")
		return strings.Contains(answer, "status:")
	})
	if !regexp.MustCompile(`NOERROR(?s:.*)attic\.local\.\s+10\s+IN\s+NSEC\s+attic\.local\. A\n`).MatchString(answer) {
		t.Errorf("asked for AAAA:\n%s", answer)
	}
	lacks(t, r.dig(address, "_services._dns-sd._udp.local", "PTR"), "status:")
	r.ip("address add 198.51.100.1/32 dev lo")
	lacks(t, r.dig(address, "-b", "198.51.100.1", "attic.local"), "status:")

	peer := r.avahi("router", "")
	peer.resolves("attic", address)
	b.stop()
	// Without a goodbye Avahi would remember it for two minutes.
	rig.Eventually(t, "Avahi forgets the box", time.Minute, func() bool { return strings.HasPrefix(peer.lookUp("attic"), "-") })
}

func TestOfTwoBoxesWithOneNameOneRenamesOnceAndKeepsThat(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	r.dnsmasq()
	const settings = `"Settings": {"network": {"name": "attic"}}`
	keeper, _ := r.plugBox(settings)
	yielder, _ := r.plugBox(settings)
	rig.Eventually(t, "one box renames", limit, func() bool { return len(keeper.names())+len(yielder.names()) > 2 })
	if len(keeper.names()) > 1 {
		keeper, yielder = yielder, keeper
	}
	peer, name := r.avahi("router", ""), yielder.names()[1]
	peer.resolves("attic", keeper.at(r.net))
	peer.resolves(name, yielder.at(r.net))
	if len(keeper.names()) != 1 || len(yielder.names()) != 2 {
		t.Errorf("the names were %v and %v", keeper.names(), yielder.names())
	}

	yielder.stop()
	again := startBox(yielder.machine, settings+`, "Name": "`+name+`"`)
	r.resolves(again.at(r.net), name, again.at(r.net))
	if !slices.Equal(again.names(), []string{name}) {
		t.Errorf("after a restart the names were %v, not %s", again.names(), name)
	}
}

func TestWhoeverHadTheNameFirstKeepsIt(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	r.dnsmasq()
	first := r.avahi("attic", "")
	b, _ := r.plugBox(`"Name": "attic"`)
	name := b.await("another name", func(s status) bool { return s.Name != "attic" }).Name
	first.resolves(name, b.at(r.net))
	lacks(t, first.output(), "conflict")

	has(t, r.neighbour("9").avahi(name, "").output(), "Host name conflict")
	if names := b.names(); len(names) != 2 {
		t.Errorf("the names were %v", names)
	}
}

func TestAReflectorCausesNoRenameAndNoBurst(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	r.dnsmasq()
	// With two legs in one network, it sends everything back to where it came from.
	mirror := r.neighbour("8")
	r.plug(mirror, "eth1")
	mirror.ip("link set eth1 up", "address add 192.168.1.9/24 dev eth1")
	peer := mirror.avahi("mirror", "[reflector]\nenable-reflector=yes\n[publish]\ndisable-publishing=yes\n")
	b, _ := r.plugBox(`"Name": "attic", "Settings": {"network": {"time_servers": ["off"]}}`)
	address := b.at(r.net)
	rig.Eventually(t, "the box has probed and announced", limit, func() bool { return b.count("UdpOutDatagrams") >= 5 })
	peer.resolves("attic", address)
	// Its silence lets a burst show.
	lacks(t, r.dig(address, "+time=3", "nobody.local"), "status:")
	if sent, heard := b.count("UdpOutDatagrams"), b.count("UdpInDatagrams"); sent > 8 || heard < 4 || len(b.names()) != 1 {
		t.Errorf("the box sent %d packets and heard %d, and its names were %v", sent, heard, b.names())
	}
}

// count reads one of the kernel's counters.
func (m *machine) count(name string) int {
	fields := strings.Fields(m.run("nstat", "-asz", name))
	n, err := strconv.Atoi(fields[len(fields)-2])
	if err != nil {
		m.t.Fatal(err)
	}
	return n
}
