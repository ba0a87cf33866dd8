package keyring

import (
	"errors"

	"unseenet-box/appliance/internal/folder"
)

// Condition is how a box's key files are.
type Condition struct {
	// File is the one that Load would give, if any is Intact.
	File   File
	Intact int
	// Newer is set if a later release wrote them.
	Newer bool
}

// Inspect mends nothing.
func Inspect(dir folder.Folder) (c Condition) {
	for _, path := range dir.Keys() {
		file, err := read(path)
		if c.Newer = c.Newer || errors.Is(err, errNewer); err != nil {
			continue
		}
		if c.Intact++; c.Intact == 1 {
			c.File = file
		}
	}
	return c
}
