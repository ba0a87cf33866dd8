package settings

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"unseenet-box/internal/tomlfile"
)

// Change sets a key, or removes it.
type Change struct {
	Table string
	// Entry counts the [[peer]]s or [[follow_reports]] from 1. One more than there are adds one.
	Entry int
	// Key is "" to remove a whole entry.
	Key string
	// Value is as a person types it: "true", "30", "8 GB", or a list with an item on each line.
	Value  string
	Remove bool
}

// Edit makes changes in a node.toml, and leaves all else as the owner wrote it, but in UTF-8
// with Unix line ends. It does not judge the values: Parse does.
func Edit(file []byte, changes ...Change) ([]byte, error) {
	doc, err := Open(file)
	if err != nil {
		return nil, err
	}
	text := doc.text
	for _, c := range changes {
		at := Place{Table: c.Table, Entry: c.Entry, Key: c.Key}
		setting, known := Find(c.Table, c.Key)
		if !known && (c.Key != "" || !c.Remove) || repeated(c.Table) != (c.Entry > 0) {
			return nil, fmt.Errorf("there is no setting %q in entry %d of [%s]", c.Key, c.Entry, c.Table)
		}
		if text = unfold(text, c.Table); c.Remove {
			text = remove(text, at)
		} else if text, err = set(text, at, setting.literal(c.Value)); err != nil {
			return nil, err
		}
		if _, err := Open(text); err != nil {
			return nil, fmt.Errorf("cannot change %s in [%s]; edit the file as text (%w)", c.Key, c.Table, err)
		}
	}
	return text, nil
}

func set(text []byte, at Place, value string) ([]byte, error) {
	var last tomlfile.Statement
	entries := 0
	for _, s := range tomlfile.Layout(text) {
		switch {
		case s.Table != at.Table:
			continue
		case s.Place == at && s.Value != tomlfile.Span{}:
			return splice(text, s.Value, value), nil
		case s.Entry == at.Entry && (s.Key == "" || s.Dotted || last.Line > 0 && !last.Dotted && s.Value != tomlfile.Span{} && !strings.Contains(s.Key, ".")):
			last = s
		}
		entries = max(entries, s.Entry)
	}
	line := at.Key + " = " + value
	switch {
	case at.Entry > entries+1:
		return nil, fmt.Errorf("there is no entry %d of [[%s]]", at.Entry, at.Table)
	case last.Line == 0:
		return appendTable(text, heading(at.Table, at.Entry > 0)+"\n"+line+"\n"), nil
	case last.Dotted:
		line = at.Table + "." + line
	}
	end := endOfLine(text, last.Whole.To)
	return splice(text, tomlfile.Span{From: end, To: end}, "\n"+line), nil
}

// remove leaves the comment beside a key, for it is the owner's.
func remove(text []byte, at Place) []byte {
	for _, s := range slices.Backward(tomlfile.Layout(text)) {
		if s.Table == at.Table && s.Entry == at.Entry && (s.Key == at.Key || at.Key == "") {
			text = cut(text, s.Whole)
		}
	}
	return text
}

func cut(text []byte, part tomlfile.Span) []byte {
	start, end := bytes.LastIndexByte(text[:part.From], '\n')+1, endOfLine(text, part.To)
	if comment := bytes.TrimLeft(text[part.To:end], " \t"); len(comment) > 0 {
		return splice(text, tomlfile.Span{From: part.From, To: end - len(comment)}, "")
	}
	return splice(text, tomlfile.Span{From: start, To: min(end+1, len(text))}, "")
}

// unfold writes a table that stands in { } as lines of its own, at the end of the file.
func unfold(text []byte, table string) []byte {
	all := slices.DeleteFunc(tomlfile.Layout(text), func(s tomlfile.Statement) bool { return s.Table != table || !s.Inline })
	if len(all) == 0 {
		return text
	}
	outer := all[0]
	var lines []string
	switch text[outer.Value.From] {
	case '{':
		lines = append(lines, heading(table, false))
	case '[':
		if len(all) == 1 && !repeated(table) {
			return text
		}
	default:
		return text
	}
	comment, done := regexp.MustCompile(`#.*`), outer.Value.From
	for _, s := range all[1:] {
		lines = append(lines, comment.FindAllString(string(text[done:s.Whole.From]), -1)...)
		if done = s.Whole.To; (s.Value == tomlfile.Span{}) {
			lines = append(lines, heading(table, true))
		} else {
			lines = append(lines, string(text[s.Whole.From:done]))
		}
	}
	lines = append(lines, comment.FindAllString(string(text[done:outer.Value.To]), -1)...)
	return appendTable(cut(text, outer.Whole), strings.Join(append(lines, ""), "\n"))
}

func heading(table string, repeated bool) string {
	if repeated {
		return "[[" + table + "]]"
	}
	return "[" + table + "]"
}

func appendTable(text []byte, table string) []byte {
	for len(text) > 0 && !bytes.HasSuffix(text, []byte("\n\n")) {
		text = slices.Concat(text, []byte("\n"))
	}
	return slices.Concat(text, []byte(table))
}

func endOfLine(text []byte, from int) int {
	if n := bytes.IndexByte(text[from:], '\n'); n >= 0 {
		return from + n
	}
	return len(text)
}

func splice(text []byte, part tomlfile.Span, with string) []byte {
	return slices.Concat(text[:part.From], []byte(with), text[part.To:])
}
