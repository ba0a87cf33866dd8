package settings

import (
	"fmt"
	"strconv"
	"strings"
)

// Document is a node.toml that is TOML, whether or not its values are right.
type Document struct {
	text   []byte
	values map[string]any // as the TOML library gives them
}

// Text is the file in UTF-8, with Unix line ends.
func (d Document) Text() string { return string(d.text) }

// Entries counts the [[peer]]s or [[follow_reports]].
func (d Document) Entries(table string) int {
	list, _ := d.values[table].([]any)
	return len(list)
}

// Value gives a setting as a person would type it, or its default if the file leaves it out.
func (d Document) Value(at Place) (text string, given bool) {
	setting, _ := Find(at.Table, at.Key)
	holder := d.values[at.Table]
	if list, ok := holder.([]any); ok && at.Entry > 0 && at.Entry <= len(list) {
		holder = list[at.Entry-1]
	}
	values, _ := holder.(map[string]any)
	if _, given = values[at.Key]; !given {
		return setting.Default, false
	}
	t := &table{findings: new(findings), values: values}
	switch setting.Kind {
	case Switch:
		return strconv.FormatBool(t.boolean(at.Key, false)), true
	case Number, Choice:
		if values[at.Key] == false {
			return refuse, true
		}
		return t.numeral(at.Key, ""), true
	default:
		var lines []string
		for _, item := range t.items(at.Key) {
			lines = append(lines, fmt.Sprint(item))
		}
		if text = strings.Join(lines, "\n"); setting.Kind == List {
			if text = strings.TrimSpace(text); text == "" && setting.none {
				text = none
			}
		}
		return text, true
	}
}
