package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/internal/lazy"
	"unseenet-box/node"
)

// field is one setting in a form.
type field struct {
	node.Setting
	// Was is the value that the form was first drawn with. Only a field that differs from it is saved,
	// so that a form left open in one tab does not undo what was saved in another.
	Value, Was       string
	Problem, Warning string
	// Saved is set for a password that there is, and Clear if it or a program is to be removed.
	Saved, Clear bool
	// Owed is set for a password that was typed into a refused form. That is not shown again, so it must be typed anew.
	Owed bool
}

// Name is the input's.
func (f field) Name() string { return f.Table + "-" + f.Key }

// Options has the file's own word too, if that is not among the usual ones.
func (f field) Options() []node.SettingOption {
	if f.Was == "" || slices.ContainsFunc(f.Choices, func(o node.SettingOption) bool { return o.Value == f.Was }) {
		return f.Choices
	}
	return append(slices.Clone(f.Choices), node.SettingOption{Value: f.Was, Label: "As the file says: " + f.Was})
}

// Hint follows the help.
func (f field) Hint() string {
	example := ""
	if f.Example != "" && f.Kind != node.SettingChoice && !f.Required && !strings.HasPrefix(f.Example, "...") {
		example = "Example: " + strings.ReplaceAll(f.Example, "\n", ", then ")
	}
	switch {
	case f.Kind == node.SettingList && f.Example != "":
		return "One on each line. " + example
	case f.Kind == node.SettingNumber && f.Example == "":
		return "The default is " + f.Default + "."
	}
	return example
}

// form has the fields of a section, or of one entry of it.
type form []field

// stored is node.toml together with what the store remembers where that is silent.
type stored struct {
	node.SettingsFile
	card node.Card
}

func (s stored) value(setting node.Setting, entry int) string {
	value, given := s.Value(node.SettingPlace{Table: setting.Table, Entry: entry, Key: setting.Key})
	switch {
	case given || setting.Table != "node":
	case setting.Key == "retention_days" && s.card.FullDays > 0:
		value = strconv.FormatInt(s.card.FullDays, 10)
	case setting.Key == "archive":
		value = strconv.FormatBool(s.card.Archive)
	}
	return tidy(setting, value)
}

var quoted = lazy.Regexp(`(?m)^ *["“„]([^"“”\n]*)["“”] *$`)

// tidy undoes what a browser does to a value on its way, and what fingers add.
func tidy(s node.Setting, value string) string {
	value = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(value)
	switch s.Kind {
	case node.SettingPassword:
		return value
	case node.SettingParagraph:
		return strings.TrimSpace(value)
	case node.SettingList:
	default:
		value = strings.ReplaceAll(value, "\n", "")
	}
	if s.Key != "name" { // the help has words like "auto" in quotes, and people type those too
		value = quoted().ReplaceAllString(value, "$1")
	}
	return strings.TrimSpace(value)
}

func newForm(settings []node.Setting, from stored, entry int) (f form) {
	for _, s := range settings {
		value := from.value(s, entry)
		if s.Kind == node.SettingPassword {
			f = append(f, field{Setting: s, Saved: value != ""})
		} else {
			f = append(f, field{Setting: s, Value: value, Was: value})
		}
	}
	return f
}

// fill takes what was posted. A field that the form did not have stays as it is.
func (f form) fill(posted url.Values) {
	for i := range f {
		field, name := &f[i], f[i].Name()
		switch field.Clear = posted.Has("clear-" + name); {
		case field.Kind == node.SettingProgram:
		case field.Kind == node.SettingPassword:
			field.Value = posted.Get(name)
			field.Owed = field.Value != "" || posted.Has("owed-"+name)
		case !posted.Has("was-" + name):
		case field.Kind == node.SettingSwitch:
			field.Value, field.Was = strconv.FormatBool(posted.Has(name)), posted.Get("was-"+name)
		case posted.Has(name):
			field.Value, field.Was = tidy(field.Setting, posted.Get(name)), tidy(field.Setting, posted.Get("was-"+name))
		}
	}
}

// changes lists what the owner has touched, unless somebody else has touched the same.
func (f form) changes(now stored, entry int) ([]node.SettingChange, error) {
	var changes []node.SettingChange
	var wrong mistakes
	for i, field := range f {
		change := node.SettingChange{Table: field.Table, Entry: entry, Key: field.Key, Value: field.Value}
		finding := node.SettingFinding{Place: node.SettingPlace{Table: field.Table, Entry: entry, Key: field.Key}}
		switch current := now.value(field.Setting, entry); {
		case field.Required && field.Value == "":
			finding.Problem = "must be given"
			wrong = append(wrong, finding)
		case field.Clear:
			change.Remove = true
			changes = append(changes, change)
		case field.Owed && field.Value == "":
			finding.Problem = "is empty, though one was typed before; type the password again, or save once more to go without"
			wrong, f[i].Owed = append(wrong, finding), false
		case field.Value == field.Was:
		case field.Kind != node.SettingPassword && current != field.Was && current != field.Value:
			finding.Problem = fmt.Sprintf("was changed to %.80q elsewhere, after you opened this form; save again to put yours in its place", current)
			wrong, f[i].Was = append(wrong, finding), current
		default:
			if field.Value == "" && !field.MayBeEmpty {
				// The default is written out, since the store would go on with a longer retention if the key went.
				change.Value, change.Remove = field.Default, field.Default == ""
			}
			changes = append(changes, change)
		}
	}
	if len(wrong) > 0 {
		return nil, wrong
	}
	return changes, nil
}

// find gives nil for a key that is not in the form.
func (f form) find(at node.SettingPlace, entry int) *field {
	for i := range f {
		if f[i].Table == at.Table && f[i].Key == at.Key && at.Entry == entry {
			return &f[i]
		}
	}
	return nil
}

// beside words a finding for a form, in which nothing is typed in quotes.
func beside(finding node.SettingFinding) string {
	return "this " + strings.NewReplacer(" in quotes", "", ", without quotes", "").Replace(finding.Problem)
}

// blame puts each mistake beside its field, and gives what is to be said above the form.
func (f form) blame(err error, entry int) string {
	wrong, ok := errors.AsType[mistakes](err)
	if !ok {
		return err.Error()
	}
	var elsewhere mistakes
	for _, mistake := range wrong {
		if field := f.find(mistake.Place, entry); field != nil {
			field.Problem = cmp.Or(field.Problem, beside(mistake))
		} else {
			elsewhere = append(elsewhere, mistake)
		}
	}
	if len(elsewhere) > 0 {
		return "nothing was saved, because of this in the settings file:\n" + elsewhere.Error()
	}
	return "nothing was saved; the cause is marked below"
}

// Basic are shown at once, and Advanced folded away.
func (f form) Basic() form {
	return slices.DeleteFunc(slices.Clone(f), func(f field) bool { return f.Advanced })
}

func (f form) Advanced() form {
	return slices.DeleteFunc(slices.Clone(f), func(f field) bool { return !f.Advanced })
}

// Marked is true if there is something that the owner must see.
func (f form) Marked() bool {
	return slices.ContainsFunc(f, func(f field) bool { return f.Problem+f.Warning != "" || f.Value != f.Was })
}
