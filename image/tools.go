package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/machine"
)

// epoch is the date of every file in the image but the release's own.
const epoch = 1_700_000_000

// tool prepares a program that makes a part of the image. None of the user's settings reach it.
func tool(name string, args ...string) *exec.Cmd {
	path, err := exec.LookPath(name)
	if err != nil {
		path = "/sbin/" + name // which only root has on the path
	}
	cmd := exec.Command(path, args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC", "MKE2FS_CONFIG=/dev/null",
		"SOURCE_DATE_EPOCH=" + strconv.Itoa(epoch), "E2FSPROGS_FAKE_TIME=" + strconv.Itoa(epoch),
	}
	return cmd
}

// output runs cmd and returns what it printed, or an error with what it complained of.
func output(cmd *exec.Cmd) ([]byte, error) {
	var out, complaint bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &out
	}
	cmd.Stderr = &complaint
	name := filepath.Base(cmd.Path)
	switch err := cmd.Run(); {
	case errors.Is(err, os.ErrNotExist) || errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("the program %s is missing: `make image` installs it", name)
	case err != nil:
		return nil, fmt.Errorf("%s failed (%w): %s", name, err, strings.TrimSpace(complaint.String()))
	}
	return out.Bytes(), nil
}

func run(cmd *exec.Cmd) error {
	_, err := output(cmd)
	return err
}

// filter passes data through a program.
func filter(data []byte, name string, args ...string) ([]byte, error) {
	cmd := tool(name, args...)
	cmd.Stdin = bytes.NewReader(data)
	return output(cmd)
}

// A cache is a folder that builds share, also while they run.
type cache string

func (c cache) path(parts ...string) string {
	return filepath.Join(string(c), filepath.Join(parts...))
}

// lock waits until no other build holds the cache. Closing the file lets it go.
func (c cache) lock() (*os.File, error) {
	if err := os.MkdirAll(string(c), 0o755); err != nil {
		return nil, err
	}
	folder, err := os.Open(string(c))
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// filter is the function of that name, for results that are worth keeping.
func (c cache) filter(data []byte, name string, args ...string) ([]byte, error) {
	version, err := output(tool(name, "--version"))
	if err != nil {
		return nil, err
	}
	kept := c.path("packed", digest(fmt.Append(version, args, digest(data))))
	if packed, err := os.ReadFile(kept); err == nil {
		return packed, nil
	}
	packed, err := filter(data, name, args...)
	if err != nil {
		return nil, err
	}
	return packed, replace(kept, packed)
}

// replace writes a file so that a reader sees all of it or none.
func replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return machine.ReplaceFile(path, data, 0o644)
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
