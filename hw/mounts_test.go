package hw

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFoldersComeAndGoAsSticks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "media")
		must := func(errs ...error) {
			t.Helper()
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
			synctest.Wait()
		}
		mounts, err := MountsIn(dir)
		must(err, os.MkdirAll(dir+"/OLD/data", 0o700), os.MkdirAll(dir+"/empty", 0o700), os.MkdirAll(dir+"/.hidden/x", 0o700), os.WriteFile(dir+"/file", nil, 0o600))
		arrived := make(chan Stick, 9)
		go mounts.Watch(t.Context(), func(s Stick) { arrived <- s })
		only := func(label string, wasIn bool) Stick {
			t.Helper()
			if must(); len(arrived) != 1 {
				t.Fatalf("%d sticks came", len(arrived))
			}
			s := <-arrived
			if s.Label() != label || s.WasIn() != wasIn || s.Root() != filepath.Join(dir, label) {
				t.Fatalf("got %+v", s)
			}
			return s
		}
		old := only("OLD", true)
		must(old.Write(func() error { return nil }), old.Eject(), os.Mkdir(dir+"/empty/data", 0o700))
		only("empty", false)

		// Another takes its place between two looks.
		if err := errors.Join(os.Rename(dir+"/OLD", dir+"/.away"), os.MkdirAll(dir+"/OLD/data", 0o700)); err != nil {
			t.Fatal(err)
		}
		if err := old.Write(func() error { return nil }); !errors.Is(err, ErrGone) {
			t.Errorf("the next stick could be written: %v", err)
		}
		next := only("OLD", false)
		<-old.Gone()
		must(os.Remove(dir + "/OLD/data"))
		<-next.Gone()

		if _, err := MountsIn(dir + "/file"); err == nil || !strings.Contains(err.Error(), "name the folder") {
			t.Errorf("a file gives %v", err)
		}
	})
}
