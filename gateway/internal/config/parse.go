package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/tomlfile"
	"unseenet-box/internal/torconf"
)

// The limits of a file.
const (
	maxFile   = 1 << 20
	maxLine   = 1024
	maxPolicy = 8192
	maxItems  = 1000
	maxShown  = 20
	day       = 24 * 60 * 60
)

// Read is Parse for a file. Paths count from the folder that it really is in, behind any link.
func Read(path string) (Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return Config{}, fmt.Errorf("%w; name the gateway's settings with -c FILE", err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return Config{}, fmt.Errorf("%w; name the gateway's settings with -c FILE", err)
	}
	real, err := filepath.EvalSymlinks(path)
	if err == nil {
		real, err = filepath.Abs(real)
	}
	if err != nil {
		return Config{}, err
	}
	c, err := Parse(text, filepath.Dir(real))
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Parse reads a file as people save it, and gives all its faults at once. The keys and
// addresses that are not known before the keys are made may be missing; Check asks for them.
func Parse(file []byte, folder string) (Config, error) {
	if len(file) > maxFile {
		return Config{}, errors.New("the file is larger than 1 MiB; is it the right one?")
	}
	text, err := tomlfile.Plain(file)
	if err != nil {
		return Config{}, err
	}
	var doc map[string]any
	if err := toml.Unmarshal(text, &doc); err != nil {
		line, cause := tomlfile.Explain(err, string(text))
		return Config{}, fmt.Errorf("line %d: %s", max(line, 1), cause)
	}
	r, c := &reading{layout: tomlfile.Layout(text)}, Default(folder)
	c.readGateway(r.section("gateway", doc["gateway"]), folder)
	c.readNode(r.section("unseenet", doc["unseenet"]))
	known := []string{"gateway", "unseenet", "portals"}
	for _, n := range Networks() {
		c.readNetwork(r.section(n.Name, doc[n.Name]), n)
		known = append(known, n.Name)
	}
	c.readPortals(r, doc["portals"])
	for _, name := range slices.Sorted(maps.Keys(doc)) {
		if !slices.Contains(known, name) {
			r.section(name, nil).fault("", fmt.Sprintf("is not a table of this file; did you mean [%s], or is a heading missing above it?", tomlfile.Nearest(name, known)))
		}
	}
	if doc["gateway"] == nil {
		r.faults = append(r.faults, "the file has no [gateway] table; is it the right one?")
	}
	if faults := slices.Compact(r.faults); len(faults) > 0 {
		return Config{}, errors.New(strings.Join(faults[:min(len(faults), maxShown)], "\n"))
	}
	c.Notes = r.notes
	return c, nil
}

func (c *Config) readGateway(t *table, folder string) {
	path := func(key string, into *string) {
		if t.text(key, into, maxLine); *into == "" {
			t.fault(key, "is empty; give a file's name, or leave the line out")
		} else if strings.HasPrefix(*into, "~/") {
			t.fault(key, "begins with ~, which only a shell knows; write the whole path")
		} else if t.has(key) && !filepath.IsAbs(*into) {
			*into = filepath.Join(folder, *into)
		}
	}
	path("state", &c.State)
	path("gateway_key", &c.GatewayKey)
	path("group_key", &c.GroupKey)
	files := []string{c.State, c.GatewayKey, c.GroupKey}
	for _, file := range c.secretFiles() {
		*file.path = file.usual
		path(file.key, file.path)
		files = append(files, *file.path)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(files)))) < len(files) {
		t.fault("", "names one file twice; state and each of the keys need their own")
	}

	t.text("group_owner", &c.GroupOwner, maxLine)
	t.text("operator", &c.Operator, maxLine)
	t.text("contact", &c.Contact, maxLine)
	t.text("host", &c.Host, maxLine)
	t.text("name", &c.Name, maxLine)
	t.text("abuse", &c.Abuse, maxLine)
	t.prose("policy", &c.Policy, maxPolicy)
	if t.text("directory", &c.Directory, maxLine); c.Directory != "" && !isGroupID(c.Directory) {
		t.fault("directory", `must be a Group ID, or "" to announce nowhere`)
	}
	t.flag("auto_create", &c.AutoCreate)
	t.flag("requests", &c.Requests)
	t.number("interval", &c.Interval, 0, day)
	t.number("export_delay_max", &c.ExportDelayMax, 0, day)
	t.number("pow_bits", &c.PowBits, 0, home.MaxPostage)
	t.number("export_min_pow", &c.ExportMinPow, 0, home.MaxPostage)
	t.number("export_per_hour", &c.ExportPerHour, 1, 1_000_000)
	pictures := 0
	if t.number("pictures_max_size", &pictures, 0, math.MaxInt32); pictures > 0 {
		t.note("pictures_max_size", "has no effect: a picture stays a link, and is not fetched")
	}
	t.close()
}

func (c *Config) readNode(t *table) {
	if t.text("node", &c.Node, maxLine); c.Node != "" {
		t.usable("node", withPort(&c.Node, "119", "127.0.0.1:1119"))
	}
	if t.has("socks_port") {
		if port := strings.TrimSpace(fmt.Sprint(t.values["socks_port"])); port != "0" {
			c.SocksPort = port
			if _, err := torconf.ParseEndpoint(port); err != nil {
				t.fault("socks_port", err.Error())
			}
		}
	}
	t.close()
}

// withPort completes a server's address, and checks it.
func withPort(address *string, usual, example string) error {
	if !strings.Contains(*address, ":") {
		*address += ":" + usual
	}
	host, port, err := net.SplitHostPort(*address)
	if _, noPort := strconv.ParseUint(port, 10, 16); err != nil || noPort != nil || host == "" || strings.ContainsAny(host, "/ @") {
		return errors.New("it must be a host and a port, like " + example)
	}
	return nil
}

// Check says what a gateway lacks before it can serve.
func (c Config) Check() error {
	var faults []error
	lacks := func(format string, values ...any) { faults = append(faults, fmt.Errorf(format, values...)) }
	if c.Node == "" {
		lacks(`[unseenet] node is missing; give the node's address, like node = "127.0.0.1:1119"`)
	}
	if _, err := keys.ParsePublic(c.Operator); err != nil {
		lacks(`[gateway] operator is %s; give your own public key, which begins with "ed25519:"`, article.Quote(c.Operator))
	}
	if !isGroupID(c.Contact) {
		lacks(`[gateway] contact is %s; give the inbox where people reach you, like "inbox@" and your fingerprint`, article.Quote(c.Contact))
	}
	seen, ownerless := map[string]bool{}, false
	for _, g := range c.Groups {
		id := c.GroupID(g)
		if ownerless = ownerless || id == ""; id != "" && seen[id] {
			remedy := "take one out"
			if n := NetworkNamed(g.Network); n.renames {
				remedy += fmt.Sprintf(`, or give it a name of its own: {%s = %q, name = "other"}`, n.id, g.ID)
			}
			lacks("two entries would both be %s; %s", id, remedy)
		}
		seen[id] = true
	}
	for _, n := range Networks() {
		if c.Uses(n.Name) {
			faults = append(faults, n.lacks(&c)...)
		}
	}
	if ownerless {
		lacks(`[gateway] group_owner is %s; give the group key as the command "keys" prints it`, article.Quote(c.GroupOwner))
	}
	return errors.Join(faults...)
}

// Title is the gateway's name in the directory and in letters.
func Title(c Config) string {
	name := []rune(cmp.Or(c.Name, c.Host, "Unseenet gateway"))
	return string(name[:min(len(name), gatewayed.MaxName)])
}
