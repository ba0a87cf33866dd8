package emulated

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"unseenet-box/internal/interop/rig"
)

const (
	// builtVar names the folder of the image and its updates. Set it to run the tests again on those of an earlier run.
	builtVar = "IMAGE_BUILT"
	// root is the module's, as seen from a suite's folder.
	root = "../../.."
	// Debian has the packages that the last build unpacked.
	Debian = root + "/.cache/image/debian"
	// ImageName is that of the plain image.
	ImageName = "unseenet-box.img"
)

// Built is the path of one of the build's files.
func Built(name string) string { return filepath.Join(os.Getenv(builtVar), name) }

// Bundle is the path of an update.
func Bundle(version string) string { return Built(version + ".unseenet-update") }

// Publisher has a release key, which its images pin and which signs its updates. After a failure it does nothing more.
type Publisher struct {
	scratch string
	// date is that of its images, and so where a board's clock begins. The last commit's would
	// in time be so long ago that the box rightly doubts the time server.
	date time.Time
	err  error
}

// Build has a publisher fill a folder in .cache. It needs Debian's packages, and so comes in a TestMain before rig.Main.
func Build(folder string, build func(*Publisher)) {
	if os.Getenv(builtVar) != "" {
		return
	}
	dir, dirErr := filepath.Abs(filepath.Join(root, ".cache", folder))
	scratch, err := os.MkdirTemp("", "publisher")
	p := &Publisher{scratch, time.Now().Add(-time.Hour), errors.Join(dirErr, err, os.Setenv(builtVar, dir), os.RemoveAll(dir))}
	p.run("go", "build", "-buildvcs=false", "-o", scratch, "./cmd/unseenet-box", "./image")
	p.Compile("./cmd/unseenet-box", "arm64")
	p.release("key", p.Path("key"))
	p.release("list", p.Path("keys"), p.Path("key"))
	build(p)
	if err := errors.Join(p.err, os.RemoveAll(scratch)); err != nil {
		fmt.Fprintln(os.Stderr, "building the image:", err)
		os.Exit(1)
	}
}

// Path is that of a file among the publisher's own.
func (p *Publisher) Path(name string) string { return filepath.Join(p.scratch, name) }

func (p *Publisher) run(command ...string) {
	if p.err != nil {
		return
	}
	cmd := exec.Command("env", command...)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0", "UNSEENET_INSECURE_FAST_KDF=1", "UNSEENET_RELEASE_PASSPHRASE="+rig.Passphrase,
		fmt.Sprint("SOURCE_DATE_EPOCH=", p.date.Unix()))
	if output, err := cmd.CombinedOutput(); err != nil {
		p.err = fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
}

func (p *Publisher) release(args ...string) {
	p.run(append([]string{p.Path("unseenet-box"), "release"}, args...)...)
}

// Compile builds a Go program for the board.
func (p *Publisher) Compile(program, name string) {
	p.run("GOARCH=arm64", "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", p.Path(name), program)
}

// Copy takes a program from a path that counts from the suite's folder.
func (p *Publisher) Copy(from, name string) {
	from, err := filepath.Abs(from)
	p.err = errors.Join(p.err, err)
	p.run("install", "-D", from, p.Path(name))
}

// Slot builds no more than what an update is made from. Flags are those of `make image`.
func (p *Publisher) Slot(version string, flags ...string) {
	p.Image(version, append(flags, "--out", p.scratch, "--slot-only")...)
}

// Image builds the card.
func (p *Publisher) Image(version string, flags ...string) {
	p.run(append([]string{p.Path("image"), "--out", Built(""), "--version", version, "--keys", p.Path("keys"), "--binary", p.Path("arm64")}, flags...)...)
}

// Unpack puts what the packed image holds in the plain one's place.
func (p *Publisher) Unpack() {
	p.run("xz", "--decompress", "--keep", "--force", Built(ImageName+".xz"))
}

// Update builds and signs one, from the packages of the last build.
func (p *Publisher) Update(version string, flags ...string) {
	p.Slot(version, append(flags, "--quick")...)
	p.release("pack", "--keys", p.Path("keys"), p.Path("unseenet-box.slot"), Bundle(version))
	p.release("sign", "--key", p.Path("key"), Bundle(version))
}
