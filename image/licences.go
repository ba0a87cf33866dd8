package main

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/licensecheck"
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

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-.][a-z0-9-]+)*$`)

// goParts lists Go's own library and the modules that are linked into a program.
func goParts(binary []byte) (shelf, error) {
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return nil, fmt.Errorf("the box's program was not built by Go: %w", err)
	}
	places, err := output(exec.Command("go", "env", "GOROOT", "GOMODCACHE"))
	if err != nil {
		return nil, err
	}
	goroot, modules, _ := strings.Cut(strings.TrimSpace(string(places)), "\n")
	all := shelf{{name: "go", version: info.GoVersion, sum: "-", dir: goroot}}
	capital := regexp.MustCompile(`[A-Z]`)
	for _, module := range info.Deps {
		// The module cache spells a capital as ! and the small letter.
		dir := filepath.Join(modules, strings.ToLower(capital.ReplaceAllString(module.Path+"@"+module.Version, "!$0")))
		if _, err := os.Stat(dir); err != nil {
			dir = filepath.Join("vendor", module.Path)
		}
		all = append(all, &part{name: module.Path, version: module.Version, sum: cmp.Or(module.Sum, "-"), dir: dir})
	}
	for _, p := range all {
		if err := p.readLicence(); err != nil {
			return nil, fmt.Errorf("the licence of %s %s cannot be read (%w): run `go mod download`", p.name, p.version, err)
		}
	}
	return all, nil
}

// readLicence reads the licence files at the top of the part's folder, and names the licences in them.
func (p *part) readLicence() error {
	files, err := os.ReadDir(p.dir)
	if err != nil {
		return err
	}
	for _, f := range files {
		if licenceFile.MatchString(f.Name()) && !f.IsDir() && filepath.Ext(f.Name()) != ".go" {
			text, err := os.ReadFile(filepath.Join(p.dir, f.Name()))
			if err != nil {
				return err
			}
			p.terms = append(append(p.terms, text...), '\n')
		}
	}
	var names []string
	for _, match := range licensecheck.Scan(p.terms).Match {
		if !slices.Contains(names, match.ID) {
			names = append(names, match.ID)
		}
	}
	if p.licence = strings.Join(names, " AND "); p.licence == "" {
		p.licence = "see licences.txt"
	}
	return nil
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
