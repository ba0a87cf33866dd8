package settings

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/wildmat"
)

// Each reader here gives the fallback for a key that is absent or wrong. Besides
// the proper type, it takes those that unseenet-node reads as they were meant.

func (t *table) text(key, fallback string, limit int) string {
	text, ok := t.values[key].(string)
	switch {
	case !t.has(key):
	case !ok && fallback != "":
		t.fail(key, fmt.Sprintf("must be one text in quotes, like %q", fallback))
	case !ok:
		t.fail(key, `must be one text in "quotes"`)
	case len(text) > limit:
		t.fail(key, fmt.Sprintf("is too long; shorten it to %d octets", limit))
	default:
		return text
	}
	return fallback
}

// line reads a text that may be sent in a command or an answer.
func (t *table) line(key, fallback string, limit int) string {
	text := t.text(key, fallback, limit)
	if strings.ContainsFunc(text, unicode.IsControl) {
		t.fail(key, `holds a line break or a control character; if it has a backslash, use 'single quotes'`)
		return fallback
	}
	return text
}

// patterns reads a wildmat. No Group ID has a space, so those beside commas go.
func (t *table) patterns(key string, fallback wildmat.Pattern, limit int) wildmat.Pattern {
	parts := strings.Split(t.text(key, string(fallback), limit), ",")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
		if strings.ContainsFunc(parts[i], func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
			t.fail(key, `must have commas between its patterns, like "alt.*,!alt.test*"`)
			return fallback
		}
	}
	return wildmat.Pattern(strings.Join(parts, ","))
}

// boolean does not take "false" in quotes, which unseenet-node reads as true.
func (t *table) boolean(key string, fallback bool) bool {
	if !t.has(key) {
		return fallback
	}
	switch strings.ToLower(fmt.Sprint(t.values[key])) {
	case "true", "yes", "on", "1":
		return true
	case "false", "0":
		if _, quoted := t.values[key].(string); !quoted {
			return false
		}
	}
	t.fail(key, "must be true or false, without quotes")
	return fallback
}

// numeral gives a number, quoted or not, as text for the caller to judge.
func (t *table) numeral(key, fallback string) string {
	if !t.has(key) {
		return fallback
	}
	if number, ok := t.values[key].(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return strings.TrimSpace(fmt.Sprint(t.values[key]))
}

func (t *table) whole(key string, fallback, least, most int64) int64 {
	if !t.has(key) {
		return fallback
	}
	number, err := strconv.ParseInt(t.numeral(key, ""), 10, 64)
	if err != nil || number < least || number > most {
		t.fail(key, fmt.Sprintf("must be a whole number from %d to %d", least, most))
		return fallback
	}
	return number
}

// period reads a number of units. People write 999999 for "for ever", so more than maxDays is no error.
func (t *table) period(key string, fallback, unit time.Duration) time.Duration {
	if !t.has(key) {
		return fallback
	}
	const longest = maxDays * manifest.Day
	number, err := strconv.ParseFloat(t.numeral(key, ""), 64)
	switch {
	case err != nil || math.IsNaN(number) || number < 0:
		t.fail(key, fmt.Sprintf("must be a number without a unit, 0 or more, like %d", fallback/unit))
		return fallback
	case number > float64(longest/unit):
		t.warn(key, fmt.Sprintf("is over a hundred years, so %d is used", longest/unit))
		return longest
	}
	units, fraction := math.Modf(number)
	return time.Duration(units)*unit + time.Duration(fraction*float64(unit))
}

// items gives a list as the TOML library does, and takes one value for a list of one.
func (t *table) items(key string) []any {
	if list, ok := t.values[key].([]any); ok {
		return list
	}
	return []any{t.values[key]}
}

// keys reads a list of keys, or one text of them, and tells report of each that is none.
func (t *table) keys(key string, report func(key, problem string)) (list []keys.Public) {
	if !t.has(key) {
		return nil
	}
	var texts []string
	switch value := t.values[key].(type) {
	case string:
		texts = strings.Fields(strings.ReplaceAll(value, ",", " "))
	case []any:
		for _, item := range value {
			texts = append(texts, fmt.Sprint(item))
		}
	default:
		t.fail(key, `must be a list of keys, like ["ed25519:..."]`)
	}
	if len(texts) > maxKeys {
		t.fail(key, fmt.Sprintf("has %d keys, and %d is the most", len(texts), maxKeys))
		return nil
	}
	for i, text := range texts {
		if public, err := keys.ParsePublic(text); err == nil {
			list = append(list, public)
		} else {
			report(key, fmt.Sprintf("has no key in place %d: %v", i+1, err))
		}
	}
	return list
}
