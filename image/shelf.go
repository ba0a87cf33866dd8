package main

import (
	"fmt"
	"io/fs"
	"os"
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
	// A link that leads out of the folder would bring in a file of the host's.
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		data, err := root.ReadFile(name)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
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

// take puts the file that matches into a tree under another name.
func (s shelf) take(into tree, name, pattern string) error {
	data, err := s.read(pattern)
	into[name] = file(data)
	return err
}

func (s shelf) has(pattern string) bool {
	p, _ := s.find(pattern)
	return p != nil
}
