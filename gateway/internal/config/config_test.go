package config

import (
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
		Nostr: Nostr{
			Prefix: "test.nostr", Proxy: "socks5h://127.0.0.1:9050", ManifestSerial: 3, RetentionDays: 30, ProfileRelays: []string{"wss://names.example.org"},
			Relays: []Relay{
				{"wss://one.example.org", Both, New, []Group{{ID: "Tea Room"}, {ID: "a1b2", Name: "garden"}}},
				{"wss://two.example.org", Import, All, []Group{{ID: "shared", Join: "nostr.shared@ph5fc5hop5232qsz"}}},
			},
		},
	}
	text := sample(t)
	notepad, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	written, err := want.Text("/srv")
	if err != nil {
		t.Fatal(err)
	}
	loose := strings.NewReplacer("= 30\n", "= \"30\"\n", "= 120", "= 120.0", `"both"`, `"Both "`).Replace(text)
	for name, text := range map[string]string{"plain": text, "BOM": "\ufeff" + text, "UTF-16": notepad, "written": string(written), "loose": loose} {
		if got := parse(t, text); !reflect.DeepEqual(got, want) || got.Check() != nil {
			t.Errorf("%s: got %+v, %v", name, got, got.Check())
		}
	}
	if id := want.GroupID(want.Nostr.Relays[0].Groups[0]); !strings.HasPrefix(id, "test.nostr.tea-room@") {
		t.Errorf("the group is %s", id)
	}
}

func TestDefaultsNameNoHostAndOtherNetworksWait(t *testing.T) {
	c := parse(t, "[gateway]\n[nostr]\nrelay = 'ws://127.0.0.1:1'\ngroups = ['a']\n[matrix]\nrooms = []\n[[portals]]\ngroup = 'x'\n")
	if c.Nostr.ProfileRelays != nil || c.Interval != 60 || c.PowBits != 18 || c.ExportMinPow >= 0 || !c.Requests || c.Exports() || c.Directory == "" {
		t.Errorf("got %+v", c)
	}
	notes := strings.Join(c.Notes, "\n")
	if !reflect.DeepEqual(c.Waiting, []string{"matrix", "portals"}) || !strings.Contains(notes, "profile_relays is not set") || !strings.Contains(notes, "line 5: [matrix] is not served yet") {
		t.Errorf("waiting %v, notes %s", c.Waiting, notes)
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
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse([]byte(text), "/srv")
		if err != nil {
			return
		}
		_ = c.Check()
		written, err := c.Text("/srv")
		if err != nil || !parse(t, string(written)).Same(c) {
			t.Errorf("%v: it does not come back from\n%s", err, written)
		}
	})
}
