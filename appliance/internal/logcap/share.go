package logcap

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Line is a line of the log with nothing in it that says who or where the box is, or what it carries.
type Line struct {
	// Time is in UTC, since a zone says where, and to the minute. It is zero for a line that had none.
	Time time.Time
	// Level is INFO, WARN, ERROR or "".
	Level            string
	Message, Details string
}

func (l Line) String() string {
	when := ""
	if !l.Time.IsZero() {
		when = l.Time.Format("2006-01-02 15:04Z")
	}
	return strings.Join(strings.Fields(when+" "+l.Level+" "+l.Message+" "+l.Details), " ")
}

const (
	hidden = "[hidden]"
	// maxShared bounds a message and its details, each.
	maxShared = 400
)

// shapes are what may pass. They are compiled when first needed, for a bare node never needs them.
var shapes = sync.OnceValue(func() (s struct{ attr, quoted, word, figure, frame *regexp.Regexp }) {
	s.attr = regexp.MustCompile(`^([a-z]{1,16}(?:_[a-z]{1,16}){0,3})=("(?:\\.|[^"\\])*"|[^ "]*)(?: |$)`)
	s.quoted = regexp.MustCompile(`"(?:\\.|[^"\\])*("|$)`)
	// Keys, tokens and addresses have digits, dots, slashes or an @ among their letters, or are longer than words.
	s.word = regexp.MustCompile(`^[(\[]*(-{0,2}[A-Za-z]{1,16}(['_-][A-Za-z]{1,16}){0,3}|\d{1,4}%?|=|node\.toml|IPv[46])[)\],;:.?]*$`)
	s.figure = regexp.MustCompile(`^(-?\d{1,15}|(\d{1,6}(\.\d{1,9})?(h|m|s|ms|µs|ns)){1,3}|\d{1,4}(\.\d)? ?[kMGT]i?B|true|false)$`)
	s.frame = regexp.MustCompile(`^(unseenet-box/[\w/]+\.[\w.()*]+)\([^()]*\)$`)
	return s
})

// shareable keeps what is on an allow-list: the message, which is constant text, and the
// values of known keys, if they have the shape that is known. Debugging lines are dropped.
func shareable(text string) (line Line, keep bool) {
	var details []string
	for rest := text; ; {
		attr := shapes().attr.FindStringSubmatch(rest)
		if attr == nil {
			break
		}
		key, value := attr[1], attr[2]
		if unquoted, err := strconv.Unquote(value); err == nil {
			value = unquoted
		}
		switch rest = rest[len(attr[0]):]; {
		case key == "time" && line.Time.IsZero():
			when, _ := time.Parse(time.RFC3339, value) // if it is none, the line is not the log's
			line.Time = when.UTC().Truncate(time.Minute)
		case key == "level" && line.Level == "":
			line.Level = value
		case key == "msg" && line.Message == "":
			line.Message = ownWords(value)
		default:
			details = append(details, key+"="+detail(key, value))
		}
	}
	switch {
	case text == "" || line.Level == "DEBUG":
		return Line{}, false
	case line.Time.IsZero() || !slices.Contains([]string{"INFO", "WARN", "ERROR"}, line.Level):
		return foreign(text)
	}
	line.Details = fmt.Sprintf("%.*s", maxShared, strings.Join(details, " "))
	return line, true
}

// foreign is for what did not come from the logger. Of a crash it keeps the names of the box's own functions.
func foreign(text string) (line Line, keep bool) {
	switch frame := shapes().frame.FindStringSubmatch(text); {
	case frame != nil:
		return Line{Message: fmt.Sprintf("in %.*s", maxShared, frame[1])}, true
	case strings.HasPrefix(text, "panic: "), strings.HasPrefix(text, "fatal error: "):
		return Line{Level: "ERROR", Message: "a part of the box crashed", Details: knownCauses(text)}, true
	case strings.HasPrefix(text, "warning: "):
		return Line{Level: "WARN", Message: "a warning was left out, for it may be private; those about settings are shown beside them"}, true
	}
	return Line{}, false
}

func detail(key, value string) string {
	switch key {
	case "accepted", "refused", "put_off", "count", "percent", "in", "patience", "days", "was_days", "nodes", "max_clients", "size", "holds", "to_level":
		if shapes().figure.MatchString(value) {
			return value
		}
	case "remedy", "was", "of", "part", "step", "timer", "setting", "kind":
		return strconv.Quote(ownWords(value))
	case "error", "cause", "why", "detail":
		if causes := knownCauses(value); causes != "" {
			return strconv.Quote(causes)
		}
	}
	return hidden
}

// ownWords is a second guard, for text that should be constant. What it quotes, such as the node's name, is not.
func ownWords(text string) string {
	words := strings.Fields(shapes().quoted.ReplaceAllString(text, hidden))
	for i, word := range words {
		if !shapes().word.MatchString(word) {
			words[i] = hidden
		}
	}
	return fmt.Sprintf("%.*s", maxShared, cmp.Or(strings.Join(words, " "), hidden))
}

// knownCauses picks from an error, which may hold anything, the phrases that are known to be harmless.
func knownCauses(text string) string {
	return strings.Join(slices.DeleteFunc([]string{
		"no space left on device", "disk quota exceeded", "read-only file system", "input/output error", "permission denied",
		"operation not permitted", "no such file or directory", "too many open files", "out of memory", "cannot allocate memory",
		"address already in use", "connection refused", "connection reset", "broken pipe", "network is unreachable", "no route to host",
		"timeout", "timed out", "deadline exceeded", "EOF", "executable file not found", "was killed", "crashed", "ended by a signal",
		"damaged", "nil pointer dereference", "index out of range", "slice bounds out of range", "concurrent map", "clock", "bridge",
	}, func(phrase string) bool { return !strings.Contains(text, phrase) }), ", ")
}
