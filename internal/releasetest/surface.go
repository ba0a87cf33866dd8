package releasetest

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

var record = flag.Bool("record", false, "add what is new to the recorded surface; nothing is ever taken out")

// Surface compares what this version has of one kind, such as its routes, with the record of that kind.
func Surface(t *testing.T, kind string, present []string) {
	t.Helper()
	name := testdata + "/surface/" + kind + ".txt"
	path := filepath.Join(top(t), name)
	file, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	if len(present) == 0 {
		t.Fatalf("the test finds nothing for %s", name)
	}
	recorded := linesOf(file)
	gone, added := without(recorded, present), without(present, recorded)
	if len(gone) > 0 {
		t.Errorf("%s has what is now gone or changed:%s"+
			"What relies on a release must work with every later one. Bring it back, and add the new form beside it.", name, indented(gone))
	}
	switch {
	case len(added) == 0:
	case *record:
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, fileOf(append(recorded, added...)), 0o644)))
	default:
		t.Errorf("%s lacks what is new:%sIf every later release is to keep that, record it with: make surface", name, indented(added))
	}
}
