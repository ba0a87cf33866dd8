package node

import "unseenet-box/node/internal/settings"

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
