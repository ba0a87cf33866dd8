package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxFindings keeps a file that is all mistakes from filling the terminal.
const maxFindings = 20

// findings are shared by a file's tables, so that one run shows every mistake.
type findings struct {
	errors   []error
	warnings []string
}

// table is a TOML table, which learns its known keys as they are asked for.
type table struct {
	*findings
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

func (t *table) warn(key, problem string) {
	if len(t.warnings) < maxFindings {
		t.warnings = append(t.warnings, t.place(key)+" "+problem)
	}
}

// fail records the first mistake in a key; later ones only follow from it.
func (t *table) fail(key, problem string) {
	if len(t.errors) >= maxFindings || slices.Contains(t.failed, key) {
		return
	}
	t.failed = append(t.failed, key)
	if t.lenient {
		t.warn(key, problem)
		return
	}
	t.errors = append(t.errors, errors.New(t.place(key)+" "+problem))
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
	return &table{findings: t.findings, title: "[" + key + "]", values: values}
}

func (t *table) tables(key string, limit int) (tables []*table) {
	list, ok := t.values[key].([]any)
	for i, item := range list {
		values, isTable := item.(map[string]any)
		ok = ok && isTable
		tables = append(tables, &table{findings: t.findings, title: fmt.Sprintf("[[%s]] %d:", key, i+1), values: values})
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
	return "did you mean " + nearest(key, t.known) + "?"
}

func nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), maxName)])
	return slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
	})
}
