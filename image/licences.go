package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/licensecheck"

	"unseenet-box/internal/licences"
)

// readDebianLicences gives each used package its copyright file, and base-files the texts that those point to.
func (s shelf) readDebianLicences() error {
	for _, p := range s.used() {
		doc := "usr/share/doc/" + p.name
		// A package may share the folder of another from the same source.
		if other, err := os.Readlink(filepath.Join(p.dir, doc)); err == nil {
			doc = "usr/share/doc/" + other
		}
		owner, _ := s.find(doc + "/copyright")
		if owner == nil {
			return fmt.Errorf("no package holds %s/copyright, the licence of %s: add the one that does to image/recipe/packages.txt", doc, p.name)
		}
		owner.used = true
		var err error
		if p.terms, err = os.ReadFile(filepath.Join(owner.dir, doc, "copyright")); err != nil {
			return err
		}
	}
	const common = "usr/share/common-licenses/*[0-9D]"
	texts, err := s.read(common)
	if err == nil {
		owner, _ := s.find(common)
		owner.terms = texts
	}
	return err
}

// goParts lists Go's own library and the modules that are linked into a program, and names their licences.
func goParts(binary []byte) (shelf, error) {
	linked, err := licences.Of(binary)
	var all shelf
	for _, p := range linked {
		var names []string
		for _, match := range licensecheck.Scan(p.Terms).Match {
			if !slices.Contains(names, match.ID) {
				names = append(names, match.ID)
			}
		}
		licence := cmp.Or(strings.Join(names, " AND "), "see licences.txt")
		all = append(all, &part{name: p.Name, version: p.Version, sum: p.Sum, terms: p.Terms, licence: licence})
	}
	return all, err
}

// licences is the texts that must go with every copy.
func (s shelf) licences() []byte {
	var out []byte
	for _, p := range s {
		if len(p.terms) > 0 {
			out = fmt.Appendf(out, "======== %s %s ========\n\n%s\n", p.name, p.version, p.terms)
		}
	}
	return out
}
