// Package licences finds the terms that must go with every copy of a Go program. It is for the builders, and is not in the box.
package licences

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Part is Go's own library, or a module.
type Part struct {
	Name, Version, Sum string
	// Terms are the licence files at the top of its folder.
	Terms []byte
}

// Of lists the parts that are linked into a program. It is called at the top of the checkout that built it.
func Of(program []byte) ([]Part, error) {
	info, err := buildinfo.Read(bytes.NewReader(program))
	if err != nil {
		return nil, fmt.Errorf("the box's program was not built by Go: %w", err)
	}
	places, err := exec.Command("go", "env", "GOROOT", "GOMODCACHE").Output()
	if err != nil {
		return nil, fmt.Errorf("asking go where its modules are: %w", err)
	}
	goroot, modules, _ := strings.Cut(strings.TrimSpace(string(places)), "\n")
	parts, folders := []Part{{Name: "go", Version: info.GoVersion, Sum: "-"}}, []string{goroot}
	capital := regexp.MustCompile(`[A-Z]`)
	for _, module := range info.Deps {
		// The module cache spells a capital as ! and the small letter.
		folder := filepath.Join(modules, strings.ToLower(capital.ReplaceAllString(module.Path+"@"+module.Version, "!$0")))
		if _, err := os.Stat(folder); err != nil {
			folder = filepath.Join("vendor", module.Path)
		}
		parts, folders = append(parts, Part{Name: module.Path, Version: module.Version, Sum: cmp.Or(module.Sum, "-")}), append(folders, folder)
	}
	for i, part := range parts {
		if parts[i].Terms, err = In(folders[i]); err != nil {
			return nil, fmt.Errorf("the licence of %s %s cannot be read (%w): run `go mod download`", part.Name, part.Version, err)
		}
	}
	return parts, nil
}

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-.][a-z0-9-]+)*$`)

// In joins the licence files at the top of a folder.
func In(folder string) (terms []byte, err error) {
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if licenceFile.MatchString(file.Name()) && !file.IsDir() && filepath.Ext(file.Name()) != ".go" {
			text, err := os.ReadFile(filepath.Join(folder, file.Name()))
			if err != nil {
				return nil, err
			}
			terms = append(append(terms, text...), '\n')
		}
	}
	return terms, err
}
