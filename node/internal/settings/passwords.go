package settings

import (
	"regexp"
	"slices"
	"strings"

	"unseenet-box/internal/tomlfile"
)

// What stands in a shown file in place of a password that is saved, and of one that was typed and not saved.
const (
	keptPassword = "(kept)"
	lostPassword = "(type it again)"
)

// Masked is the text without its passwords, misspelt or misplaced ones included.
func (d Document) Masked() string {
	var text []byte
	done := 0
	for _, s := range d.passwords() {
		text, done = append(append(text, d.text[done:s.Value.From]...), quote(keptPassword)...), s.Value.To
	}
	return string(append(text, d.text[done:]...))
}

// passwordKey also matches the usual slips, since a file that holds one is shown to be mended.
const passwordKey = `(?i:pas+(?:w|ord|phrase|\b))`

func (d Document) passwords() []tomlfile.Statement {
	key := regexp.MustCompile(passwordKey)
	return slices.DeleteFunc(tomlfile.Layout(d.text), func(s tomlfile.Statement) bool {
		name := s.Key
		if name == "" {
			name = s.Table
		}
		return !key.MatchString(name) || s.Value.To-s.Value.From <= len(`""`) || s.Key == "" && strings.ContainsRune("[{", rune(d.text[s.Value.From]))
	})
}

// Unmask puts the passwords of d back into a file that began as d.Masked, and lists those that it has none for.
func (d Document) Unmask(shown Document) (text []byte, missing []Finding) {
	saved := map[holder][]string{}
	for _, s := range d.passwords() {
		whose := d.holder(s.Place)
		saved[whose] = append(saved[whose], string(d.text[s.Value.From:s.Value.To]))
	}
	done := 0
	for _, s := range shown.passwords() {
		typed, whose := strings.Trim(string(shown.text[s.Value.From:s.Value.To]), `"'`), shown.holder(s.Place)
		if typed == keptPassword && len(saved[whose]) > 0 {
			text = append(append(text, shown.text[done:s.Value.From]...), saved[whose][0]...)
			done, saved[whose] = s.Value.To, saved[whose][1:]
		} else if typed == keptPassword || typed == lostPassword {
			missing = append(missing, Finding{s.Place, s.Line, "password", "must be typed again: a saved one is kept only while the name and address stay the same"})
		}
	}
	return append(text, shown.text[done:]...), missing
}

// holder tells whose a password is, wherever in the file that has moved. The
// address counts, or else a new one would be sent a password that may not be shown.
type holder struct{ table, key, name, address string }

func (d Document) holder(at Place) holder {
	h := holder{table: at.Table, key: at.Key}
	switch at.Table {
	case peerTable:
		h.name, _ = d.Value(Place{Table: at.Table, Entry: at.Entry, Key: "name"})
		h.address, _ = d.Value(Place{Table: at.Table, Entry: at.Entry, Key: "address"})
	case "tor":
		h.address, _ = d.Value(Place{Table: at.Table, Key: "control"})
	}
	return h
}

// WithoutTypedPasswords is for a text that was refused and is shown again. It goes by lines, for the text may not be TOML.
func WithoutTypedPasswords(text string) string {
	const (
		key      = `((?:^|[{,.])[ \t]*["']?\w*` + passwordKey + `\w*["']?)`
		several  = `(?s:""".*?"""|'''.*?''')`
		inBraces = `(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*')([ \t]*[,}])`
	)
	password := regexp.MustCompile(`(?m)` + key + `(?:[\pZ\t]*[=:][ \t]*(` + several + `|` + inBraces + `|.*)|[ \t]+\S+[ \t]*$)`)
	return password.ReplaceAllStringFunc(text, func(match string) string {
		parts := password.FindStringSubmatch(match)
		name, value, end := parts[1], parts[2], parts[3]
		if strings.HasPrefix(value, quote(keptPassword)) || strings.TrimSpace(value) == `""` {
			return match
		}
		return name + " = " + quote(lostPassword) + end + strings.Repeat("\n", strings.Count(value, "\n"))
	})
}
