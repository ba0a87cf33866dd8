//go:build slow

// Package image_test boots the real image in QEMU, with no way to Tor, and gives it trouble.
package image_test

import (
	"os"
	"path/filepath"
	"testing"

	"unseenet-box/internal/interop/emulated"
	"unseenet-box/internal/interop/rig"
)

// The image's version, and those of its two updates. The broken one has a Tor that does not run.
const firstVersion, brokenVersion, goodVersion = "1.0.0", "1.1.0", "1.2.0"

func TestMain(m *testing.M) {
	emulated.Build("test-image", build)
	rig.Main(m)
}

func build(p *emulated.Publisher) {
	p.Image(firstVersion)
	p.Unpack() // the cards are made from what people download
	p.Update(goodVersion)
	p.Copy("main_test.go", "broken/usr/bin/tor") // no program
	p.Update(brokenVersion, "--overlay", p.Path("broken"))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}
