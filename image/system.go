package main

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/sys/unix"
)

// A system is all that the image holds besides the box's own program, from Debian or from Buildroot.
type system struct {
	shelf  shelf
	kernel []byte
	// root is the initramfs, boot the first partition, and slot what lies beside the kernel.
	root, boot, slot tree
}

// libraryFolders are where the dynamic linker looks.
var libraryFolders = []string{"usr/lib/aarch64-linux-gnu/", "usr/lib/"}

// fill puts programs, modules and what every Linux needs into the initramfs.
func (s *system) fill(programs []string, modules []row) error {
	maps.Copy(s.root, tree{
		"init": link("usr/bin/unseenet-box"),
		"bin":  link("usr/bin"), "sbin": link("usr/sbin"), "lib": link("usr/lib"), "lib64": link("usr/lib"),
		// The kernel would let everybody write to the root.
		".": folder(0o755),
		// Without these two, a Go program ends before its first line.
		"dev/console":     {mode: unix.S_IFCHR | 0o600, major: 5, minor: 1},
		"dev/null":        {mode: unix.S_IFCHR | 0o666, major: 1, minor: 3},
		"etc/resolv.conf": link("/run/lan/resolv.conf"),
		"etc/hosts":       file([]byte("127.0.0.1 localhost\n::1 localhost\n")),
		// e2fsck learns from this what is mounted.
		"etc/mtab": link("/proc/self/mounts"),
		// The board has no clock, so the dates in the data partition prove nothing.
		"etc/e2fsck.conf": file([]byte("[options]\nbroken_system_clock = true\n")),
	})
	authorities, err := s.shelf.read("usr/share/ca-certificates/mozilla/*.crt")
	// A certificate's file may lack its last line end.
	s.root["etc/ssl/certs/ca-certificates.crt"] = file(bytes.ReplaceAll(authorities, []byte("----------"), []byte("-----\n-----")))
	errs := []error{err, s.addModules(modules)}
	for _, name := range programs {
		errs = append(errs, s.addProgram(name))
	}
	return errors.Join(errs...)
}

// addProgram adds a program or a library, and the libraries that its header names.
func (s *system) addProgram(name string) error {
	if _, ok := s.root[name]; ok {
		return nil
	}
	data, err := s.shelf.read(name)
	if err != nil {
		return err
	}
	s.root[name] = program(data)
	header, err := arm64(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	needed, err := header.ImportedLibraries()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, library := range needed {
		if err := s.addLibrary(library); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (s *system) addLibrary(library string) error {
	for _, dir := range libraryFolders {
		if s.shelf.has(dir + library) {
			// Programs name the dynamic linker by its path in /lib.
			if strings.HasPrefix(library, "ld-") && dir != "usr/lib/" {
				s.root["usr/lib/"+library] = link(strings.TrimPrefix(dir, "usr/lib/") + library)
			}
			return s.addProgram(dir + library)
		}
	}
	return fmt.Errorf("no package holds the library %s: add the one that does to image/recipe/packages.txt", library)
}

func arm64(data []byte) (*elf.File, error) {
	header, err := elf.NewFile(bytes.NewReader(data))
	if err != nil || header.Machine != elf.EM_AARCH64 {
		return nil, errors.New("it is not a Linux program for arm64: build it with GOOS=linux GOARCH=arm64")
	}
	return header, nil
}
