package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// Value is a record that holds a T as JSON, with the version of its format.
type Value[T any] struct {
	Folder  *Folder
	Name    string
	Version int
}

type versioned[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

// Load gives the zero T if nothing was ever saved.
func (v Value[T]) Load() (T, error) {
	var stored versioned[T]
	content, err := v.Folder.Read(v.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return stored.Value, nil
	} else if err != nil {
		return stored.Value, err
	}
	err = json.Unmarshal(content, &stored)
	switch {
	case stored.Version > v.Version:
		return *new(T), fmt.Errorf("the box's %s was written by a newer unseenet-box; run that version", v.Name)
	case err != nil: // as from a backup that was packed again by hand
		return *new(T), fmt.Errorf("the box's %s cannot be read: %w", v.Name, ErrDamaged)
	}
	return stored.Value, nil
}

// Save returns once value is synced.
func (v Value[T]) Save(value T) error {
	content, err := json.Marshal(versioned[T]{v.Version, value})
	if err != nil {
		return err
	}
	return v.Folder.Write(v.Name, content)
}
