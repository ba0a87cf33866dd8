package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestConformanceNamesTestsThatExist(t *testing.T) {
	root, declaration := os.DirFS(".."), regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	var tests []string
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" || name == ".cache" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(entry.Name(), "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(root, name)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			tests = append(tests, "/"+path.Dir(name)+"."+string(match[1]))
		}
		return err
	})
	page, pageErr := os.ReadFile("conformance.md")
	named := regexp.MustCompile("`([a-z/]+\\.Test\\w+)`").FindAllSubmatch(page, -1)
	if err != nil || pageErr != nil || len(named) == 0 {
		t.Fatal(err, pageErr)
	}
	for _, match := range named {
		if !slices.ContainsFunc(tests, func(test string) bool { return strings.HasSuffix(test, "/"+string(match[1])) }) {
			t.Errorf("there is no %s", match[1])
		}
	}
}
