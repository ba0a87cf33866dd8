package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A part is something that the image takes files from: a package, a Go module or a folder.
type part struct {
	name, version, sum, licence string
	// terms is the text of its licence.
	terms []byte
	dir   string
	used  bool
}

// A shelf is parts that are looked through as if they were unpacked into one folder.
type shelf []*part

// find returns the first part that has files which match, and their names.
func (s shelf) find(pattern string) (*part, []string) {
	for _, p := range s {
		// The patterns are the recipe's, and so well formed.
		if names, _ := fs.Glob(os.DirFS(p.dir), pattern); len(names) > 0 {
			return p, names
		}
	}
	return nil, nil
}

// copy puts the files that match into a tree under their own names. Links become what they point to.
func (s shelf) copy(into tree, pattern string) error {
	p, names := s.find(pattern)
	if p == nil {
		return fmt.Errorf("no package holds %s: add the one that does, or correct the name in image/recipe.go", pattern)
	}
	p.used = true
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(p.dir, name))
		if err != nil {
			return err
		}
		into[name] = file(data)
	}
	return nil
}

// read returns the files that match, one after the other.
func (s shelf) read(pattern string) ([]byte, error) {
	found := tree{}
	if err := s.copy(found, pattern); err != nil {
		return nil, err
	}
	var all []byte
	for _, name := range found.names() {
		all = append(all, found[name].data...)
	}
	return all, nil
}

func (s shelf) used() shelf {
	return slices.DeleteFunc(slices.Clone(s), func(p *part) bool { return !p.used })
}
