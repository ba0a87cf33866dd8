package settings

import "unseenet-box/internal/tomlfile"

// KeepPrograms is for a file that came through the page. Whoever could name a program there could run
// anything on the machine. So each key that names one is put back to what the current file says, unless
// it is left out or empty; refused lists those keys. The current file counts for nothing if it is not TOML.
func KeepPrograms(current, proposed []byte) (safe []byte, refused []Finding, err error) {
	now, _ := Open(current)
	next, err := Open(proposed)
	if err != nil {
		return nil, nil, err
	}
	var changes []Change
	for _, section := range Catalogue() {
		for _, s := range section.Settings {
			at := Place{Table: s.Table, Key: s.Key}
			if s.Kind != Program {
				continue
			}
			was, _ := now.Value(at)
			if is, _ := next.Value(at); is != "" && is != was {
				changes = append(changes, Change{Table: s.Table, Key: s.Key, Value: was, Remove: was == ""})
				refused = append(refused, Finding{
					at, tomlfile.LineOf(tomlfile.Layout(next.text), at), heading(s.Table, false) + " " + s.Key,
					"names a program to run, which the page may not do; leave it as it was or remove it, and set it in a file given with --config",
				})
			}
		}
	}
	safe, err = Edit(next.text, changes...)
	return safe, refused, err
}
