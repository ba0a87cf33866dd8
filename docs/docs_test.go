package docs_test

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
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

func TestLinksAndPicturesLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("*.md")
	if err != nil || len(pages) == 0 {
		t.Fatal(pages, err)
	}
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`(?:\]\(|src=")([\w./-]+\.(?:md|png|toml))`).FindAllSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), string(link[1]))); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
