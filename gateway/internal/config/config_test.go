package config

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const key = "ed25519:krenhtmntktxddkxlip5oa56psmv27w6k4zwk5hmpjkmbp4674eq"

func sample(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/gateway.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t *testing.T, text string) Config {
	t.Helper()
	c, err := Parse([]byte(text), "/srv")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEveryKeyIsReadHoweverTheFileWasSaved(t *testing.T) {
	want := Config{
		State: "/srv/data/state.sqlite", GatewayKey: "/srv/keys/gateway.key", GroupKey: "/media/stick/group.key", NostrKey: "/srv/keys/nostr.key",
		GroupOwner: key, Operator: key, Contact: "inbox@ph5fc5hop5232qsz", Host: "gateway.example.org", Name: "Café gateway",
		Abuse: "abuse@example.org", Policy: "Nothing is filtered.\nThe key of each export is recorded.", AutoCreate: true,
		Interval: 30, PowBits: 20, ExportMinPow: 22, ExportPerHour: 5, ExportDelayMax: 120, Node: "node.example.org:119", SocksPort: "9050",
		MatrixToken: "/srv/keys/matrix.token", UsenetPassword: "/srv/keys/usenet.password",
		Nostr:  Nostr{Section{"test.nostr", "", "socks5h://127.0.0.1:9050", 3, 30, Way{Both, New}}, []string{"wss://names.example.org"}},
		Matrix: Matrix{Section{"matrix", "", "", 1, 90, Way{Both, New}}, "https://matrix.example.org", "@gateway:example.org"},
		Usenet: Usenet{Section{"usenet", "", "", 1, 90, Way{Import, "last:50"}}, "news.example.org:563", "implicit", "gateway", "", true, 100},
		Groups: []Group{
			{"nostr", "wss://one.example.org", "Tea Room", "", "", Way{Both, New}},
			{"nostr", "wss://one.example.org", "a1b2", "garden", "", Way{Both, New}},
			{"nostr", "wss://two.example.org", "shared", "", "nostr.shared@ph5fc5hop5232qsz", Way{Import, All}},
			{"matrix", "", "#python:matrix.org", "", "", Way{Both, New}},
			{"matrix", "", "!abc:example.org", "chosen.name", "", Way{Import, New}},
			{"usenet", "", "comp.misc", "", "", Way{Import, "last:50"}},
			{"usenet", "", "dk.snak", "", "usenet.dk.snak@ph5fc5hop5232qsz", Way{Both, New}},
		},
		Portals: []Portal{
			{"test.portal@ph5fc5hop5232qsz", "nostr", "wss://one.example.org", "ws://10.0.0.5:2929", "test-portal", nil, 120},
			{"test.portal@ph5fc5hop5232qsz", "matrix", "", "", "#portal:example.org", []string{"@ann:example.org"}, 5},
		},
	}
	text := sample(t)
	notepad, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	loose := strings.NewReplacer("= 30\n", "= \"30\"\n", "= 120", "= 120.0", `"both"`, `"Both "`).Replace(text)
	for name, text := range map[string]string{"plain": text, "BOM": "\ufeff" + text, "UTF-16": notepad, "loose": loose} {
		if got := parse(t, text); !reflect.DeepEqual(got, want) || got.Check() != nil {
			t.Errorf("%s: got %+v, %v", name, got, got.Check())
		}
	}
	for i, name := range map[int]string{0: "test.nostr.tea-room@", 3: "matrix.matrix-org.python@", 4: "matrix.chosen.name@", 5: "usenet.comp.misc@"} {
		if id := want.GroupID(want.Groups[i]); !strings.HasPrefix(id, name) {
			t.Errorf("the group is %s, not %s", id, name)
		}
	}
}

func TestDefaultsNameNoHostButThisOne(t *testing.T) {
	c := parse(t, "[gateway]\n[nostr]\nrelay = 'ws://127.0.0.1:1'\ngroups = ['a']\n[usenet]\n")
	if c.Nostr.ProfileRelays != nil || c.Interval != 60 || c.PowBits != 18 || c.ExportMinPow >= 0 || !c.Requests || Exports(c, "nostr") || c.Directory != "unseenet.gateways@ph5fc5hop5232qsz" {
		t.Errorf("got %+v", c)
	}
	if c.Usenet.Server != "127.0.0.1:119" || c.Uses("matrix") || len(c.Notes) != 1 || !strings.Contains(c.Notes[0], "profile_relays is not set") {
		t.Errorf("got %+v", c)
	}
	for _, lack := range []string{"node is missing", "operator is", "contact is", "group_owner is"} {
		if err := c.Check(); err == nil || !strings.Contains(err.Error(), lack) {
			t.Errorf("%v does not say %q", err, lack)
		}
	}
}

func TestAFaultIsToldWithItsLineAndRemedy(t *testing.T) {
	for _, c := range [][3]string{
		{"proxy =", "proxi =", "line 32: [nostr] proxi is not a key of this table; did you mean proxy"},
		{"[unseenet]", "[unsenet]", "line 23: [unsenet] is not a table of this file; did you mean [unseenet]"},
		{"[unseenet]", "[[unseenet]]", "single brackets"},
		{"pow_bits = 20", "pow_bits = 200", "line 15: [gateway] pow_bits must be a number from 0 to 30"},
		{"pow_bits = 20", "pow_bits = nan", "must be a number"},
		{"= true", `= "false"`, "line 20: [gateway] auto_create must be true or false"},
		{`"gateway.example.org"`, "“gateway.example.org”", "line 8: the quotes are curly"},
		{`start = "all"`, `start = "old"`, `line 42: [[nostr.relays]] start must be "new" or "all"`},
		{"wss://two", "https://two", "line 40: [[nostr.relays]] url cannot be used"},
		{`name = "garden"`, `nam = "garden"`, "line 37: [[nostr.relays]] groups: nam is not a key of this table; did you mean name"},
		{"nostr.shared@ph5fc5hop5232qsz", "nostr.shared", "must be a whole Group ID"},
		{`prefix =`, "relay = 'wss://x.example.org'\nprefix =", "cannot stand beside"},
		{"socks5h://127.0.0.1:9050", "ftp://me:secret@host", "line 32: [nostr] proxy must be like"},
		{"node.example.org:119", "nntp://node.example.org", "must be a host and a port"},
		{"data/state.sqlite", "keys/gateway.key", "names one file twice"},
		{"data/state.sqlite", `data\test`, "must be one line"},
		{"data/state.sqlite", "~/state", "only a shell"},
		{`name = "garden"`, `name = "tea-room"`, "would both be test.nostr.tea-room@"},
		{"https://matrix.", "https://me:secret@matrix.", "line 46: [matrix] homeserver cannot be used"},
		{`user = "@gateway:example.org"`, `password = "secret"`, "line 47: [matrix] password is not kept in this file"},
		{`, name = "chosen.name"`, "", "line 50: [matrix] rooms:"},
		{`"implicit"`, "true", "line 54: [usenet] tls must say which kind"},
		{`"implicit"`, `"ssl"`, `line 54: [usenet] tls cannot be used: it must be "implicit"`},
		{`user = "gateway"`, `password = "secret"`, "with the command usenet-login"},
		{`user = "gateway"`, `certificate = "secret"`, "line 55: [usenet] certificate cannot be used: it is not a certificate"},
		{"last:50", "last:many", "line 56: [usenet] start must give a number"},
		{`"comp.misc"`, `"comp.misc", "Comp.Misc"`, "would both be usenet.comp.misc@"},
		{"abuse@example.org", "https://example.org", `[usenet] direction is "both", but`},
		{`network = "matrix"`, `network = "usenet"`, `line 68: [[portals]] network must be "nostr" or "matrix"`},
		{`network = "matrix"`, "", `line 69: [[portals]] room is for Matrix`},
		{"#portal:example.org", "#portal:example.com", "must end in :example.org"},
		{"@ann:example.org", "ann", "line 70: [[portals]] admins cannot be used"},
		{`group = "test.portal@ph5fc5hop5232qsz"`, `group = "test.portal"`, "line 62: [[portals]] group must be the whole Group ID"},
	} {
		got, err := Parse([]byte(strings.Replace(sample(t), c[0], c[1], 1)), "/srv")
		if err == nil {
			err = got.Check()
		}
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestPathsCountFromTheFolderBehindALink(t *testing.T) {
	link := filepath.Join(t.TempDir(), "gateway.toml")
	file, _ := filepath.Abs("testdata/gateway.toml")
	if err := os.Symlink(file, link); err != nil {
		t.Fatal(err)
	}
	if c, err := Read(link); err != nil || !strings.HasSuffix(c.State, "/testdata/data/state.sqlite") {
		t.Errorf("got %s, %v", c.State, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f))
	f.Add("gateway = {}\nnostr = {relays = [{url = 'ws://a', groups = ['b']}]}")
	f.Add("[gateway]")
	f.Add("portals = [{group = 'a@ph5fc5hop5232qsz', relay = 'ws://a'}]\n[gateway]\n[usenet]\ntls = false")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse([]byte(text), "/srv")
		if err != nil {
			return
		}
		_ = c.Check()
		// A command hands its settings to the running gateway as JSON.
		var sent Config
		if line, err := json.Marshal(c); errors.Join(err, json.Unmarshal(line, &sent)) != nil || !Same(sent, c) {
			t.Errorf("%+v arrives as %+v (%v)", c, sent, err)
		}
	})
}

func TestFilesAreTheSameIfOnlyTheirNotesDiffer(t *testing.T) {
	c, noted, other := parse(t, sample(t)), parse(t, sample(t)), parse(t, sample(t))
	noted.Notes, other.Groups[1].Start = []string{"a setting has no effect"}, "last:7"
	if !Same(c, noted) || Same(c, other) {
		t.Errorf("with a note: %v; with another start: %v", Same(c, noted), Same(c, other))
	}
}
