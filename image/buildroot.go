package main

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
)

// buildrootScript runs before Raspberry Pi's kernel, which has other names for the serial ports.
const buildrootScript = "setenv bootargs 8250.nr_uarts=1 console=ttyS0,115200 console=ttyAMA10,115200 ${bootargs}\n"

// fromBuildroot gathers the system from what Buildroot built. Of its target folder only the recipe's files are taken.
func (b build) fromBuildroot() (*system, error) {
	target := &part{name: "buildroot", version: "-", sum: "-", licence: "see Buildroot's `make legal-info`", dir: filepath.Join(b.buildroot, "target")}
	images := shelf{{name: "Buildroot's images", dir: filepath.Join(b.buildroot, "images")}}
	script, err := b.script([]byte(buildrootScript))
	if err != nil {
		return nil, err
	}
	s := &system{shelf: shelf{target}, root: tree{}, boot: tree{"config.txt": file([]byte(piConfig))}, slot: tree{"slot.scr": file(script)}}
	s.kernel, err = images.read("Image")
	err = errors.Join(err,
		s.fill(append(programs, "usr/lib/libgcc_s.so.1"), rows(moduleTable)),
		s.shelf.copy(s.root, firmwareFolder+"brcm/brcmfmac434[35]*"),
		s.shelf.copy(s.root, firmwareFolder+"regulatory.db*"),
		// Raspberry Pi's trees are not whole until the firmware has filled them in. So the slot has none, and the kernel
		// gets the firmware's.
		images.copy(s.boot, "*.dtb"),
		images.copy(s.boot, "u-boot.bin"),
		s.addBuiltPiFirmware(images))
	if err != nil {
		return nil, fmt.Errorf("%s is not what a defconfig from buildroot/configs builds:\n%w", b.buildroot, err)
	}
	return s, nil
}

// addBuiltPiFirmware adds as much of the Pi's firmware as the defconfig asked for. A Pi 5 has its own on the board.
func (s *system) addBuiltPiFirmware(images shelf) error {
	// The firmware fits the tree to the Pi 5's second chip with this overlay.
	for _, name := range append(piFirmware, "overlays/bcm2712d0.dtbo") {
		if built := path.Join("rpi-firmware", name); images.has(built) {
			if err := images.take(s.boot, name, built); err != nil {
				return err
			}
		}
	}
	if !images.has("rpi-firmware/start*cd.elf") && !images.has("bcm2712*.dtb") {
		return errors.New("the Pi's cut-down firmware is missing: select BR2_PACKAGE_RPI_FIRMWARE_VARIANT_PI_CD or _PI4_CD")
	}
	return nil
}
