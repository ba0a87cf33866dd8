package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"unseenet-box/internal/tomlfile"
)

// reading gathers what is to be said of a file.
type reading struct {
	layout        []tomlfile.Statement
	faults, notes []string
}

// table hands out a TOML table's values by type. The keys that were asked for are the known ones.
type table struct {
	*reading
	name   string
	values map[string]any
	known  []string
	// line finds a key, or for "" the table.
	line func(key string) int
}

func (r *reading) section(name string, value any) *table {
	t := &table{reading: r, name: "[" + name + "]"}
	t.line = func(key string) int { return tomlfile.LineOf(r.layout, tomlfile.Place{Table: name, Key: key}) }
	var ok bool
	if t.values, ok = value.(map[string]any); !ok && value != nil {
		t.fault("", "must be a table, with its name in single brackets")
	}
	return t
}

// entry is one of [[name]], counted from 1.
func (r *reading) entry(name string, number int, values map[string]any) *table {
	line := func(key string) int {
		return tomlfile.LineOf(r.layout, tomlfile.Place{Table: name, Entry: number, Key: key})
	}
	return &table{reading: r, name: "[[" + name + "]]", values: values, line: line}
}

// relay is entry i of [[nostr.relays]].
func (t *table) relay(i int, values map[string]any) *table {
	line := func(key string) (found int) {
		entry := -1
		for _, s := range t.layout {
			switch {
			case s.Table != "nostr":
			case s.Key == "relays":
				if entry++; entry <= i {
					found = s.Line
				}
			case entry == i && s.Key == "relays."+key:
				return s.Line
			}
		}
		return found
	}
	return &table{reading: t.reading, name: "[[nostr.relays]]", values: values, line: line}
}

func (t *table) say(key, text string) string {
	text = strings.TrimSpace(t.name+" "+key) + " " + text
	if line := t.line(key); line > 0 {
		return fmt.Sprintf("line %d: %s", line, text)
	}
	return text
}

func (t *table) fault(key, text string) { t.faults = append(t.faults, t.say(key, text)) }
func (t *table) note(key, text string)  { t.notes = append(t.notes, t.say(key, text)) }

func (t *table) usable(key string, fault error) {
	if fault != nil {
		t.fault(key, "cannot be used: "+fault.Error())
	}
}

// needed takes a line that must be there, and pass a check.
func (t *table) needed(key string, into *string, what string, check func(string) error) {
	if t.text(key, into, maxLine); *into == "" {
		t.fault(key, "is missing; give "+what)
	} else {
		t.usable(key, check(*into))
	}
}

// secret refuses the keys under which people would put one, and does not offer them for a mistyped key.
func (t *table) secret(remedy string, keys ...string) {
	for _, key := range keys {
		if t.values[key] != nil {
			t.fault(key, remedy)
			delete(t.values, key)
		}
	}
}

func (t *table) has(key string) bool {
	t.known = append(t.known, key)
	return t.values[key] != nil
}

// close refuses the keys that nobody asked for: a mistyped proxy would else be none.
func (t *table) close() {
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if !slices.Contains(t.known, key) {
			t.fault(key, fmt.Sprintf("is not a key of this table; did you mean %s, or does it belong under another heading?", tomlfile.Nearest(key, t.known)))
		}
	}
}

// text takes one line, of up to limit characters.
func (t *table) text(key string, into *string, limit int) {
	if t.prose(key, into, limit); strings.ContainsFunc(*into, unicode.IsControl) && t.has(key) {
		t.fault(key, `must be one line; between double quotes, a backslash must be doubled`)
	}
}

func (t *table) prose(key string, into *string, limit int) {
	if !t.has(key) {
		return
	}
	text, ok := t.values[key].(string)
	if *into = strings.TrimSpace(text); !ok {
		t.fault(key, `must be text in "quotes"`)
	} else if utf8.RuneCountInString(*into) > limit {
		t.fault(key, fmt.Sprintf("has more than %d characters; shorten it", limit))
	}
}

func (t *table) choice(key string, into *string, one, other string) {
	t.text(key, into, maxLine)
	if *into = strings.ToLower(*into); *into != one && *into != other && t.has(key) {
		t.fault(key, fmt.Sprintf("must be %q or %q", one, other))
	}
}

// number also takes one in quotes or with a fraction, as the reference does.
func (t *table) number(key string, into *int, least, most int) {
	if !t.has(key) {
		return
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(fmt.Sprint(t.values[key])), 64)
	if err != nil || math.IsNaN(n) || n < float64(least) || n > float64(most) {
		t.fault(key, fmt.Sprintf("must be a number from %d to %d", least, most))
		return
	}
	*into = int(n)
}

func (t *table) flag(key string, into *bool) {
	if !t.has(key) {
		return
	}
	var ok bool
	if *into, ok = t.values[key].(bool); !ok {
		t.fault(key, "must be true or false, without quotes")
	}
}

func (t *table) list(key string) []any {
	if !t.has(key) {
		return nil
	}
	items, ok := t.values[key].([]any)
	if !ok {
		t.fault(key, `must be a list, like ["one", "another"]`)
	} else if len(items) > maxItems {
		t.fault(key, fmt.Sprintf("has more than %d entries; share them among several gateways", maxItems))
		return nil
	}
	return items
}
