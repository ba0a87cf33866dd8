package settings

import (
	"bytes"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Place names a key of a node.toml, or a whole table if Key is "".
type Place struct {
	Table string
	// Entry counts the [[peer]]s or [[follow_reports]] from 1, and is 0 in other tables.
	Entry int
	Key   string
}

// span is a part of a file's text.
type span struct{ from, to int }

// statement is a table's header, or a key with its value, as it stands in the text.
type statement struct {
	Place
	whole, value span
	line         int
	// dotted is set for table.key = value, and inline for whatever has or is within { }.
	dotted, inline bool
}

// layout lists the statements of a text that is known to be TOML.
func layout(text []byte) (all []statement) {
	var parser unstable.Parser
	parser.Reset(text)
	var header []string
	entries := map[string]int{}
	for parser.NextExpression() {
		node := parser.Expression()
		path, keys := keyOf(node)
		if node.Kind == unstable.KeyValue {
			s := pair(text, node, append(header[:len(header):len(header)], path...))
			s.Entry, s.dotted = entries[s.Table], header == nil
			all = append(all, s)
			if header == nil && len(path) == 1 {
				all[len(all)-1].inline = true
				all = append(all, inlined(text, node.Value(), Place{Table: s.Table})...)
			}
			continue
		}
		header = path
		brackets := 1
		if node.Kind == unstable.ArrayTable {
			brackets = 2
			if len(path) == 1 {
				entries[path[0]]++
			}
		}
		s := statement{Place: placeOf(path)}
		s.Entry = entries[s.Table]
		s.whole = span{bytes.LastIndexByte(text[:keys.from], '[') + 1 - brackets, keys.to + bytes.IndexByte(text[keys.to:], ']') + brackets}
		all = append(all, s)
	}
	line, counted := 1, 0
	for i, s := range all {
		line += bytes.Count(text[counted:s.whole.from], []byte("\n"))
		all[i].line, counted = line, s.whole.from
	}
	return all
}

// inlined lists what table = { } or table = [{ }, { }] holds.
func inlined(text []byte, value *unstable.Node, table Place) (all []statement) {
	for children := value.Children(); children.Next(); {
		switch child := children.Node(); child.Kind {
		case unstable.KeyValue:
			path, _ := keyOf(child)
			s := pair(text, child, append([]string{table.Table}, path...))
			s.Entry, s.inline = table.Entry, true
			all = append(all, s)
		case unstable.InlineTable:
			table.Entry++
			all = append(all, statement{Place: table, whole: spanOf(child), inline: true})
			all = append(all, inlined(text, child, table)...)
		}
	}
	return all
}

func pair(text []byte, node *unstable.Node, path []string) statement {
	_, keys := keyOf(node)
	whole := spanOf(node)
	value := strings.TrimLeft(string(text[keys.to:whole.to]), " \t=")
	return statement{Place: placeOf(path), whole: whole, value: span{whole.to - len(value), whole.to}}
}

func placeOf(path []string) Place { return Place{Table: path[0], Key: strings.Join(path[1:], ".")} }

func keyOf(node *unstable.Node) (path []string, all span) {
	for parts := node.Key(); parts.Next(); {
		part := spanOf(parts.Node())
		if path == nil {
			all.from = part.from
		}
		path, all.to = append(path, string(parts.Node().Data)), part.to
	}
	return path, all
}

func spanOf(node *unstable.Node) span {
	return span{int(node.Raw.Offset), int(node.Raw.Offset) + int(node.Raw.Length)}
}

// lineOf gives the line of a key or, if it is left out, that of its table; or else 0.
func lineOf(all []statement, p Place) (line int) {
	for _, s := range all {
		switch {
		case s.Place == p:
			return s.line
		case line == 0 && s.Table == p.Table && (s.Entry == p.Entry || p.Entry == 0):
			line = s.line
		}
	}
	for _, s := range all {
		if s.Table == p.Table && s.Entry == p.Entry && strings.HasPrefix(s.Key, p.Key+".") {
			return s.line
		}
	}
	return line
}
