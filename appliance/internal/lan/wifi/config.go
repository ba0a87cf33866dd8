package wifi

import (
	"crypto/pbkdf2"
	"crypto/sha1"
	"fmt"
	"strings"
)

// Network is what the box joins.
type Network struct {
	SSID, Password string
	// Key stands in for the password of WPA2, if the owner gave that.
	Key []byte
	// Country is empty, or two capitals.
	Country string
	Hidden  bool
}

// config has the name and the password only in hexadecimal, so that nothing in them is syntax.
// The control socket is in the folder in which wpa_supplicant runs.
func (n Network) config() (string, error) {
	var b strings.Builder
	b.WriteString("ctrl_interface=.\np2p_disabled=1\nsae_pwe=2\n")
	if n.Country != "" {
		fmt.Fprintf(&b, "country=%s\n", n.Country)
	}
	block := func(security string) {
		fmt.Fprintf(&b, "network={\nssid=%x\n%s\n", n.SSID, security)
		if n.Hidden {
			b.WriteString("scan_ssid=1\n")
		}
		b.WriteString("}\n")
	}
	if n.Password == "" {
		block("key_mgmt=NONE")
		return b.String(), nil
	}
	key := n.Key
	if key == nil {
		var err error
		if key, err = pbkdf2.Key(sha1.New, n.Password, []byte(n.SSID), 4096, 32); err != nil { // IEEE 802.11 annex J.4
			return "", err
		}
		block(fmt.Sprintf("key_mgmt=SAE\nieee80211w=2\nsae_password=%x", n.Password))
	}
	// Where a router offers both, WPA2 comes first: not every Pi's radio can do WPA3.
	block(fmt.Sprintf("key_mgmt=WPA-PSK WPA-PSK-SHA256\nieee80211w=1\npriority=1\npsk=%x", key))
	return b.String(), nil
}
