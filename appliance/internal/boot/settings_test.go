package boot

import (
	"bytes"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/hw/board"
)

const (
	wifiPassword = "grünes Sofa 7"
	filled       = "# mine\n[wifi]\nname = \"Home\"\npassword = \"" + wifiPassword + "\" # on the router\n[box]\nclaim_code = 'open sesame'\n[network]\ndns = \"10.0.0.1\"\n"
)

func inUTF16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func sheetOf(text string) sheet { return parseSheet(settingsName, []byte(text)) }

func TestTheSampleSetsNothingAndEachOfItsLinesIsRight(t *testing.T) {
	sample, err := os.ReadFile(settingsName)
	if s := sheetOf(string(sample)); err != nil || !s.blank || s.mistakes != nil || !reflect.DeepEqual(s.settings, settings{}) {
		t.Fatal(s, err)
	}
	commented := regexp.MustCompile(`(?m)^# (\w+ = )`)
	s := sheetOf(commented.ReplaceAllString(string(sample), "$1"))
	if s.mistakes != nil || !s.NoWatchdog || s.Pins != (board.Pins{LED: 17, Button: 3, NoButton: true}) || s.LAN.Network.Name != "attic" {
		t.Error(s.mistakes, s.settings)
	}
	if shown, all := len(commented.FindAll(sample, -1)), len(s.fields(new(bool))); shown != all {
		t.Errorf("the sample shows %d of %d settings", shown, all)
	}
}

func TestSettingsAreReadAndScrubbedAsPeopleSaveThem(t *testing.T) {
	windows := strings.ReplaceAll(filled, "\n", "\r\n")
	want := lan.Settings{WiFi: lan.WiFi{Name: "Home", Password: wifiPassword}, Network: lan.Network{DNS: []string{"10.0.0.1"}}}
	for name, file := range map[string]string{
		"plain": filled, "Windows, no last line end": strings.TrimSpace(windows), "a byte-order mark": "\ufeff" + windows,
		"UTF-16": inUTF16(unicode.LittleEndian, windows), "UTF-16 the other way": inUTF16(unicode.BigEndian, filled),
		"capitals":      strings.NewReplacer("[wifi]", "[WiFi]", "password", "Password").Replace(filled),
		"several lines": strings.Replace(windows, `"`+wifiPassword+`"`, "'''\r\n"+wifiPassword+"'''", 1),
		"inline":        "# mine\nwifi = {name='Home', password='" + wifiPassword + "'}\nbox.claim_code='open sesame'\nnetwork.dns=['10.0.0.1']",
	} {
		s := sheetOf(file)
		first, notes := memory{}.take(s)
		if notes != nil || !reflect.DeepEqual(first.Settings.LAN, want) || first.Code != "open sesame" || !first.OwnCode {
			t.Errorf("%s: %+v %q", name, first, notes)
		}
		after, err := s.scrubbed()
		text := string(bytes.ReplaceAll(after, []byte{0}, nil))
		if err != nil || len(after) != len(file) || strings.Contains(text, "Sofa") || strings.Contains(text, "sesame") || !strings.Contains(text, "# mine") {
			t.Errorf("%s: %q, %v", name, text, err)
		}
		if second, notes := first.take(sheetOf(string(after))); notes != nil || !reflect.DeepEqual(second, first) {
			t.Errorf("%s, at the next start: %+v %q", name, second, notes)
		}
	}
}

func TestScrubbingSparesANameThatIsThePasswordAndFitsAnyLength(t *testing.T) {
	for file, want := range map[string]string{
		"[wifi]\nname=\"123456789\"\npassword=\"123456789\"#":             "[wifi]\nname=\"123456789\"\npassword=\"(kept)\"   #",
		inUTF16(unicode.LittleEndian, "[wifi]\nname='a'\npassword='山川海'"): inUTF16(unicode.LittleEndian, "[wifi]\nname='a'\npassword=\"*\"  "),
	} {
		s := sheetOf(file)
		if got, err := s.scrubbed(); string(got) != want {
			t.Errorf("%q, %v", got, err)
		}
	}
}

