//go:build slow

package dist_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

func native(t *testing.T) kind {
	i := slices.IndexFunc(kinds(), func(k kind) bool { return k.goarch == runtime.GOARCH })
	if i < 0 {
		t.Fatal("there is no package for this machine")
	}
	return kinds()[i]
}

// unpack gives a root with the package in /usr, and the archive in /usr/local.
func (k kind) unpack(t *testing.T) (root string) {
	root = t.TempDir()
	run(t, "dpkg-deb", "--extract", k.deb(t), root)
	must(t, os.Mkdir(root+"/usr/local", 0o755))
	run(t, "tar", "--strip-components=1", "-C", root+"/usr/local", "-xf", k.archive(t))
	return root
}

// away runs a program with nothing of the checkout's in sight.
func (k kind) away(t *testing.T, command ...string) *exec.Cmd {
	if k.goarch != runtime.GOARCH {
		command = append([]string{k.emulator}, command...)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	return cmd
}

func TestEachPackageAndArchiveHoldsAProgramThatRuns(t *testing.T) {
	sums := exec.Command("sha256sum", "--check", "--strict", "SHA256SUMS")
	sums.Dir = built()
	checked := rig.Run(t, sums)
	for _, k := range kinds() {
		t.Run(k.name, func(t *testing.T) {
			holds(t, checked, filepath.Base(k.deb(t))+": OK", filepath.Base(k.archive(t))+": OK")
			holds(t, run(t, "dpkg-deb", "--field", k.deb(t)), "Architecture: "+k.debian+"\n", "Version: "+strings.ReplaceAll(version(t), "-", "~")+"\n", "Depends: tor")
			root, data := k.unpack(t), t.TempDir()
			var keys []string
			for _, prefix := range []string{"/usr", "/usr/local"} {
				at := root + prefix
				keys = append(keys, rig.Run(t, k.away(t, at+"/bin/unseenet-box", "run", "--show-key", "--data", data)))
				holds(t, read(t, at+"/lib/systemd/system/unseenet-box.service"), "ExecStart="+prefix+"/bin/unseenet-box run")
				holds(t, read(t, at+"/share/doc/unseenet-box/copyright"), "The Go Authors", "go.etcd.io/bbolt", "Permission is hereby granted")
				holds(t, read(t, at+"/share/doc/unseenet-box/docs/node/install.md"), "/etc/default/unseenet-box")
				holds(t, read(t, at+"/share/bash-completion/completions/unseenet-box"), "complete -o default")
				holds(t, run(t, "zcat", at+"/share/man/man1/unseenet-box.1.gz"), ".SS backup", `\-\-sticks`)
			}
			if !strings.HasPrefix(keys[0], "ed25519:") || keys[0] != keys[1] {
				t.Errorf("one made a box, and the other opened it: %q", keys)
			}
		})
	}
}

func TestTheSameProgramGivesTheSameOctets(t *testing.T) {
	k, again := native(t), t.TempDir()
	// The date is read back, for there may have been a commit since.
	root := k.unpack(t)
	info, err := os.Stat(root + "/usr/bin/unseenet-box")
	must(t, err)
	cmd := exec.Command("sh", "-c", `umask 077; exec go run ./packaging "$@"`, "sh", "--from", built(), "--out", again, "--only", k.name,
		"--maintainer", strings.TrimSpace(run(t, "dpkg-deb", "--field", k.deb(t), "Maintainer")))
	cmd.Dir, cmd.Env = checkout, append(os.Environ(), "TZ=Pacific/Auckland", "SOURCE_DATE_EPOCH="+strconv.FormatInt(info.ModTime().Unix(), 10))
	rig.Run(t, cmd)
	holds(t, read(t, built()+"/SHA256SUMS"), strings.SplitAfter(read(t, again+"/SHA256SUMS"), "\n")...)
}
