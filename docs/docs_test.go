package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// checkout has the Go and Markdown files, by their path from its top.
var checkout = sync.OnceValues(func() (map[string]string, error) {
	root, texts := os.DirFS(".."), map[string]string{}
	return texts, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if (name == ".git" || name == ".cache") && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || !slices.Contains([]string{".go", ".md"}, path.Ext(name)) {
			return nil
		}
		text, err := fs.ReadFile(root, name)
		texts[name] = string(text)
		return err
	})
})

func files(t *testing.T, keep func(name string) bool) map[string]string {
	t.Helper()
	all, err := checkout()
	kept := map[string]string{}
	for name, text := range all {
		if keep(name) {
			kept[name] = text
		}
	}
	if err != nil || len(kept) == 0 {
		t.Fatal("no files:", err)
	}
	return kept
}

func file(t *testing.T, name string) string {
	t.Helper()
	return files(t, func(other string) bool { return other == name })[name]
}

func isPage(name string) bool {
	return name == "README.md" || strings.HasPrefix(name, "docs/") && path.Ext(name) == ".md"
}

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

// matches gives the first group of each.
func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestConformanceNamesTestsThatExist(t *testing.T) {
	var tests []string
	for name, source := range files(t, isTest) {
		for line := range strings.Lines(source) {
			if rest, ok := strings.CutPrefix(line, "func Test"); ok {
				test, _, _ := strings.Cut(rest, "(")
				tests = append(tests, "/"+path.Dir(name)+".Test"+test)
			}
		}
	}
	named := matches("`([a-z/]+\\.Test\\w+)`", file(t, "docs/conformance.md"))
	if len(named) == 0 {
		t.Fatal("the page names no test")
	}
	for _, name := range named {
		if !slices.ContainsFunc(tests, func(test string) bool { return strings.HasSuffix(test, "/"+name) }) {
			t.Errorf("there is no %s", name)
		}
	}
}

// anchors are the page's headings, as GitHub spells them in links.
func anchors(page string) (found []string) {
	prose, dropped := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(page, ""), regexp.MustCompile(`[^\w -]`)
	for _, heading := range matches(`(?m)^#+ (.*)`, prose) {
		found = append(found, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return found
}

func TestLinksAndPicturesLeadSomewhere(t *testing.T) {
	pages, headings := files(t, isPage), map[string][]string{}
	for name, page := range pages {
		headings[name] = anchors(page)
	}
	for name, page := range pages {
		for _, link := range matches(`(?:\]\(|src=")([^:)"]+)[)"]`, page) {
			to, anchor, _ := strings.Cut(link, "#")
			target := name
			if to != "" {
				target = path.Join(path.Dir(name), to)
			}
			if _, err := os.Stat("../" + target); err != nil || anchor != "" && !slices.Contains(headings[target], anchor) {
				t.Errorf("%s: %s leads nowhere", name, link)
			}
		}
	}
}

func TestTheIndexHasEveryPage(t *testing.T) {
	index := file(t, "docs/README.md")
	for name := range files(t, isPage) {
		if path.Base(name) != "README.md" && !strings.Contains(index, "]("+strings.TrimPrefix(name, "docs/")+")") {
			t.Errorf("docs/README.md lacks %s", name)
		}
	}
}

func TestTheCodeNamesPagesThatExist(t *testing.T) {
	pages, mention := files(t, isPage), regexp.MustCompile(`docs/[a-z/-]+\.md`)
	for name, source := range files(t, func(name string) bool { return path.Ext(name) == ".go" }) {
		for _, page := range mention.FindAllString(source, -1) {
			if pages[page] == "" {
				t.Errorf("%s: there is no %s", name, page)
			}
		}
	}
}
