package releasetest

import (
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/mod/semver"
)

var writeRelease = flag.String("write-release", "", "store this `version`'s files as test data, which every later one must open")

// Reader opens what a release stored in dir, which it may change, and gives a line for each thing that it finds.
// The lines of a release stay as they are, so a reader may learn to say more, but never says the same in other words.
type Reader func(t *testing.T, dir string) (found []string)

// Stored has each reader open a copy of what each release stored under a name, and find all that it found then.
// With -write-release, write first fills a folder for that release, and the readers' lines become its lists.
func Stored(t *testing.T, name string, write func(t *testing.T, dir string), readers map[string]Reader) {
	t.Helper()
	all := filepath.Join(top(t), testdata)
	if *writeRelease != "" {
		store(t, filepath.Join(all, *writeRelease), name, write, readers)
	}
	for _, reader := range slices.Sorted(maps.Keys(readers)) {
		lists, _ := filepath.Glob(filepath.Join(all, "*", reader+".txt"))
		lists = slices.DeleteFunc(lists, func(list string) bool { return !isRelease(filepath.Dir(list)) })
		if len(lists) == 0 {
			t.Errorf("no release in %s has a %s.txt", testdata, reader)
		}
		for _, list := range lists {
			release := filepath.Dir(list)
			t.Run(filepath.Base(release)+"/"+reader, func(t *testing.T) {
				wanted, err := os.ReadFile(list)
				must(t, err)
				archive, err := os.ReadFile(filepath.Join(release, name+".tar.gz"))
				must(t, err)
				found := readers[reader](t, unpack(t, archive))
				if lost := without(linesOf(wanted), found); len(lost) > 0 {
					t.Errorf("of what %s stored, this is not found:%sFound beyond its list:%s"+
						"What a release stored must open, whole, in every later one. Read the old form too, or migrate it; the test data stays as it is.",
						filepath.Base(release), indented(lost), indented(without(found, linesOf(wanted))))
				}
			})
		}
	}
}

func isRelease(folder string) bool { return semver.IsValid("v" + filepath.Base(folder)) }

// Has tells whether a version has stored its files.
func Has(t *testing.T, version string) bool {
	_, err := os.Stat(filepath.Join(top(t), testdata, version))
	return err == nil
}

// store writes nothing unless all went well.
func store(t *testing.T, release, name string, write func(*testing.T, string), readers map[string]Reader) {
	t.Helper()
	path := filepath.Join(release, name+".tar.gz")
	if !isRelease(release) {
		t.Fatalf("%q is no version; give one like 1.2.0", *writeRelease)
	} else if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s is there already. It stands for people's files, so it is never written again; give a new version", path)
	}
	files := map[string][]byte{}
	t.Run("writing", func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir)
		files[path] = pack(t, dir)
		for reader, read := range readers {
			files[filepath.Join(release, reader+".txt")] = fileOf(read(t, unpack(t, files[path])))
		}
	})
	if t.Failed() {
		t.FailNow()
	}
	for path, content := range files {
		must(t, errors.Join(os.MkdirAll(release, 0o755), os.WriteFile(path, content, 0o644)))
	}
}