func TestAMistakeIsNamedWithoutTheSecretAndChangesNothing(t *testing.T) {
	working, _ := memory{Name: "box"}.take(sheetOf(filled))
	for file, want := range map[string]string{
		"[wifi]\nname = 'a'\npassword = “hunter2222”":    "line 3: the quotes are curly",
		"[wifi]\nname = 'a'\npassword = hunter2222":      "line 3: this is not TOML",
		"[wifi]\nname = 'a'\npassword = 22222222":        `line 3: [wifi] password must stand between "quotes"`,
		"[wifi]\nname = 'a'\npasword = 'hunter2222'":     "line 3: this is not a setting; did you mean [wifi] password?",
		"[wifi]\nssid = 'a'":                             "did you mean [wifi] name?",
		"[wifi]\nhunter2222 = true":                      "line 2: this is not a setting",
		"claim_code = 'hunter2222'":                      "did you mean [box] claim_code?",
		"[wifi]\nname = 'a'\nName = 'b'":                 "line 3: this key or table is given twice",
		"[wifi]\nname = 'a'\npassword = '2222'":          "line 3: [wifi] password must have 8 to 63",
		"[box]\nclaim_code = '2222'":                     "line 2: [box] claim_code must have 8",
		"[box]\nwatchdog = 'off'":                        "line 2: [box] watchdog must be true or false",
		"[pins]\n\nled = 40":                             "line 3: [pins] led = 40",
		"[network]\naddress = '192.168.1.300'":           "line 2: [network] address",
		`{\rtf1\ansi [wifi]\ password = "hunter2222"}`:   "rich text",
		"[wifi]\nname = 'caf\xe9'":                       "line 2: this is not plain text",
		strings.Repeat("# hunter2222\n", maxSettings/10): "over 64 KiB",
	} {
		after, notes := working.take(sheetOf(file))
		if said := strings.Join(notes, "\n"); !strings.Contains(said, want) || strings.Contains(said, "2222") || !reflect.DeepEqual(after, working) {
			t.Errorf("%.60q: %s", file, said)
		}
	}
}

func TestAKeptPasswordLastsAsLongAsItsLine(t *testing.T) {
	working, _ := memory{}.take(sheetOf(filled))
	for file, want := range map[string]lan.WiFi{
		"[wifi]\nname = 'Home 2'\npassword = '(kept)'": {Name: "Home 2", Password: wifiPassword},
		"[wifi]\nname = 'Cafe'":                        {Name: "Cafe"},
		"[wifi]\n# name = 'Home'\npassword = '(kept)'": {},
	} {
		if after, notes := working.take(sheetOf(file)); notes != nil || after.Settings.LAN.WiFi != want || after.Code != working.Code {
			t.Errorf("%q: %+v %q", file, after, notes)
		}
	}
	if _, notes := (memory{}).take(sheetOf("[wifi]\nname = 'Home'\npassword = '(kept)'")); len(notes) == 0 || !strings.Contains(notes[0], "type it in again") {
		t.Errorf("on a new card: %q", notes)
	}
}

func TestNotepadsCopyCountsBesideTheSample(t *testing.T) {
	copied := parseSheet(settingsName+".txt", []byte(filled))
	if s, _ := chooseSheet([]sheet{sheetOf("[wifi]\n# name = 'x'"), copied}); s.name != copied.name || s.mistakes != nil {
		t.Error(s.name, s.mistakes)
	}
	if s, _ := chooseSheet([]sheet{sheetOf(filled), copied}); len(s.mistakes) != 1 || !strings.Contains(s.mistakes[0], "delete one") {
		t.Error(s.mistakes)
	}
	if _, found := chooseSheet([]sheet{sheetOf("")}); found {
		t.Error("an empty file counts")
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte(filled))
	f.Add([]byte(inUTF16(unicode.LittleEndian, filled)))
	f.Add([]byte("wifi = [{name = 1}]\n[[box]]\n[pins.a]\nb.c = {}"))
	f.Fuzz(func(t *testing.T, file []byte) {
		s := parseSheet(settingsName, file)
		first, notes := memory{}.take(s)
		after, err := s.scrubbed()
		if notes != nil || err != nil {
			return
		}
		if second, _ := first.take(parseSheet(settingsName, after)); len(after) != len(file) || !reflect.DeepEqual(first, second) {
			t.Errorf("%q became %q", file, after)
		}
	})
}
