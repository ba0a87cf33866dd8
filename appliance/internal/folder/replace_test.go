package folder

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func lay(t *testing.T, f Folder, files ...string) {
	t.Helper()
	for _, file := range files {
		name, content, _ := strings.Cut(file, "=")
		if err := os.MkdirAll(filepath.Dir(f.join(name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(f.join(name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func listing(f Folder) string {
	var files []string
	_ = fs.WalkDir(os.DirFS(string(f)), ".", func(name string, entry fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(f.join(name)); err == nil {
			files = append(files, name+"="+string(content))
		} else if entries, _ := os.ReadDir(f.join(name)); len(entries) == 0 {
			files = append(files, name+"/")
		}
		return nil
	})
	return strings.Join(files, " ")
}

func TestAReplacementCutAtAnyStepLeavesTheOldBoxOrTheNew(t *testing.T) {
	const (
		old  = "dates/clock.previous=old keys=old notes.txt=mine run/lock= store/log=old tor/state=old"
		next = "keys=new notes.txt=mine run/lock= store/other=new"
	)
	for step, c := range map[string]struct{ found, want string }{
		"staged":       {old + " staged/keys=new staged/store/other=new", old},
		"committed":    {old + " replacement/keys=new replacement/store/other=new replacement/run/lock=theirs", next},
		"half cleared": {"notes.txt=mine run/lock= tor/state=old replacement/keys=new replacement/store/other=new", next},
		"half arrived": {"keys=new notes.txt=mine run/lock= arriving/store/other=new", next},
	} {
		f := Folder(t.TempDir())
		lay(t, f, strings.Fields(c.found)...)
		if content, err := f.Content(); err != nil || (content == Unsettled) != (c.want == next) {
			t.Errorf("%s: the folder holds %v (%v)", step, content, err)
		}
		if err := f.Settle(); err != nil || listing(f) != c.want {
			t.Errorf("%s: %s (%v)", step, listing(f), err)
		}
	}
}

func TestAResetOverwritesTheKeysButNotASnapshotOfThem(t *testing.T) {
	f := Folder(t.TempDir())
	lay(t, f, "keys=secret", "keys.copy=secret", "records/settings=old")
	if err := os.Link(f.join("keys.copy"), f.join("snapshot")); err != nil {
		t.Fatal(err)
	}
	remnant, err := os.Open(f.join("keys"))
	if err != nil {
		t.Fatal(err)
	}
	defer remnant.Close()
	if _, err := f.Stage(); err != nil {
		t.Fatal(err)
	}
	err = f.Commit()
	left, _ := io.ReadAll(remnant)
	if err != nil || listing(f) != "snapshot=secret" || string(left) != "\x00\x00\x00\x00\x00\x00" {
		t.Errorf("%s, %q, %v", listing(f), left, err)
	}
}
