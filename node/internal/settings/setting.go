package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Kind says how a setting is typed and written.
type Kind string

// The kinds.
const (
	Switch    Kind = "switch"
	Number    Kind = "number"
	Choice    Kind = "choice"
	Text      Kind = "text"
	Paragraph Kind = "paragraph"
	// List has an item on each line.
	List Kind = "list"
	// Password is never shown again.
	Password Kind = "password"
	// Program is run by the box, so the page may remove it but not set it.
	Program Kind = "program"
)

// Setting describes one key of node.toml, for the page, the sample file and the manual.
type Setting struct {
	Table, Key  string
	Label, Help string
	Kind        Kind
	Choices     []Option
	// Default and Example are as a person types them.
	Default, Example string
	Unit             string
	// Least and Most bound a Number, if Most is not 0. For other kinds, Most is in octets or, for a List, in items.
	Least, Most int64
	// MayBeEmpty is set if an empty text means something else than the default.
	MayBeEmpty         bool
	Required, Advanced bool
	// none is set if an empty list means something else than the default, and is typed as that word.
	none bool
}

// Option is one of a Choice.
type Option struct{ Value, Label string }

// Section is a screen of the page, and a part of the manual.
type Section struct {
	Name, Title, Summary string
	// Network is set if it is about other nodes, and not about what is kept.
	Network bool
	// Repeats is the table of which there may be many, up to Most, or "".
	Repeats  string
	Most     int
	Settings []Setting
}

const none = "none"

// Find gives the description of a key.
func Find(table, key string) (Setting, bool) {
	for _, section := range Catalogue() {
		if i := slices.IndexFunc(section.Settings, func(s Setting) bool { return s.Table == table && s.Key == key }); i >= 0 {
			return section.Settings[i], true
		}
	}
	return Setting{}, false
}

func repeated(table string) bool { return table == peerTable || table == reportsTable }

// literal writes what was typed as a TOML value. What is not of the kind becomes a text, for Parse to refuse.
func (s Setting) literal(typed string) string {
	word := strings.TrimSpace(typed)
	switch s.Kind {
	case Switch, Number, Choice:
		if s.Kind == Switch && (word == "true" || word == "false") || regexp.MustCompile(`^(0|[1-9]\d{0,17})(\.\d+)?$`).MatchString(word) {
			return word
		}
		return quote(word)
	case List:
		return s.list(word)
	default:
		return quote(typed)
	}
}

func (s Setting) list(typed string) string {
	if s.none && strings.EqualFold(typed, none) {
		if s.Default == "" {
			return "[]"
		}
		return quote(none)
	}
	var items []string
	for line := range strings.Lines(typed) {
		if line = strings.TrimSpace(line); line != "" {
			items = append(items, quote(line))
		}
	}
	const fitsALine = 80
	if short := strings.Join(items, ", "); len(short) <= fitsALine {
		return "[" + short + "]"
	}
	return "[\n  " + strings.Join(items, ",\n  ") + ",\n]"
}

// quote keeps to the escapes of TOML 1.0, which is what unseenet-node reads.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"', r == '\\':
			quoted.WriteString(`\` + string(r))
		case r == '\n':
			quoted.WriteString(`\n`)
		case unicode.IsControl(r):
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}
