package folder

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestRootAloneIsKeptOutOfAnotherUsersBox(t *testing.T) {
	f, root := Folder(t.TempDir()), os.Geteuid() == 0
	if err := errors.Join(os.WriteFile(f.Keys()[0], nil, 0o600), f.CheckOwner()); err != nil {
		t.Fatal("in one's own box:", err)
	}
	if root { // nobody else can give a file away
		if err := os.Chown(f.Keys()[0], 1000, -1); err != nil {
			t.Fatal(err)
		}
		if err := f.CheckOwner(); err == nil || !strings.Contains(err.Error(), "start or unlock it first, or put sudo -u '#1000'") {
			t.Error("in another's box:", err)
		}
	}
}
