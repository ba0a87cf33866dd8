//go:build slow

package lan

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv4/server4"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

const guestVar = "radioguest"

func TestMain(m *testing.M) {
	switch part := os.Getenv(guestVar); {
	case part == "init" && os.Getpid() == 1:
		prepareGuest()
		story(value(time.ParseDuration(os.Getenv("outage"))))
		fmt.Println("THE END")
		must(unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF))
	case part == "lan" && os.Getppid() == 1:
		var order Order
		must(json.Unmarshal([]byte(os.Args[1]), &order))
		ctx, stop := signal.NotifyContext(context.Background(), unix.SIGTERM)
		defer stop()
		must(Run(ctx, order, World{Log: slog.Default(), Report: func(s Status) { must(json.NewEncoder(os.Stdout).Encode(s)) }}))
	default:
		m.Run()
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func value[T any](v T, err error) T {
	must(err)
	return v
}

// The box has wlan0. The access point has wlan1, where it gives out one address.
func prepareGuest() {
	for dir, kind := range map[string]string{"/proc": "proc", "/dev": "devtmpfs", "/sys": "sysfs", "/run": "tmpfs"} {
		must(os.MkdirAll(dir, 0o755))
		must(unix.Mount(kind, dir, kind, 0, ""))
	}
	load := func(path string) { must(unix.InitModule(value(os.ReadFile(path)), "")) }
	load("/lib/modules/rfkill.ko")
	load("/lib/modules/cfg80211.ko")
	for _, module := range radioModules {
		load("/" + filepath.Base(module) + ".ko")
	}
	must(os.Mkdir("/run/lan", 0o755))
	must(os.Chown("/run/lan", 65534, 65534))
	router := net.IPv4(192, 168, 1, 1)
	server := value(server4.NewServer("wlan1", nil, func(conn net.PacketConn, _ net.Addr, q *dhcpv4.DHCPv4) {
		kind := dhcpv4.MessageTypeAck
		if q.MessageType() == dhcpv4.MessageTypeDiscover {
			kind = dhcpv4.MessageTypeOffer
		}
		reply := value(dhcpv4.NewReplyFromRequest(q, dhcpv4.WithMessageType(kind), dhcpv4.WithYourIP(net.IPv4(192, 168, 1, 100)),
			dhcpv4.WithOption(dhcpv4.OptRouter(router)), dhcpv4.WithOption(dhcpv4.OptServerIdentifier(router))))
		_, _ = conn.WriteTo(reply.ToBytes(), &net.UDPAddr{IP: net.IPv4bcast, Port: dhcpv4.ClientPort})
	}))
	go func() { must(server.Serve()) }()
}

func launch(cmd *exec.Cmd) (stop func()) {
	cmd.Stderr = os.Stderr
	must(cmd.Start())
	return func() {
		must(cmd.Process.Signal(unix.SIGTERM))
		must(cmd.Wait())
	}
}

const (
	ssid     = `Café "A" #1`
	password = `p#"} \n-wörd`
)

// accessPoint is wpa_supplicant in that role, with hostapd's code. It has the password as text, and derives its own keys.
func accessPoint(security string) (stop func()) {
	config := fmt.Sprintf("network={\nmode=2\nfrequency=2437\nssid=%x\n%s\n}\n", ssid, security)
	must(os.WriteFile("/run/ap.conf", []byte(config), 0o600))
	return launch(exec.Command("/usr/sbin/wpa_supplicant", "-i", "wlan1", "-c", "/run/ap.conf", "-f", "/run/ap.log"))
}

func wpa2(password string) string {
	return "key_mgmt=WPA-PSK\nproto=RSN\npairwise=CCMP\npsk=\"" + password + `"`
}

func hiddenWPA3(password string) string {
	return fmt.Sprintf("key_mgmt=SAE\nproto=RSN\npairwise=CCMP\nieee80211w=2\nignore_broadcast_ssid=1\nsae_password=%x", password)
}

type guestBox struct {
	status atomic.Pointer[Status]
	stop   func()
}

func startGuestBox(w WiFi) *guestBox {
	order := Order{Dir: "/run/lan", Settings: Settings{WiFi: w, Network: Network{TimeServers: []string{"off"}}}}
	order.Supplicant = []string{"/usr/sbin/wpa_supplicant", "-Dnl80211", "-t", "-f", "/run/lan/log"}
	cmd := exec.Command("/init", string(value(json.Marshal(order))))
	cmd.Env = []string{guestVar + "=lan"}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Credential:  &syscall.Credential{Uid: 65534, Gid: 65534},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE},
	}
	reports := json.NewDecoder(value(cmd.StdoutPipe()))
	b := &guestBox{stop: launch(cmd)}
	b.status.Store(&Status{Trouble: "not begun"})
	go func() {
		for s := new(Status); reports.Decode(s) == nil; s = new(Status) {
			b.status.Store(s)
		}
	}()
	return b
}

