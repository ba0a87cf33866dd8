package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A build makes its files in a folder of its own, and moves them out only when all are made.
type build struct {
	options
	inputs
	work   string
	report io.Writer
}

func (o options) build(report io.Writer) error {
	in, err := o.read()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(o.out, ".image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	b := build{o, in, work, report}
	if err := b.make(); err != nil {
		return err
	}
	made, err := os.ReadDir(work)
	if err != nil {
		return err
	}
	// An image left from an earlier build would pass for this one's.
	if err := errors.Join(os.RemoveAll(filepath.Join(o.out, imageName)), os.RemoveAll(filepath.Join(o.out, imageName+".xz"))); err != nil {
		return err
	}
	for _, f := range made {
		if err := os.Rename(filepath.Join(work, f.Name()), filepath.Join(o.out, f.Name())); err != nil {
			return err
		}
		fmt.Fprintln(report, "Wrote", filepath.Join(o.out, f.Name()))
	}
	return nil
}

const (
	imageName   = "unseenet-box.img"
	releaseFile = "etc/unseenet/release.json"
)

func (b build) make() error {
	s, err := b.system()
	if err != nil {
		return err
	}
	own := b.own
	parts, err := b.addBox(s, own)
	if err != nil {
		return err
	}
	papers := tree{"packages.txt": file(parts.list(b.version, b.board)), "licences.txt": file(parts.licences())}
	files, err := b.slotFiles(s, own, papers)
	if err != nil {
		return err
	}
	c, err := newCard(filepath.Join(b.work, imageName))
	if err != nil {
		return err
	}
	slot, err := fat(b.work, "SLOT", 2, c.slot, files)
	if err != nil {
		return err
	}
	results := tree{"slot": file(slot), "packages.txt": papers["packages.txt"]}
	if b.quick {
		results["kernel"], results["initrd"] = file(s.kernel), files["initrd"]
	}
	for ending, result := range results {
		if err := os.WriteFile(filepath.Join(b.work, "unseenet-box."+ending), result.data, 0o644); err != nil {
			return err
		}
	}
	fmt.Fprintf(b.report, "The slot has %.1f MB. Its initramfs unpacks to %.1f MB.\n", float64(len(slot))/1e6, float64(s.root.size()+own.size())/1e6)
	if b.slotOnly {
		return os.Remove(c.path)
	}
	maps.Copy(s.boot, papers)
	return b.finish(c, s.boot, slot)
}

func (b build) system() (*system, error) {
	if b.buildroot != "" {
		return b.fromBuildroot()
	}
	return b.fromDebian()
}

// addBox adds the box's program and its release, and returns all that the image is made of.
func (b build) addBox(s *system, own tree) (shelf, error) {
	binary, err := b.program()
	if err != nil {
		return nil, err
	}
	release, err := json.Marshal(map[string]string{"version": b.version, "board": b.board})
	if err != nil {
		return nil, err
	}
	for name, e := range (tree{"usr/bin/unseenet-box": program(binary), releaseFile: file(release)}) {
		if _, laidOver := own[name]; !laidOver {
			own[name] = e
		}
	}
	modules, err := goParts(binary)
	return slices.Concat(s.shelf.used(), modules), err
}

func (b build) program() ([]byte, error) {
	if b.binary != "" {
		return b.givenProgram, nil
	}
	path := filepath.Join(b.work, "program")
	defer os.Remove(path)
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", path, "./cmd/unseenet-box")
	// ARMv8.0 is what the Pi 3 has. The flags are named so that the user's own change nothing.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm64", "GOARM64=v8.0", "GOFLAGS=-mod=readonly")
	if err := run(cmd); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
