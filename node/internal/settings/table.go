package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"unseenet-box/internal/tomlfile"
)

// table is a TOML table, which learns its known keys as they are asked for.
type table struct {
	*findings
	at      Place // without a key; zero for the top of the file
	title   string
	values  map[string]any // as the TOML library gives them
	known   []string
	failed  []string
	lenient bool // mistakes are only warned of
}

func (t *table) place(key string) string {
	if strings.Trim(strings.ToLower(key), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" || key == "" || len(key) > maxName {
		key = fmt.Sprintf("%.40q", key)
	}
	if _, isTable := t.values[key].(map[string]any); isTable && t.title == "" {
		return "[" + key + "]"
	}
	return strings.TrimSpace(t.title + " " + key)
}

func (t *table) finding(key, problem string) Finding {
	at := Place{Table: t.at.Table, Entry: t.at.Entry, Key: key}
	if t.title == "" {
		at = Place{Table: key}
	}
	return Finding{at, tomlfile.LineOf(t.layout, at), t.place(key), problem}
}

func (t *table) warn(key, problem string) {
	if len(t.warnings) < maxFindings {
		t.warnings = append(t.warnings, t.finding(key, problem))
	}
}

// fail records the first mistake in a key; later ones only follow from it.
func (t *table) fail(key, problem string) {
	if len(t.mistakes) >= maxFindings || slices.Contains(t.failed, key) {
		return
	}
	t.failed = append(t.failed, key)
	if t.lenient {
		t.warn(key, problem)
		return
	}
	t.mistakes = append(t.mistakes, t.finding(key, problem))
}

func (t *table) needsTor(key, problem, whose string) {
	if len(t.onions) < maxFindings {
		t.onions = append(t.onions, t.finding(key, problem+", which only Tor can reach; leave --no-tor out, or remove that "+whose))
	}
}

// has tells whether the file sets a key, which is known from then on.
func (t *table) has(key string) bool {
	if !slices.Contains(t.known, key) {
		t.known = append(t.known, key)
	}
	_, ok := t.values[key]
	return ok
}

func (t *table) table(key string) *table {
	values, ok := t.values[key].(map[string]any)
	if t.has(key) && !ok {
		t.fail(key, "must be a table: write ["+key+"] on a line of its own, once")
	}
	return t.child(Place{Table: key}, "["+key+"]", values)
}

func (t *table) child(at Place, title string, values map[string]any) *table {
	child := &table{findings: t.findings, at: at, title: title, values: values}
	t.seen = append(t.seen, child)
	return child
}

func (t *table) tables(key string, limit int) (tables []*table) {
	list, ok := t.values[key].([]any)
	for i, item := range list {
		values, isTable := item.(map[string]any)
		ok = ok && isTable
		tables = append(tables, t.child(Place{Table: key, Entry: i + 1}, fmt.Sprintf("[[%s]] %d:", key, i+1), values))
	}
	switch {
	case t.has(key) && !ok:
		t.fail(key, "needs two pairs of brackets: begin each with [["+key+"]]")
	case len(tables) > limit:
		t.fail(key, fmt.Sprintf("is given %d times, and %d is the most", len(tables), limit))
	default:
		return tables
	}
	return nil
}

// unknown lists the first keys that nobody has asked for.
func (t *table) unknown() []string {
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(t.values)), func(key string) bool { return slices.Contains(t.known, key) })
	return unknown[:min(len(unknown), maxFindings)]
}

// suggest names the table that an unknown key belongs in, or else the nearest known key.
func (t *table) suggest(key string, others []*table) string {
	for _, other := range others {
		if other.title != "" && slices.Contains(other.known, key) {
			return "move it under " + other.title
		}
	}
	return "did you mean " + tomlfile.Nearest(key, t.known) + "?"
}
