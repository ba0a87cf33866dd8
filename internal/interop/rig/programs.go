package rig

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Passphrase opens every vault and every node's keys in the tests.
const Passphrase = "test passphrase"

// What prepare tells the tests.
const (
	rootVar      = "RIG_ROOT"
	referenceVar = "RIG_REFERENCE"
	binariesVar  = "RIG_BINARIES"
)

const plainName, raceName = "unseenet-box", "unseenet-box-race"

// noTor stands where the box and the reference look for Tor, so that a program which a test
// runs without --no-tor never starts one that knows the public authorities.
const noTor = "#!/bin/sh\necho '[err] the tests start no Tor but that of their own network'\nexit 1\n"

// prepare installs the reference and builds the box into dir.
func prepare(dir string) (env []string, err error) {
	gomod, err := output(exec.Command("go", "env", "GOMOD"))
	if err != nil {
		return nil, err
	}
	root := filepath.Dir(strings.TrimSpace(gomod))
	reference, err := output(exec.Command(filepath.Join(root, "scripts", "install-reference")))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "tor"), []byte(noTor), 0o700); err != nil {
		return nil, err
	}
	err = build(root, filepath.Join(dir, plainName), "CGO_ENABLED=0", "-race=false")
	if err == nil && race {
		err = build(root, filepath.Join(dir, raceName), "CGO_ENABLED=1", "-race")
	}
	return []string{
		rootVar + "=" + root, referenceVar + "=" + strings.TrimSpace(reference), binariesVar + "=" + dir,
		"PATH=" + dir + ":" + os.Getenv("PATH"),
	}, err
}

// build keeps a compiler's complaint beside path, for the tests that need the binary to report.
func build(root, path, cgo, flag string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", flag, "-o", path, "./cmd/unseenet-box")
	cmd.Dir, cmd.Env = root, append(os.Environ(), cgo)
	if _, err := output(cmd); err != nil {
		return os.WriteFile(path+".error", []byte(err.Error()), 0o600)
	}
	return nil
}

// watchSources lists the module's folders. `go test` notes what a test opens, and so does not
// answer from its cache once a file in any of them has changed.
var watchSources = sync.OnceValue(func() error {
	root := os.Getenv(rootVar)
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
})

func prepared(t testing.TB, folderVar, name string) string {
	t.Helper()
	folder := os.Getenv(folderVar)
	if folder == "" {
		t.Fatal("this package's TestMain must call rig.Main")
	}
	if err := watchSources(); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(folder, name)
	if complaint, err := os.ReadFile(path + ".error"); err == nil {
		t.Fatalf("the box does not build: %s", complaint)
	}
	return path
}

// Binary is the path of the box. It has the race detector if the tests have.
func Binary(t testing.TB) string {
	t.Helper()
	if race {
		return prepared(t, binariesVar, raceName)
	}
	return PlainBinary(t)
}

// PlainBinary never has the race detector, which multiplies the memory that a program takes.
func PlainBinary(t testing.TB) string {
	t.Helper()
	return prepared(t, binariesVar, plainName)
}

// BinaryInMemory is a copy of PlainBinary on tmpfs, as on the image. Most of what is resident is the program's
// own file, and on a disk how much of that Linux maps depends on how the file came into its cache.
func BinaryInMemory(t testing.TB) string {
	t.Helper()
	path := "/dev/shm/" + strings.ReplaceAll(t.Name(), "/", "-")
	t.Cleanup(func() { _ = os.Remove(path) })
	Run(t, exec.Command("cp", PlainBinary(t), path))
	return path
}

// Box prepares a run of the box, with the test passphrases and the fast KDF.
// The test fails if the race detector reports anything.
func Box(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := command(t, Binary(t), args)
	reports := t.TempDir()
	cmd.Env = append(cmd.Env, `GORACE=atexit_sleep_ms=0 log_path="`+filepath.Join(reports, "race")+`"`) // a test's name may have a comma
	t.Cleanup(func() {
		files, _ := filepath.Glob(filepath.Join(reports, "race.*"))
		for _, file := range files {
			report, _ := os.ReadFile(file)
			t.Errorf("the box has a data race:\n%s", report)
		}
	})
	return cmd
}

// Reference prepares a run of "unseenet", "unseenet-node" or "python", in the same environment as Box.
func Reference(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	return command(t, prepared(t, referenceVar, program), args)
}

// command keeps the user's own home and Unseenet settings out of the program's sight.
func command(t testing.TB, path string, args []string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "UNSEENET_") || strings.HasPrefix(entry, "XDG_")
	})
	cmd.Env = append(cmd.Env,
		"HOME="+t.TempDir(),
		"UNSEENET_PASSPHRASE="+Passphrase,
		"UNSEENET_NODE_PASSPHRASE="+Passphrase,
		"UNSEENET_INSECURE_FAST_KDF=1",
		"PYTHONUNBUFFERED=1",
		"PYTHONUTF8=1",
	)
	return cmd
}

// Run returns what cmd printed, or fails the test with all its output if it exits with an error.
func Run(t testing.TB, cmd *exec.Cmd) (stdout string) {
	t.Helper()
	stdout, err := output(cmd)
	if err != nil {
		t.Fatal(err)
	}
	return stdout
}

func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}
