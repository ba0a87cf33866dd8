package main

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

var piBuildDate = regexp.MustCompile(`VC_BUILD_ID_TIME: ([A-Z][a-z]{2} [ 0-9]\d \d{4})`)

// readPiFirmware reads the Pi's own firmware from a folder, or from the boot folder in it, as Raspberry Pi publishes it.
// The part's version is the firmware's date, and its sum is that of its files, one after the other.
func readPiFirmware(dir string) (tree, *part, error) {
	if _, err := os.Stat(filepath.Join(dir, "boot", piFirmware[0])); err == nil {
		dir = filepath.Join(dir, "boot")
	}
	p := &part{name: "pi-firmware", licence: "LicenseRef-Broadcom (binary, for Raspberry Pi boards only)", used: true}
	files := tree{}
	var all []byte
	for _, name := range piFirmware {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || len(data) == 0 {
			// Debian's file cannot stand in: a fixup file fits only the start file that it was built with.
			return nil, nil, fmt.Errorf("%s is missing or empty: give the whole boot folder of one release of raspberrypi/firmware", name)
		}
		if filepath.Ext(name) == ".elf" {
			date, err := piDate(data)
			if err != nil {
				return nil, nil, fmt.Errorf("%s %w", name, err)
			}
			p.version = max(p.version, date)
		}
		files[name], all = file(data), append(all, data...)
	}
	p.sum = digest(all)
	// Debian's folder has none, and its package's copyright file has the same text.
	p.terms, _ = os.ReadFile(filepath.Join(dir, "LICENCE.broadcom"))
	return files, p, nil
}

// piDate returns the day on which a start file was built.
func piDate(start []byte) (string, error) {
	found := piBuildDate.FindSubmatch(start)
	if bytes.HasPrefix(start, []byte(elf.ELFMAG)) && found != nil {
		if day, err := time.Parse("Jan _2 2006", string(found[1])); err == nil {
			return day.Format(time.DateOnly), nil
		}
	}
	return "", errors.New("is not a Pi's firmware, and may be a web page saved in its place: fetch the file itself")
}
