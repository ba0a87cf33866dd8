package main

import (
	"crypto/md5"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

type control struct {
	release
	Architecture string
	KiB          int
}

// DebianVersion has a tilde, since dpkg sorts 1.0.0-rc.1 after 1.0.0, and 1.0.0~rc.1 before.
func (r release) DebianVersion() string { return strings.ReplaceAll(r.Version, "-", "~") }

func (r release) writeDeb(path string, t target, usr tree) (err error) {
	files := tree{"usr/share/lintian/overrides/unseenet-box": source("files/lintian")}
	for name, content := range usr {
		files["usr/"+name] = content
	}
	c, sums := control{release: r, Architecture: t.debian}, []byte{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		c.KiB += len(files[name])>>10 + 1
		sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(files[name]), name) // dpkg --verify knows no other
	}
	files["etc/default/unseenet-box"], files["DEBIAN/md5sums"] = source("files/default"), sums
	for _, name := range []string{"conffiles", "postinst", "prerm", "postrm"} {
		files["DEBIAN/"+name] = source("debian/" + name)
	}
	if files["DEBIAN/control"], err = fill("debian/control", c); err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "deb")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if err := r.layOut(root, files); err != nil {
		return err
	}
	// Every dpkg reads gzip, and a small board unpacks it fast.
	build := exec.Command("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, path)
	build.Env = append(os.Environ(), fmt.Sprint("SOURCE_DATE_EPOCH=", r.Date.Unix()))
	if _, err := output(build); errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w; install dpkg", err)
	} else if err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

// layOut leaves no trace of the umask or the clock.
func (r release) layOut(root string, files tree) error {
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path, mode := filepath.Join(root, name), modeOf(name)
		if entry.IsDir() {
			mode = 0o755
		}
		return errors.Join(os.Chmod(path, mode), os.Chtimes(path, r.Date, r.Date))
	})
}
