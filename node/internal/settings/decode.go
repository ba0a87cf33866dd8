package settings

import (
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"unseenet-box/internal/tomlfile"
)

// Place names a key of a node.toml, or a whole table.
type Place = tomlfile.Place

// Plain gives a file, however an editor saved it, in UTF-8 with Unix line ends.
func Plain(file []byte) ([]byte, error) {
	if len(file) > MaxFile {
		return nil, fmt.Errorf("the file is over %d MiB; is it the right one?", MaxFile>>20)
	}
	return tomlfile.Plain(file)
}

// Open reads a file as TOML, and judges none of its values.
func Open(file []byte) (d Document, err error) {
	if d.text, err = Plain(file); err != nil {
		return Document{}, err
	}
	if err := toml.Unmarshal(d.text, &d.values); err != nil {
		line, cause := tomlfile.Explain(err, string(d.text))
		if cause == tomlfile.Twice {
			cause += " (each peer begins with [[peer]])"
		}
		return Document{}, Finding{Line: line, Problem: cause}
	}
	return d, nil
}
