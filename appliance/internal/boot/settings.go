package boot

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/appliance/internal/web/gate"
	"unseenet-box/hw/board"
	"unseenet-box/internal/tomlfile"
)

const (
	settingsName = "unseenet-box.toml"
	maxSettings  = 64 << 10
	maxMistakes  = 5

	passwordKey, codeKey = "wifi.password", "box.claim_code"
	// A secret that has been read becomes one of these: the first, if that fits in its place.
	keptWord, keptSign = "(kept)", "*"
)

// settings are what the card's file says that lasts.
type settings struct {
	LAN        lan.Settings `json:"lan"`
	Pins       board.Pins   `json:"pins"`
	NoWatchdog bool         `json:"no_watchdog"`
}

// sheet is one settings file, as it was read.
type sheet struct {
	name string
	raw  []byte

	settings
	code string
	// passwordKept is true if the file leaves the Wi-Fi password to the box's memory.
	passwordKept bool
	// secrets are those that are still to be removed.
	secrets []secret
	// blank is true if the file has nothing but comments and headings.
	blank bool
	// mistakes hold no secret. With one, nothing else counts.
	mistakes []string
}

// secret is a statement in two parts, as it was typed.
type secret struct{ key, value string }

// field takes a value as it was typed, and gives what is wrong with it.
type field func(typed []byte) (problem string)

func fieldOf[T string | int | bool | []string](into *T, problem string) field {
	return func(typed []byte) string {
		var parsed struct{ V T }
		if toml.Unmarshal(append([]byte("V = "), typed...), &parsed) != nil {
			return problem
		}
		*into = parsed.V
		return ""
	}
}

func text(into *string) field { return fieldOf(into, `must stand between "quotes"`) }

func number(into *int) field { return fieldOf(into, "must be a whole number, without quotes") }

func yesNo(into *bool) field { return fieldOf(into, "must be true or false, without quotes") }

// list takes one item without its brackets.
func list(into *[]string) field {
	return func(typed []byte) string {
		if !bytes.HasPrefix(typed, []byte("[")) {
			typed = slices.Concat([]byte("["), typed, []byte("]"))
		}
		return fieldOf(into, `must be a list, like ["first", "second"]`)(typed)
	}
}

func (s *sheet) fields(watchdog *bool) map[string]field {
	wifi, network := &s.LAN.WiFi, &s.LAN.Network
	return map[string]field{
		codeKey: text(&s.code), "box.watchdog": yesNo(watchdog),
		"wifi.name": text(&wifi.Name), passwordKey: text(&wifi.Password), "wifi.country": text(&wifi.Country), "wifi.hidden": yesNo(&wifi.Hidden),
		"network.name": text(&network.Name), "network.address": text(&network.Address), "network.gateway": text(&network.Gateway),
		"network.dns": list(&network.DNS), "network.time_servers": list(&network.TimeServers),
		"pins.led": number(&s.Pins.LED), "pins.button": number(&s.Pins.Button), "pins.no_button": yesNo(&s.Pins.NoButton),
	}
}

func parseSheet(name string, raw []byte) sheet {
	s := sheet{name: name, raw: raw}
	if len(raw) > maxSettings {
		s.fail(0, fmt.Sprintf("the file is over %d KiB; is it the right one?", maxSettings>>10))
		return s
	}
	plain, err := tomlfile.Plain(raw)
	if err != nil {
		s.fail(0, err.Error())
	} else if bytes.HasPrefix(plain, []byte(`{\rtf`)) {
		s.fail(0, "it was saved as rich text; choose Make Plain Text, and save it again")
	} else if err := toml.Unmarshal(plain, new(map[string]any)); err != nil {
		s.fail(tomlfile.Explain(err, string(plain)))
	} else {
		s.read(plain)
	}
	return s
}

