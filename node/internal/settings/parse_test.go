package settings

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

const (
	someKey   = "ed25519:cp2nxk5kzwlao4dw5sc63gluknisyyz3d4vxoeyl22g2xyzcmb7a"
	someOnion = "hskm232uz3pnnliwm3cnp5q2kkpecbcq3r5u23ge734psgtnrugu4nqd.onion"
	somePeer  = "[[peer]]\nname = \"a\"\naddress = \"127.0.0.1:1120\"\n"
)

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEverySettingHoweverTheFileWasSaved(t *testing.T) {
	key, _ := keys.ParsePublic(someKey)
	want := Settings{
		Name: "blåbær", MaxSize: 32768, MinPow: 6, MinRipe: ripen.Unripe, Retention: 365 * manifest.Day,
		NewGroups: Trusted, TrustedOwners: []keys.Public{key}, PullInterval: time.Second / 2, HonourBlocks: true,
		Profiles: "refuse", Avatars: Accept, Sites: Accept, Excludes: "alt.bin*,!alt.bingo*", Fetch: true, MaxClients: 40,
		Peers: []Peer{
			{Name: "north", Address: someOnion + ":119", Key: &key, Groups: "*", Accept: "*", Pull: "*"},
			{Name: "south", Address: "127.0.0.1:1120", Key: &key, Password: "hunter2", Groups: "alt.*", Accept: "rec.*"},
		},
		Blobs: Blobs{
			Enabled: true, MaxSize: 4 << 20, Retention: 7 * manifest.Day, Encrypted: true, Groups: "alt.*",
			RefusalKeys: []keys.Public{key}, RefusalGroups: "lists.*", DailyPerGroup: 8e9,
		},
		Operator: Operator{
			Key: someKey, Contact: "inbox@rfozmgi7rxmiychh", Description: "A “small” node\non a shelf",
			Logging: "nothing", Notify: "/usr/local/bin/ring 'the bell'",
		},
		Tor: defaultTor(), Network: defaultNetwork(), Card: defaultCard(), Carries: defaultCarries(),
		Announce: defaultAnnounce(), Forms: defaultForms(),
	}
	want.Card.RetentionSaid, want.Card.BlobRetentionSaid = true, true
	clean := read(t, "testdata/node.toml")
	windows := strings.ReplaceAll(strings.TrimSpace(clean), "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, file := range map[string]string{
		"clean": clean, "CRLF and no last newline": windows, "byte-order mark": "\ufeff" + windows, "UTF-16LE": little, "UTF-16BE": big,
	} {
		got, warnings, err := Parse([]byte(file))
		if err != nil || len(warnings) > 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %q, %v", name, got, warnings, err)
		}
	}
}

func TestLooseSpellingsMeanTheSame(t *testing.T) {
	peerAt := func(address string) string { return "[[peer]]\nname = 'a'\naddress = '" + address + "'" }
	for loose, proper := range map[string]string{
		`node.min_ripe = "2"`:                     `node.min_ripe = 2`,
		`node.min_pow = 20.0`:                     `node.min_pow = 20`,
		`node.pull_interval = "60"`:               `node.pull_interval = 60`,
		`node.pull_interval = 0`:                  `node.pull_interval = 1`,
		`node.retention_days = 999999`:            `node.retention_days = 36500`,
		`node.retention_days = inf`:               `node.retention_days = 36500`,
		`node.max_size = 1000000`:                 `node.max_size = 65536`,
		`node.honour_blocks = 1`:                  `node.honour_blocks = true`,
		`node.honour_blocks = "yes"`:              `node.honour_blocks = true`,
		`node.require_peer_auth = 0`:              `node.require_peer_auth = false`,
		`node.profiles = false`:                   `node.profiles = "refuse"`,
		`node.excludes = "a.*, b.*"`:              `node.excludes = "a.*,b.*"`,
		`node.trusted_owners = '` + someKey + `'`: `node.trusted_owners = ['` + someKey + `']`,
		`node.trusted_owners = ["me"]`:            ``,
		`limits.max_clients = "auto"`:             ``,
		`blobs.max_size = 1`:                      ``,
		`peer = []`:                               ``,
		somePeer + `key = ""`:                     somePeer,
		peerAt("onion:" + someOnion):              peerAt(someOnion + ":119"),
		peerAt(strings.ToUpper(someOnion)):        peerAt(someOnion),
		peerAt("test:127.0.0.1:1120"):             somePeer,
		peerAt("::1:1120"):                        peerAt("[::1]:1120"),
		peerAt("localhost"):                       peerAt("localhost:119"),
	} {
		got, _, err := Parse([]byte(loose))
		want, _, properErr := Parse([]byte(proper))
		if err != nil || properErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, not %+v (%v, %v)", loose, got, want, err, properErr)
		}
	}
}

