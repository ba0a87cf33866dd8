//go:build slow

// Package dist_test unpacks the archives and the Debian packages away from the checkout, and runs what is in them.
package dist_test

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const checkout = "../../.."

// built is the folder that `make dist` has filled, unless DIST names another.
func built() string {
	dir, _ := filepath.Abs(cmp.Or(os.Getenv("DIST"), checkout+"/dist"))
	return dir
}

type kind struct{ name, debian, goarch, emulator string }

// kinds are all three, unless DIST_ONLY names some.
func kinds() (chosen []kind) {
	for _, k := range []kind{
		{"arm64", "arm64", "arm64", "qemu-aarch64-static"}, {"armv7", "armhf", "arm", "qemu-arm-static"}, {"amd64", "amd64", "amd64", "qemu-x86_64-static"},
	} {
		if strings.Contains(cmp.Or(os.Getenv("DIST_ONLY"), k.name), k.name) {
			chosen = append(chosen, k)
		}
	}
	return chosen
}

func version(t *testing.T) string {
	return strings.TrimPrefix(strings.TrimSpace(rig.Run(t, rig.Box(t, "--version"))), "unseenet-box ")
}

func (k kind) deb(t *testing.T) string {
	return filepath.Join(built(), "unseenet-box_"+version(t)+"_"+k.debian+".deb")
}

func (k kind) archive(t *testing.T) string {
	return filepath.Join(built(), "unseenet-box-"+version(t)+"-linux-"+k.name+".tar.gz")
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	return rig.Run(t, exec.Command(command[0], command[1:]...))
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func holds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%.2000s", word, text)
		}
	}
}