func (s *sheet) read(plain []byte) {
	watchdog, lines := true, map[string]int{}
	fields := s.fields(&watchdog)
	s.blank = true
	for _, at := range tomlfile.Layout(plain) {
		key, typed := strings.ToLower(at.Table+"."+at.Key), plain[at.Value.From:at.Value.To]
		if at.Key == "" && (len(typed) == 0 || typed[0] == '{') {
			continue // a table, whose keys follow
		}
		s.blank = false
		switch take, known := fields[key]; {
		case !known:
			s.fail(at.Line, unknown(key, slices.Sorted(maps.Keys(fields))))
		case lines[key] > 0:
			s.fail(at.Line, tomlfile.Twice)
		default:
			lines[key] = at.Line
			if problem := take(typed); problem != "" {
				s.fail(at.Line, spelt(key)+" "+problem)
			}
		}
		if key == passwordKey && isSecret(s.LAN.WiFi.Password) || key == codeKey && isSecret(s.code) {
			s.secrets = append(s.secrets, secret{string(plain[at.Whole.From:at.Value.From]), string(typed)})
		}
	}
	s.NoWatchdog = !watchdog
	if !isSecret(s.code) {
		s.code = ""
	}
	if password := &s.LAN.WiFi.Password; *password != "" && !isSecret(*password) {
		*password, s.passwordKept = "", true
	}
	if s.mistakes == nil {
		s.check(lines)
	}
}

func isSecret(value string) bool { return value != "" && value != keptWord && value != keptSign }

// check has each table judged by the part that uses it. Their messages begin like "[table] key".
func (s *sheet) check(lines map[string]int) {
	err := s.LAN.Check()
	if pinsErr := s.Pins.Check(); pinsErr != nil {
		err = errors.Join(err, fmt.Errorf("[pins] %w", pinsErr))
	}
	if codeErr := gate.CheckCode(s.code); s.code != "" && codeErr != nil {
		err = errors.Join(err, fmt.Errorf("[box] claim_code %w", codeErr))
	}
	if err == nil {
		return
	}
	for mistake := range strings.SplitSeq(err.Error(), "\n") {
		table, rest, _ := strings.Cut(strings.TrimPrefix(mistake, "["), "] ")
		key, _, _ := strings.Cut(rest, " ")
		s.fail(lines[table+"."+key], mistake)
	}
}

// unknown does not repeat the key, which may be a password in the wrong place.
func unknown(key string, known []string) string {
	// What other programs call them.
	key = strings.NewReplacer("ssid", "name", "psk", "password", "hostname", "name", "ntp", "time_servers").Replace(key)
	return "this is not a setting; did you mean " + spelt(tomlfile.Nearest(key, known)) + "?"
}

func spelt(key string) string { return "[" + strings.Replace(key, ".", "] ", 1) }

func (s *sheet) fail(line int, problem string) {
	where := s.name
	if line > 0 {
		where += fmt.Sprint(", line ", line)
	}
	if len(s.mistakes) < maxMistakes {
		s.mistakes = append(s.mistakes, where+": "+problem)
	}
}

// chooseSheet gives the one that somebody has filled in: Notepad saves a copy with ".txt" beside the sample.
func chooseSheet(sheets []sheet) (chosen sheet, found bool) {
	// An empty file is what a save that failed leaves, and must not take the box off its Wi-Fi.
	sheets = slices.DeleteFunc(slices.Clone(sheets), func(s sheet) bool { return len(s.raw) == 0 })
	filled := slices.DeleteFunc(slices.Clone(sheets), func(s sheet) bool { return s.blank })
	switch {
	case len(sheets) == 0:
		return sheet{}, false
	case len(filled) == 0:
		return sheets[0], true
	case len(filled) > 1:
		filled[0].fail(0, filled[1].name+" has settings too; delete one of the two")
	}
	return filled[0], true
}

// scrubbed gives the file without its secrets, in its own encoding and at its own length.
func (s *sheet) scrubbed() ([]byte, error) {
	raw := s.raw
	encoder := encoding.Nop.NewEncoder()
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if bytes.HasPrefix(raw, []byte(mark)) {
			encoder = unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder()
		}
	}
	encode := func(text string) []byte {
		encoded, _ := encoder.Bytes([]byte(text)) // it was decoded from this
		return encoded
	}
	for _, secret := range s.secrets {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			was := encode(secret.key + strings.ReplaceAll(secret.value, "\n", lineEnd))
			now := encode(secret.key + `"` + keptWord + `"`)
			if len(now) > len(was) {
				now = encode(secret.key + `"` + keptSign + `"`)
			}
			for len(now) < len(was) {
				now = append(now, encode(" ")...)
			}
			raw = bytes.ReplaceAll(raw, was, now)
		}
	}
	if after := parseSheet(s.name, raw); len(raw) != len(s.raw) || after.secrets != nil || after.mistakes != nil {
		return nil, errors.New("they are written in an unusual way")
	}
	return raw, nil
}
