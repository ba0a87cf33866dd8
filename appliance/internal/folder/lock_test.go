package folder

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

func TestOnlyAClaimCountsAsUse(t *testing.T) {
	f := Folder(t.TempDir())
	claim, err := f.Claim()
	if err != nil {
		t.Fatal(err)
	}
	if used, err := f.InUse(); !used || err != nil {
		t.Errorf("a claimed folder is in use: %v (%v)", used, err)
	}
	if _, err := f.Claim(); !errors.Is(err, ErrClaimed) {
		t.Errorf("a second claim gives %v", err)
	}
	if err := claim.Close(); err != nil {
		t.Fatal(err)
	}
	other, err := f.lock(claim.Name(), os.O_RDONLY, syscall.LOCK_SH) // as another that asks just now
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	if used, err := f.InUse(); used || err != nil {
		t.Errorf("a folder that is only looked at is in use: %v (%v)", used, err)
	}
}
