package node

import (
	"bytes"
	"strings"

	"unseenet-box/node/internal/settings"
)

// SettingChange sets a key of node.toml to a value as a person types it, or removes the key.
type SettingChange = settings.Change

// EditSettings makes changes in a node.toml, which may be empty, and leaves its comments, its order
// and all else as the owner wrote them. It does not judge the values: ParseSettings does.
func EditSettings(file []byte, changes ...SettingChange) ([]byte, error) {
	return settings.Edit(file, changes...)
}

// SettingFinding is a mistake in a node.toml or a warning, with its key and its line.
type SettingFinding = settings.Finding

// KeepPrograms must see every node.toml that comes through the page, for the page's password must not run
// programs on the machine. In safe, the keys that name a new one are as in current; refused lists them.
func KeepPrograms(current, proposed []byte) (safe []byte, refused []SettingFinding, err error) {
	return settings.KeepPrograms(current, proposed)
}

// What the page needs to show and to change a node.toml.
type (
	// SettingsFile is a node.toml that is TOML, whether or not its values are right.
	SettingsFile = settings.Document
	// SettingsSection is a group of settings that belong on one screen.
	SettingsSection = settings.Section
	// Setting describes one key.
	Setting = settings.Setting
	// SettingOption is one of a setting's choices.
	SettingOption = settings.Option
	// SettingPlace names a key in a file.
	SettingPlace = settings.Place
)

// The kinds of Setting that are not one line of text.
const (
	SettingSwitch    = settings.Switch
	SettingChoice    = settings.Choice
	SettingNumber    = settings.Number
	SettingParagraph = settings.Paragraph
	SettingList      = settings.List
	SettingPassword  = settings.Password
	SettingProgram   = settings.Program
)

// MaxSettings is the largest node.toml, in octets.
const MaxSettings = settings.MaxFile

// SettingsCatalogue describes every key of node.toml.
func SettingsCatalogue() []SettingsSection { return settings.Catalogue() }

// SampleSettings is a node.toml that explains every key, and sets none.
func SampleSettings() string { return settings.Sample() }

// OpenSettings reads a node.toml, however an editor saved it, and judges none of its values.
func OpenSettings(file []byte) (SettingsFile, error) { return settings.Open(file) }

// RefusedSettings is the text of a file that was not saved, fit to be shown again: it holds no password.
// It is "" for what is too large, or no text.
func RefusedSettings(file []byte) string {
	text, err := settings.Plain(file)
	if err != nil || bytes.ContainsRune(text, 0) {
		return ""
	}
	return settings.WithoutTypedPasswords(strings.ToValidUTF8(string(text), "\ufffd"))
}
