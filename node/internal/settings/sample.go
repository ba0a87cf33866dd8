package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// Sample is a node.toml that explains every key, and sets none.
func Sample() string {
	var tables []string
	settings := map[string][]Setting{}
	for _, section := range Catalogue() {
		for _, s := range section.Settings {
			if !slices.Contains(tables, s.Table) {
				tables = append(tables, s.Table)
			}
			settings[s.Table] = append(settings[s.Table], s)
		}
	}
	var file strings.Builder
	file.WriteString(comment("Settings for unseenet-box. To use a line, remove the # in front of it. Values are the defaults, unless marked as examples."))
	for _, table := range tables {
		if repeated(table) {
			file.WriteString("\n" + comment("One such table for each.") + "#" + heading(table, true) + "\n")
		} else {
			file.WriteString("\n" + heading(table, false) + "\n")
		}
		for _, s := range settings[table] {
			value, note := s.literal(s.Default), ""
			if s.Default == "" && (s.Required || s.none) {
				value, note = s.literal(s.Example), "  # an example"
			}
			fmt.Fprintf(&file, "\n%s#%s = %s%s\n", comment(s.Label+". "+s.Help+" "+s.takes()), s.Key, value, note)
		}
	}
	return file.String()
}

// takes says in a sentence what the file may hold for a setting, or is "" if its default shows that.
func (s Setting) takes() string {
	most := humanize.Comma(s.Most)
	switch {
	case s.Kind == Choice:
		var values []string
		for _, choice := range s.Choices {
			values = append(values, s.literal(choice.Value))
		}
		return "One of " + strings.Join(values, ", ") + "."
	case s.Kind == Number && s.Most > 0:
		return strings.TrimSpace(fmt.Sprintf("From %d to %d %s", s.Least, s.Most, s.Unit)) + "."
	case s.Kind == Number && s.Unit != "":
		return "In " + s.Unit + "."
	case s.Kind == Program:
		return "The page cannot set this."
	case s.Kind == List:
		return "Up to " + most + "."
	case s.Most > 0:
		return "Up to " + most + " bytes."
	}
	return ""
}

func comment(text string) string {
	const width = 100
	var lines strings.Builder
	line := "#"
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > width {
			lines.WriteString(line + "\n")
			line = "#"
		}
		line += " " + word
	}
	return lines.String() + line + "\n"
}