func TestWarnings(t *testing.T) {
	for file, want := range map[string]string{
		"[node]\nretention_day = 5":       "[node] retention_day is not a setting and has no effect; did you mean retention_days?",
		"[node]\nMin-Pow = 5":             "did you mean min_pow?",
		"[blob]\nenabled = true":          "[blob] is not a setting and has no effect; did you mean blobs?",
		"[[peers]]\nname = 'a'":           "did you mean peer?",
		"min_pow = 6":                     "min_pow is not a setting and has no effect; move it under [node]",
		"[node]\nmax_clients = 5":         "move it under [limits]",
		"[node]\n\"\\u001b[2J\" = 1":      `[node] "\x1b[2J" is not a setting`,
		"node.avatars = 'Accept'":         `is "Accept", which refuses them all; did you mean "accept"?`,
		"node.new_groups = 'TRUSTED'":     `did you mean "trusted"?`,
		"node.retention_days = 0":         "keeps no posts",
		"node.retention_days = 99999":     "so 36500 is used",
		"node.max_size = 1000":            "every node must take",
		"node.max_size = 70000":           "so 65536 is used",
		"node.trusted_owners = ['me']":    "has no key in place 1",
		"blobs.max_size = 1":              "[blobs] max_size must be a whole number from 1048576 to 4194304",
		"operator.contact = 'a@b.org'":    "is no Group ID",
		"operator.notify = 'ring'":        "is never run",
		somePeer + "password = 'hunter2'": "a node key is safer",
	} {
		_, warnings, err := Parse([]byte(file))
		if err != nil || len(warnings) != 1 || !strings.HasPrefix(warnings[0], "line ") || !strings.Contains(warnings[0], want) || strings.Contains(warnings[0], "hunter2") {
			t.Errorf("%s: %q, %v; want one warning with %q", file, warnings, err, want)
		}
	}
}

func TestMistakesNameTheirPlaceAndNoPassword(t *testing.T) {
	for file, want := range map[string]string{
		somePeer + "password = “hunter2”":                     "line 4: the quotes are curly",
		somePeer + "password = \"hunter2”\n":                  "line 4: the quotes are curly",
		somePeer + "password = hunter2":                       `line 4: this is not TOML; write a [table], or key = value with text in "quotes"`,
		somePeer + `password = "hunter2\z"`:                   "line 4: a backslash",
		somePeer + `password = "hunter2\n"`:                   "[[peer]] 1: password holds a line break",
		somePeer + "password\u00a0= 'hunter2'":                "line 4: there is an invisible character",
		somePeer + "password = 'hunter2\xe6'":                 "line 4: this is not plain text; save the file as UTF-8",
		somePeer + "password = ['hunter2']":                   "[[peer]] 1: password must be one text",
		somePeer + "pasword = 'hunter2'":                      "[[peer]] 1: pasword is not a setting of a peer; did you mean password?",
		somePeer + "key = 'hunter2'":                          "[[peer]] 1: key is no node key",
		somePeer + "name = 'b'":                               "line 4: this key or table is given twice",
		somePeer + somePeer:                                   "[[peer]] 2: name is that of an earlier peer",
		somePeer + "groups = ['a.*']":                         `groups must be one text in quotes, like "*"`,
		somePeer + "pull = 'a.* b.*'":                         "pull must have commas",
		"[peer]\nname = 'a'":                                  "begin each with [[peer]]",
		"[[peer]]\naddress = 'a:1'":                           "name is missing",
		"[[peer]]\nname = 'a'":                                "address must be",
		"[[peer]]\nname = 'a'\naddress = 'a:99999'":           "address must be",
		"[[peer]]\nname = 'a'\naddress = 'nntp://a:119'":      "address must be",
		"[[peer]]\nname = 'a'\naddress = 'onion:example.org'": "address must be",
		"[[node]]":                                           "write [node] on a line of its own",
		"[tunnel]\nport = 1":                                 "[tunnel] is not set in this file",
		"node.min_pow = 'high'":                              "[node] min_pow must be a whole number from 0 to 256",
		"node.min_pow = 6.5":                                 "min_pow must be a whole number",
		"node.min_ripe = 5":                                  `min_ripe must be 0 to 4, or "-"`,
		"node.retention_days = '30 days'":                    "retention_days must be a number without a unit",
		"node.retention_days = -1":                           "0 or more",
		"node.pull_interval = nan":                           "pull_interval must be a number",
		"node.require_peer_auth = 'false'":                   "must be true or false, without quotes",
		"node.avatars = true":                                "avatars must be",
		"limits.max_clients = 0":                             `must be "auto", or a whole number from 1`,
		"[blobs]\nenabled = true\nmax_size = 5000000":        "from 1048576 to 4194304",
		"[blobs]\nenabled = true\nretention_days = 0":        "must be 1 or more",
		"[blobs]\nenabled = true\nrefusal_keys = ['nobody']": "refusal_keys has no key in place 1",
		"node.name = '" + strings.Repeat("n", 257) + "'":     "shorten it to 256 octets",
		strings.Repeat(somePeer, 257):                        "256 is the most",
		strings.Repeat("#", MaxFile+1):                       "over 1 MiB",
		"a = " + strings.Repeat("[", MaxFile-4):              "line 1",
	} {
		_, _, err := Parse([]byte(file))
		if err == nil || !strings.Contains(err.Error(), want) || len(file) <= MaxFile && !strings.HasPrefix(err.Error(), "line ") ||
			strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.100s: %v; want one error with %q", file, err, want)
		}
	}
}

