package tomlfile

import (
	"bytes"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Place names a key of a file, or a whole table if Key is "".
type Place struct {
	Table string
	// Entry counts the entries of a [[table]] from 1, and is 0 in other tables.
	Entry int
	Key   string
}

// Span is a part of a file's text.
type Span struct{ From, To int }

// Statement is a table's header, or a key with its value, as it stands in the text.
type Statement struct {
	Place
	Whole, Value Span
	Line         int
	// Dotted is set for table.key = value, and Inline for whatever has or is within { }.
	Dotted, Inline bool
}

// Layout lists the statements of a text that is known to be TOML.
func Layout(text []byte) (all []Statement) {
	var parser unstable.Parser
	parser.Reset(text)
	var header []string
	entries := map[string]int{}
	for parser.NextExpression() {
		node := parser.Expression()
		path, keys := keyOf(node)
		if node.Kind == unstable.KeyValue {
			s := pair(text, node, append(header[:len(header):len(header)], path...))
			s.Entry, s.Dotted = entries[s.Table], header == nil
			all = append(all, s)
			if header == nil && len(path) == 1 {
				all[len(all)-1].Inline = true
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
		s := Statement{Place: placeOf(path)}
		s.Entry = entries[s.Table]
		s.Whole = Span{bytes.LastIndexByte(text[:keys.From], '[') + 1 - brackets, keys.To + bytes.IndexByte(text[keys.To:], ']') + brackets}
		all = append(all, s)
	}
	line, counted := 1, 0
	for i, s := range all {
		line += bytes.Count(text[counted:s.Whole.From], []byte("\n"))
		all[i].Line, counted = line, s.Whole.From
	}
	return all
}

// inlined lists what table = { } or table = [{ }, { }] holds.
func inlined(text []byte, value *unstable.Node, table Place) (all []Statement) {
	for children := value.Children(); children.Next(); {
		switch child := children.Node(); child.Kind {
		case unstable.KeyValue:
			path, _ := keyOf(child)
			s := pair(text, child, append([]string{table.Table}, path...))
			s.Entry, s.Inline = table.Entry, true
			all = append(all, s)
		case unstable.InlineTable:
			table.Entry++
			all = append(all, Statement{Place: table, Whole: spanOf(child), Inline: true})
			all = append(all, inlined(text, child, table)...)
		}
	}
	return all
}

func pair(text []byte, node *unstable.Node, path []string) Statement {
	_, keys := keyOf(node)
	whole := spanOf(node)
	value := strings.TrimLeft(string(text[keys.To:whole.To]), " \t=")
	return Statement{Place: placeOf(path), Whole: whole, Value: Span{whole.To - len(value), whole.To}}
}

func placeOf(path []string) Place { return Place{Table: path[0], Key: strings.Join(path[1:], ".")} }

func keyOf(node *unstable.Node) (path []string, all Span) {
	for parts := node.Key(); parts.Next(); {
		part := spanOf(parts.Node())
		if path == nil {
			all.From = part.From
		}
		path, all.To = append(path, string(parts.Node().Data)), part.To
	}
	return path, all
}

func spanOf(node *unstable.Node) Span {
	return Span{int(node.Raw.Offset), int(node.Raw.Offset) + int(node.Raw.Length)}
}

// LineOf gives the line of a key or, if it is left out, that of its table; or else 0.
func LineOf(all []Statement, p Place) (line int) {
	for _, s := range all {
		switch {
		case s.Place == p:
			return s.Line
		case line == 0 && s.Table == p.Table && (s.Entry == p.Entry || p.Entry == 0):
			line = s.Line
		}
	}
	for _, s := range all {
		if s.Table == p.Table && s.Entry == p.Entry && strings.HasPrefix(s.Key, p.Key+".") {
			return s.Line
		}
	}
	return line
}
