//go:build slow

package lan

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// ask puts a command to the box's wpa_supplicant.
func (b *box) ask(command ...string) string {
	output, _ := b.command(append([]string{"sh", "-c", `umask 0; exec "$@"`, "sh", peer("wpa_cli"), "-p", "/run/lan/wlan0", "-i", "wlan0"}, command...)...).Output()
	return strings.TrimSpace(string(output))
}

// supplicant is the process that has the control socket, or 0.
func (b *box) supplicant() int {
	_, after, _ := strings.Cut(b.run("ss", "-Hxap"), `"wpa_supplicant",pid=`)
	number, _, _ := strings.Cut(after, ",")
	pid, _ := strconv.Atoi(number)
	return pid
}

func TestAnyNameAndPasswordReachTheSupplicantAsText(t *testing.T) {
	t.Parallel()
	const name, password = "caf\u00e9\"\n}\nnetwork={ #", `-B "a#b\" } 'ü`
	settings, _ := json.Marshal(map[string]string{"name": name, "password": password, "country": "uk"})
	m := newMachine(t)
	newRouter(t, 1).plug(m, "wlan0")
	b := startBox(m, `"Settings": {"wifi": `+string(settings)+`}`)
	rig.Eventually(t, "wpa_supplicant answers", limit, func() bool { return b.ask("ping") == "PONG" })
	for question, want := range map[string]string{
		"get_network 0 ssid": fmt.Sprintf("%x", name), "get_network 0 key_mgmt": "SAE", "get_network 0 sae_password": "*",
		"get_network 1 ssid": fmt.Sprintf("%x", name), "get_network 1 key_mgmt": "WPA-PSK WPA-PSK-SHA256", "get_network 1 psk": "*",
		"get_network 2 ssid": "FAIL", "get country": "GB",
		"bssid_ignore clear": "OK",
	} {
		if got := b.ask(strings.Fields(question)...); got != want {
			t.Errorf("%s: %q, want %q", question, got, want)
		}
	}
	arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", b.supplicant()))
	has(t, string(arguments), "wlan0")
	lacks(t, string(arguments)+b.output()+fmt.Sprint(b.history()), "a#b", "caf")
	if info, err := os.Stat(b.path("/run/lan/wlan0")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder with the password: %v, %v", info, err)
	}
}

func TestADeadSupplicantIsStartedAgain(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	r.dnsmasq()
	b := startBox(newMachine(t), `"Settings": {`+openWiFi+`}`)
	b.troubled("no Wi-Fi", "no Wi-Fi hardware")
	r.plug(b.machine, "wlan0")
	b.at(r.net)
	first := b.supplicant()
	if first == 0 {
		t.Fatal("no wpa_supplicant runs")
	}
	if err := syscall.Kill(first, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	b.says("Wi-Fi stopped")
	rig.Eventually(t, "another wpa_supplicant", limit, func() bool { return b.supplicant() != 0 })
	b.at(r.net)
	b.stop()
	if b.supplicant() != 0 {
		t.Error("wpa_supplicant outlives the box")
	}
}
