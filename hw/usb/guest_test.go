//go:build slow

package usb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/hw"
)

// This file is the guest's side: the test's own program, as its init.

const (
	deskID    = 903
	newVault  = "the new vault"
	vaultPath = "Unseenet/data/unseenet.vault"
)

func TestMain(m *testing.M) {
	if os.Getpid() == 1 && os.Getenv("stickguest") == "1" {
		panic(guest())
	}
	os.Exit(m.Run())
}

// report is a line on the console. A stick is known by its size.
type report struct {
	MiB       int64
	Step      string
	Label     string
	WasIn     bool
	Condition hw.Condition
	// Vault is its text, Options those of the mount, and Writable whether a file could be made outside Write.
	Vault, Options string
	Writable       bool
	Err            string
}

func guest() error {
	for dir, kind := range map[string]string{"/dev": "devtmpfs", "/proc": "proc", "/sys": "sysfs", "/run": "tmpfs"} {
		if err := cmp.Or(os.MkdirAll(dir, 0o755), unix.Mount("", dir, kind, 0, "")); err != nil {
			return err
		}
	}
	modules, _ := os.ReadFile("/etc/unseenet/modules")
	for name := range strings.FieldsSeq(string(modules)) {
		if module, err := os.Open(name); err == nil {
			_ = unix.FinitModule(int(module.Fd()), "", 0) // some are for other boards
		}
	}
	// On a busy host, the stick that is in may take longer than startUp to show itself.
	for !slices.ContainsFunc(usbDisks(), func(d disk) bool { return number(d.sys("size")) > 0 }) {
		time.Sleep(100 * time.Millisecond)
	}
	sticks := HotPlug(context.Background(), Options{Dir: "/run/sticks", UID: deskID, GID: deskID, Bundle: ".update"})
	var mu sync.Mutex
	stays := map[int64]int{}
	sticks.Watch(context.Background(), func(s hw.Stick) {
		size := number(s.(watched).disk.sys("size")) >> 11
		stays[size]++
		go visit(s, stays[size], func(step string, err error) {
			r := look(s)
			if r.MiB, r.Step = size, step; err != nil {
				r.Err = err.Error()
			}
			line, _ := json.Marshal(r)
			mu.Lock()
			defer mu.Unlock()
			fmt.Printf("\nREPORT %s\n", line)
		})
	})
	return errors.New("the watch ended")
}

// visit does what the label says: SAVE saves, and CUT is pulled while it saves, then looked at, and then written to.
func visit(s hw.Stick, stay int, tell func(step string, err error)) {
	tell(fmt.Sprint("found ", stay), nil)
	switch label := s.Label(); {
	case label == "SAVE" && stay == 1:
		var lock *os.File // the dock holds one open throughout
		err := s.Write(func() error {
			return asDesk(func() (err error) {
				lock, err = os.OpenFile(s.Root()+"/lock", os.O_RDONLY|os.O_CREATE, 0o600)
				return err
			})
		})
		defer lock.Close()
		if err == nil && (s.Eject() != nil || s.Write(func() error { return nil }) == nil) {
			err = errors.New("it was not ejected")
		}
		tell("saved", cmp.Or(err, s.Mount(), s.Write(func() error { return save(s) }), s.Eject()))
	case label == "CUT" && stay == 1:
		tell("cut", s.Write(func() error { tell("saving", save(s)); <-s.Gone(); return nil }))
	case label == "CUT" && stay == 3:
		tell("finished", s.Write(func() error { return nil }))
	}
	<-s.Gone()
	tell(fmt.Sprint("gone ", stay), s.Mount())
}

// asDesk takes root's powers over files from a thread, which ends with do.
func asDesk(do func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- cmp.Or(unix.Setfsgid(deskID), unix.Setfsuid(deskID), do())
	}()
	return <-done
}

func save(s hw.Stick) error {
	return asDesk(func() error {
		path := filepath.Join(s.Root(), vaultPath)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		draft, err := os.CreateTemp(filepath.Dir(path), ".draft")
		if err != nil {
			return err
		}
		_, err = draft.WriteString(newVault)
		if err := errors.Join(err, draft.Chmod(0o600), draft.Sync(), draft.Close(), os.Rename(draft.Name(), path)); err != nil {
			return err
		}
		folder, err := os.Open(filepath.Dir(path))
		return errors.Join(err, folder.Sync(), folder.Close())
	})
}

// look reads every file by the name that is listed, as the desk's user.
func look(s hw.Stick) report {
	r := report{Label: s.Label(), WasIn: s.WasIn(), Condition: s.Condition()}
	mounts, _ := os.ReadFile("/proc/mounts")
	if _, rest, mounted := strings.Cut(string(mounts), " "+s.Root()+" "); mounted {
		r.Options = strings.Fields(rest)[1]
	}
	_ = asDesk(func() error {
		r.Writable = strings.HasPrefix(r.Options, "rw") || os.WriteFile(s.Root()+"/stray", nil, 0o600) == nil
		return filepath.WalkDir(s.Root(), func(path string, _ fs.DirEntry, _ error) error {
			if text, _ := os.ReadFile(path); strings.EqualFold(filepath.Base(path), filepath.Base(vaultPath)) {
				r.Vault += string(text)
			}
			return nil
		})
	})
	return r
}