func TestEachFindingHasItsOwnLine(t *testing.T) {
	const head = "# mine\n[operator]\ndescription = '''\nmin_pow = 1\n'''\n" // five lines
	for rest, want := range map[string]string{
		"[node]\n\nmin_pow = 'x'":                            "line 8: [node] min_pow must",
		"[node]\nname = 'a'\nretention_day = 5":              "line 8: [node] retention_day is not a setting",
		"[node]\ncarries = [\n'a',\n]\nfetch = 'no'":         "line 10: [node] fetch must",
		"[card]\n[blob]\nenabled = true":                     "line 7: [blob] is not a setting",
		"[node]\nx = 1\n[node.name]":                         "line 8: [node] name must",
		somePeer + "\n[[peer]]\nname = 'b'":                  "line 10: [[peer]] 2: address must",
		somePeer + somePeer:                                  "line 10: [[peer]] 2: name is that of an earlier peer",
		"[[follow_reports]]\nissuer = 'x'\nposts = 'ignore'": "line 7: [[follow_reports]] 1: issuer must",
		"[tor]\nbridges = '''\nx\n\n[card]\n":                "line 7: the text that begins here never ends; close it with '''",
		"[tor]\nbriges = []":                                 "line 7: [tor] briges is not a setting of Tor; did you mean bridges?",
		"[tor]\n\npassword = ‘x’\n\n[node]":                  "line 8: the quotes are curly",
		"[node]\nname = 'a'\n[card]\n[node]":                 "line 9: this key or table is given twice",
	} {
		windows := strings.ReplaceAll(head+rest, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, file := range []string{head + rest, "\ufeff" + windows, wide} {
			if _, warnings, err := Parse([]byte(file)); !strings.Contains(fmt.Sprint(err, warnings), want) {
				t.Errorf("%q: %v, %q; want %q", file, err, warnings, want)
			}
		}
	}
}

func TestAllMistakesAreShownAtOnce(t *testing.T) {
	_, _, err := Parse([]byte("[node]\nmin_pow = -1\nmin_ripe = 9"))
	if err == nil || !strings.Contains(err.Error(), "min_pow") || !strings.Contains(err.Error(), "min_ripe") {
		t.Error(err)
	}
}

// What is accepted is safe to put in a command, and what is said is safe for a terminal.
func FuzzParse(f *testing.F) {
	f.Add([]byte(read(f, "testdata/node.toml")))
	f.Add([]byte("\xff\xfea\x00=\x001\x00"))
	f.Add([]byte("peer = [{name = 'a', address = '[::1]:1', pull = 'a, b'}]\nnode = {x = 1979-05-27, sites = ''}"))
	f.Fuzz(func(t *testing.T, file []byte) {
		s, warnings, err := Parse(file)
		said := strings.Join(warnings, "")
		if err != nil {
			said += err.Error()
		}
		if strings.ContainsAny(said, "\x00\x1b\r") || len(warnings) > maxFindings {
			t.Fatalf("said %q", said)
		}
		if err != nil {
			return
		}
		sent := s.Name
		for _, peer := range s.Peers {
			sent += peer.Name + peer.Address + peer.Password + string(peer.Pull)
		}
		if strings.ContainsAny(sent, "\r\n\x00") || s.Retention < 0 || s.PullInterval <= 0 || s.MaxSize < 1 || s.MaxClients < 0 {
			t.Fatalf("accepted %+v", s)
		}
	})
}