func fail(why string) {
	for _, file := range []string{"/run/ap.log", "/run/lan/log"} {
		log, _ := os.ReadFile(file)
		fmt.Printf("%s ends:\n%s\n", file, log[max(0, len(log)-2400):])
	}
	fmt.Println(why)
	panic("the story went wrong")
}

// comes waits for a trouble, or for none, by the guest's clock.
func (b *guestBox) comes(when string, want Trouble, limit time.Duration) {
	began := time.Now()
	for ; b.status.Load().Trouble != want; time.Sleep(time.Second) {
		if time.Since(began) > limit {
			fail(fmt.Sprintf("%s: %+v, want %q", when, b.status.Load(), want))
		}
	}
	fmt.Printf("%s: %q after %v\n", when, want, time.Since(began).Round(time.Second))
}

func (b *guestBox) stays(want Trouble, d time.Duration) {
	for began := time.Now(); time.Since(began) < d; time.Sleep(5 * time.Second) {
		fmt.Print(".")
		if s := b.status.Load(); s.Trouble != want {
			fail(fmt.Sprintf("after %v: %+v, want %q", time.Since(began), s, want))
		}
	}
}

func story(outage time.Duration) {
	off := accessPoint("key_mgmt=NONE")
	b := startGuestBox(WiFi{Name: ssid})
	b.comes("an open network", "", time.Minute)
	if savesPower() {
		panic("the radio saves power")
	}
	b.stop()

	b = startGuestBox(WiFi{Name: ssid, Password: password, Country: "DE", Hidden: true})
	for _, kind := range []struct {
		name     string
		security func(string) string
	}{{"hidden WPA3", hiddenWPA3}, {"WPA2", wpa2}} {
		off()
		off = accessPoint(kind.security("another password"))
		b.comes(kind.name+" with another password", WiFiRefused, time.Minute)
		b.stays(WiFiRefused, 75*time.Second)
		off()
		off = accessPoint(kind.security(password))
		b.comes(kind.name+" with the right one", "", 45*time.Second) // left alone, it would wait a minute by now
	}

	off()
	b.comes("the access point is off", NoWiFi, time.Minute)
	b.stays(NoWiFi, outage)
	accessPoint(wpa2(password))
	b.comes(fmt.Sprint("it returns after ", outage), "", time.Minute)
}

func savesPower() bool {
	request := nl.NewNetlinkRequest(int(value(netlink.GenlFamilyGet("nl80211")).ID), 0)
	request.AddData(&nl.Genlmsg{Command: unix.NL80211_CMD_GET_POWER_SAVE})
	request.AddData(nl.NewRtAttr(unix.NL80211_ATTR_IFINDEX, nl.Uint32Attr(uint32(value(net.InterfaceByName("wlan0")).Index))))
	answer := value(request.Execute(unix.NETLINK_GENERIC, 0))[0][nl.SizeofGenlmsg:]
	return value(nl.ParseRouteAttrAsMap(answer))[unix.NL80211_ATTR_PS_STATE].Value[0] != unix.NL80211_PS_DISABLED
}
