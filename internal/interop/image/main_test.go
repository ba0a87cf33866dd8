//go:build slow

// Package image_test boots the real image in QEMU, and sees no more of it than an owner does: the page, the
// network, the light, the serial console, and the card afterwards.
package image_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// builtVar names the folder of the image and its updates. Set it to run the tests again on those of an earlier run.
const builtVar = "IMAGE_BUILT"

const imageName = "unseenet-box.img"

// The image's version, and those of its two updates. The broken one has a Tor that does not run.
const firstVersion, brokenVersion, goodVersion = "1.0.0", "1.1.0", "1.2.0"

func TestMain(m *testing.M) {
	// Building needs Debian's packages, and so comes before the namespaces.
	if os.Getenv(builtVar) == "" {
		dir, err := filepath.Abs("../../../.cache/test-image")
		if err = errors.Join(err, os.Setenv(builtVar, dir)); err == nil {
			err = build(dir)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "building the image:", err)
			os.Exit(1)
		}
	}
	rig.Main(m)
}

func built(name string) string { return filepath.Join(os.Getenv(builtVar), name) }

func bundle(version string) string { return built(version + ".unseenet-update") }

// build does as a publisher does: a key, an image that pins it, and signed updates.
func build(dir string) error {
	scratch, err := os.MkdirTemp("", "publisher")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	in := func(name string) string { return filepath.Join(scratch, name) }
	err = errors.Join(os.RemoveAll(dir), os.MkdirAll(in("broken/usr/bin"), 0o755), os.WriteFile(in("broken/usr/bin/tor"), []byte("no program"), 0o755))
	run := func(command ...string) {
		if err != nil {
			return
		}
		cmd := exec.Command("env", command...)
		cmd.Dir, cmd.Env = "../../..", append(os.Environ(), "CGO_ENABLED=0", "UNSEENET_INSECURE_FAST_KDF=1", "UNSEENET_RELEASE_PASSPHRASE="+rig.Passphrase)
		if output, failure := cmd.CombinedOutput(); failure != nil {
			err = fmt.Errorf("%s: %w\n%s", cmd, failure, output)
		}
	}
	box, image := in("unseenet-box"), in("image")
	run("go", "build", "-buildvcs=false", "-o", scratch, "./cmd/unseenet-box", "./image")
	run("GOARCH=arm64", "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", in("arm64"), "./cmd/unseenet-box")
	run(box, "release", "key", in("key"))
	run(box, "release", "list", in("keys"), in("key"))
	run(image, "--out", dir, "--version", firstVersion, "--keys", in("keys"), "--binary", in("arm64"))
	run("xz", "--decompress", "--keep", "--force", built(imageName+".xz")) // the cards are made from what people download
	for version, flags := range map[string][]string{goodVersion: nil, brokenVersion: {"--overlay", in("broken")}} {
		run(append([]string{image, "--out", scratch, "--version", version, "--keys", in("keys"), "--binary", in("arm64"), "--slot-only", "--quick"}, flags...)...)
		run(box, "release", "pack", "--keys", in("keys"), in("unseenet-box.slot"), bundle(version))
		run(box, "release", "sign", "--key", in("key"), bundle(version))
	}
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// step runs one part of a story, whose later parts build on it.
func step(t *testing.T, name string, part func(t *testing.T)) {
	t.Helper()
	if !t.Run(name, part) {
		t.FailNow()
	}
}

// secrets are those of all boxes so far, each with its box.
var secrets sync.Map

// ownSecret fails the test if another box from the same image had the same, or this one before a reset.
func (b *box) ownSecret(t *testing.T, kind, secret string) {
	t.Helper()
	if other, had := secrets.LoadOrStore(secret, b.name); had || secret == "" {
		t.Errorf("the %s of %s is %q, like that of %s", kind, b.name, secret, other)
	}
}
