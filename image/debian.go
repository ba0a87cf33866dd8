package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// fromDebian gathers the system from Debian's packages.
func (b build) fromDebian() (*system, error) {
	packages, err := apt{b.cache}.packages(!b.quick, b.pinned)
	if err != nil {
		return nil, err
	}
	s := &system{shelf: packages, root: tree{}, boot: tree{}, slot: tree{}}
	s.kernel, err = packages.read("boot/vmlinuz-*")
	err = errors.Join(err, s.fill(slices.Concat(programs, debianExtras), rows(moduleTable)), s.addDebianFirmware(), b.addDebianBoot(s))
	if err != nil {
		return nil, err
	}
	if err := packages.readDebianLicences(); err != nil {
		return nil, err
	}
	if b.wifiPart != nil {
		maps.Copy(s.root, b.wifiFiles)
		s.shelf = append(s.shelf, b.wifiPart)
	}
	return s, b.addPiFirmware(s)
}

func (s *system) addDebianFirmware() error {
	var errs []error
	for _, pattern := range debianFirmware {
		errs = append(errs, s.shelf.copy(s.root, firmwareFolder+pattern))
	}
	// The radio's rules by country. Debian would link these names when it installs the package.
	for _, name := range []string{"regulatory.db", "regulatory.db.p7s"} {
		errs = append(errs, s.shelf.take(s.root, firmwareFolder+name, firmwareFolder+name+"-debian"))
	}
	return errors.Join(errs...)
}

// addDebianBoot adds U-Boot and the device trees. The Pi's firmware hands the boot partition's tree to U-Boot. The kernel
// gets the slot's, which is of its own version, and into which U-Boot writes the memory's size and the MAC address.
func (b build) addDebianBoot(s *system) error {
	s.boot["config.txt"] = file([]byte(piConfig + "\n# The device trees here are those of the mainline kernel.\nupstream_kernel=1\n"))
	for _, names := range deviceTrees {
		data, err := s.shelf.read("usr/lib/linux-image-*/broadcom/" + names[0])
		if err != nil {
			return err
		}
		s.slot["broadcom/"+names[0]] = file(data)
		if names[0] == pi4Tree {
			if data, err = b.cardFirst(data); err != nil {
				return err
			}
		}
		for _, name := range names {
			s.boot[name] = file(data)
		}
	}
	return s.shelf.take(s.boot, "u-boot.bin", "usr/lib/u-boot/rpi_arm64/u-boot.bin")
}

// cardFirst makes the Pi 4's card U-Boot's mmc 0, the only place where that looks for uboot.env. In the mainline tree the
// Wi-Fi chip's host comes first.
func (b build) cardFirst(deviceTree []byte) ([]byte, error) {
	const host = "/emmc2bus/mmc@7e340000"
	path := filepath.Join(b.work, pi4Tree)
	defer os.Remove(path)
	if err := os.WriteFile(path, deviceTree, 0o644); err != nil {
		return nil, err
	}
	if err := errors.Join(run(tool("fdtget", path, host, "compatible")), run(tool("fdtput", "--type=s", path, "/aliases", "mmc0", host))); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// addPiFirmware adds the Pi's own firmware: the user's, or else Debian's.
func (b build) addPiFirmware(s *system) (err error) {
	files, p := b.piFiles, b.piPart
	if p == nil {
		const dir = "usr/lib/raspi-firmware"
		holder, _ := s.shelf.find(dir)
		if holder == nil {
			return fmt.Errorf("no package holds %s: name a folder with --pi-firmware", dir)
		}
		if files, p, err = readPiFirmware(filepath.Join(holder.dir, dir)); err != nil {
			return fmt.Errorf("%s: %w", holder.name, err)
		}
	}
	maps.Copy(s.boot, files)
	s.shelf = append(s.shelf, p)
	return nil
}
