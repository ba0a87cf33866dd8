package lan

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"

	"unseenet-box/appliance/internal/lan/dhcp"
	"unseenet-box/internal/lazy"
)

// Command is the hidden command whose process does this package's work.
const Command = "lan"

// Order is the first line of that process's input. The process ends when its input does.
type Order struct {
	Settings Settings
	// Name is the last Status.Name, or empty at the first start.
	Name string
	// Model is the board's name for itself, if it has one.
	Model string
	// Dir exists, and is the process's own. It gets resolv.conf, which all may read, and Wi-Fi's files, which no other may.
	Dir string
	// SetClock allows setting the machine's clock. Only init says so.
	SetClock bool
	// Supplicant is the command of wpa_supplicant, if not Debian's with its usual driver.
	Supplicant []string `json:",omitempty"`
}

// Settings are two tables of the card's settings file. With none, the box uses a cable and DHCP.
type Settings struct {
	WiFi    WiFi    `toml:"wifi" json:"wifi,omitzero"`
	Network Network `toml:"network" json:"network,omitzero"`
}

// WiFi is the one network that the box joins.
type WiFi struct {
	// Name is the SSID.
	Name string `toml:"name" json:"name,omitempty"`
	// Password is empty for an open network.
	Password string `toml:"password" json:"password,omitempty"`
	Country  string `toml:"country" json:"country,omitempty"`
	Hidden   bool   `toml:"hidden" json:"hidden,omitempty"`
}

// Network is what would otherwise come from the router, or by chance.
type Network struct {
	// Address is fixed. Without a prefix length, it is in a /24.
	Address string   `toml:"address" json:"address,omitempty"`
	Gateway string   `toml:"gateway" json:"gateway,omitempty"`
	DNS     []string `toml:"dns" json:"dns,omitempty"`
	// Name is the box's, with or without ".local".
	Name string `toml:"name" json:"name,omitempty"`
	// TimeServers are names or addresses, or "off" alone.
	TimeServers []string `toml:"time_servers" json:"time_servers,omitempty"`
}

const (
	maxSSID                    = 32 // IEEE 802.11
	minPassword, maxPassword   = 8, 63
	maxTimeServers, maxHost    = 8, 253
	usualBits, preSharedKeyLen = 24, 32
)

var (
	countryForm = lazy.Regexp(`^[A-Za-z]{2}$`)
	hostForm    = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9-]{0,62}(\.[A-Za-z0-9][A-Za-z0-9-]{0,62})*\.?$`)
)

// Check names every mistake, with its remedy. It never repeats the password.
func (s Settings) Check() error { return errors.Join(s.WiFi.Check(), s.Network.Check()) }

// Check is Settings.Check for this table alone.
func (w WiFi) Check() error {
	var mistakes []error
	note := func(text string) { mistakes = append(mistakes, errors.New("[wifi] "+text)) }
	if w.Name == "" && w.Password != "" {
		note("has a password but no name; add the network's name")
	}
	if len(w.Name) > maxSSID {
		note("name is longer than a network's can be, which is 32 bytes; copy it from the router")
	}
	switch n := len(w.Password); {
	case strings.ContainsFunc(w.Password, unicode.IsControl):
		note("password has a tab, a line break or the like; if it has a backslash, put it between single quotes")
	case n > 0 && (n < minPassword || n > maxPassword) && w.key() == nil:
		note("password must have 8 to 63 characters; copy it from the router, or leave it out for an open network")
	}
	if w.Country != "" && !countryForm().MatchString(w.country()) {
		note(`country must be two letters, such as "DE" or "US"`)
	}
	return errors.Join(mistakes...)
}

// key is the password, if that is a whole key in hexadecimal.
func (w WiFi) key() []byte {
	if key, err := hex.DecodeString(w.Password); err == nil && len(key) == preSharedKeyLen {
		return key
	}
	return nil
}

func (w WiFi) country() string {
	country := strings.ToUpper(strings.TrimSpace(w.Country))
	if country == "UK" { // what people write, and no country's code
		return "GB"
	}
	return country
}

// Check is Settings.Check for this table alone.
func (n Network) Check() error {
	_, fixedErr := n.fixed()
	_, dnsErr := n.resolvers()
	_, _, timeErr := n.timeServers()
	var nameErr error
	if name := n.name(); name != "" && (!validName(name) || len(name) > maxChosenName) {
		nameErr = fmt.Errorf("[network] name %q must be at most %d letters from a to z, digits and inner hyphens", n.Name, maxChosenName)
	}
	return errors.Join(fixedErr, dnsErr, nameErr, timeErr)
}

func (n Network) name() string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(n.Name)), ".local")
}

// fixed is the zero Lease if the router is to be asked.
func (n Network) fixed() (lease dhcp.Lease, err error) {
	address, gateway := strings.TrimSpace(n.Address), strings.TrimSpace(n.Gateway)
	if address == "" || strings.EqualFold(address, "dhcp") {
		if gateway != "" {
			err = errors.New("[network] has a gateway but no address; give both, or neither to ask the router")
		}
		return lease, err
	}
	if !strings.Contains(address, "/") {
		address = fmt.Sprint(address, "/", usualBits)
	}
	if lease.Address, err = netip.ParsePrefix(address); err != nil || !dhcp.IsHost(lease.Address) {
		return dhcp.Lease{}, fmt.Errorf(`[network] address %q is not one that a box can have; write it like "192.168.1.50/24"`, n.Address)
	}
	if lease.Gateway, _ = netip.ParseAddr(gateway); !dhcp.IsNeighbour(lease.Address, lease.Gateway) {
		return dhcp.Lease{}, fmt.Errorf("[network] gateway must be the router's address, which is another one in %s", lease.Address.Masked())
	}
	lease.DNS = []netip.Addr{lease.Gateway}
	return lease, nil
}

func (n Network) resolvers() ([]netip.Addr, error) {
	if len(n.DNS) > dhcp.MaxServers {
		return nil, fmt.Errorf("[network] dns has %d servers; keep %d at most", len(n.DNS), dhcp.MaxServers)
	}
	var servers []netip.Addr
	for _, text := range n.DNS {
		server, _ := netip.ParseAddr(strings.TrimSpace(text))
		if !dhcp.IsUnicast(server) {
			return nil, fmt.Errorf(`[network] dns %q is not a server's IPv4 address; write it like ["192.168.1.1"]`, text)
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func (n Network) timeServers() (servers []string, off bool, err error) {
	if len(n.TimeServers) > maxTimeServers {
		return nil, false, fmt.Errorf("[network] time_servers has %d servers; keep %d at most", len(n.TimeServers), maxTimeServers)
	}
	for _, text := range n.TimeServers {
		server := strings.ToLower(strings.TrimSpace(text))
		switch {
		case server == "off" && len(n.TimeServers) == 1:
			return nil, true, nil
		case server == "off":
			return nil, false, errors.New(`[network] time_servers has "off" beside servers; keep one or the other`)
		case len(server) > maxHost || !hostForm().MatchString(server):
			return nil, false, fmt.Errorf(`[network] time_servers %q is neither a name nor an IPv4 address; write it like ["192.168.1.1"]`, text)
		}
		servers = append(servers, server)
	}
	return servers, false, nil
}
