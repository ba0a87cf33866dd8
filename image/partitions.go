package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// slotFiles packs the kernel and the initramfs. That is two archives, which the kernel unpacks in turn, so that the
// one which seldom changes is packed only once.
func (b build) slotFiles(s *system, own, papers tree) (tree, error) {
	kernel, err := b.cache.filter(s.kernel, "gzip", "-n")
	if err != nil {
		return nil, err
	}
	fixed, err := b.cache.filter(s.root.cpio(epoch), "zstd", "-9", "--single-thread")
	if err != nil {
		return nil, err
	}
	ours, err := filter(own.cpio(b.date), "zstd", "-3", "--single-thread")
	if err != nil {
		return nil, err
	}
	// An update brings its own licences, since it never writes the boot partition.
	terms, err := b.cache.filter(papers["licences.txt"].data, "gzip", "-n")
	files := tree{
		"Image.gz": file(kernel), "initrd": file(slices.Concat(fixed, ours)),
		"release.txt": own[releaseFile], "packages.txt": papers["packages.txt"], "licences.txt.gz": file(terms),
	}
	maps.Copy(files, s.slot)
	return files, err
}

// script packs a script for U-Boot.
func (b build) script(text []byte) ([]byte, error) {
	plain, packed := filepath.Join(b.work, "script"), filepath.Join(b.work, "script.scr")
	defer os.Remove(plain)
	defer os.Remove(packed)
	if err := os.WriteFile(plain, text, 0o644); err != nil {
		return nil, err
	}
	if err := run(tool("mkimage", "-A", "arm64", "-T", "script", "-C", "none", "-d", plain, packed)); err != nil {
		return nil, err
	}
	return os.ReadFile(packed)
}

// finish makes the boot partition, and the image around it.
func (b build) finish(c *card, boot tree, slot []byte) error {
	text, err := os.ReadFile(bootScript)
	if err != nil {
		return err
	}
	packed, scriptErr := b.script(text)
	settings, settingsErr := os.ReadFile(sampleSettings)
	environment, err := filter([]byte(bootEnvironment), "mkenvimage", "-s", "0x4000", "-o", "-", "-")
	if err := errors.Join(scriptErr, settingsErr, err); err != nil {
		return err
	}
	maps.Copy(boot, tree{
		"boot.scr": file(packed), "uboot.env": file(environment),
		filepath.Base(sampleSettings): file(bytes.ReplaceAll(settings, []byte("\n"), []byte("\r\n"))),
		// The box writes over this file's sectors, and so never changes the file system to report.
		"unseenet-status.txt": file(fmt.Appendf(nil, "%-4096s", "The box has not started from this card yet.\r\n")),
	})
	first, err := fat(b.work, "BOOT", 1, c.boot, boot)
	if err != nil {
		return err
	}
	if err := c.fill(first, slot); err != nil || b.quick || b.plain {
		return err
	}
	// All but the boot partition is packed already or empty, so a higher level gains little.
	return run(tool("xz", "-1", "--threads=1", "--keep", c.path))
}
