package main

import (
	"errors"
	"fmt"
	"os"

	"unseenet-box/updates/publish"
)

// inputs is what is in the files and folders that the user named.
type inputs struct {
	// own is the part of the initramfs that is particular to this release.
	own          tree
	givenProgram []byte
	pinned       shelf
	piFiles      tree
	piPart       *part
	wifiFiles    tree
	wifiPart     *part
}

// read reads and checks them all, before any long step.
func (o options) read() (inputs, error) {
	in := inputs{own: tree{}}
	err := errors.Join(
		named("--keys", o.keys, func(keys []byte) error {
			in.own["etc/unseenet/release-keys"] = file(keys)
			// This also keeps a private key, named by mistake, out of the image.
			return publish.CheckLists(keys)
		}),
		named("--packages", o.packages, func(list []byte) (err error) {
			in.pinned, err = parseList(string(list))
			return err
		}),
		named("--binary", o.binary, func(data []byte) error {
			in.givenProgram = data
			_, err := arm64(data)
			return err
		}))
	if err != nil {
		return in, err
	}
	if o.piFirmware != "" {
		if in.piFiles, in.piPart, err = readPiFirmware(o.piFirmware); err != nil {
			return in, fmt.Errorf("--pi-firmware %s: %w", o.piFirmware, err)
		}
	}
	if o.wifiFirmware != "" {
		if in.wifiFiles, in.wifiPart, err = readWiFiFirmware(o.wifiFirmware); err != nil {
			return in, fmt.Errorf("--wifi-firmware %s: %w", o.wifiFirmware, err)
		}
	}
	if o.overlay != "" {
		if err := in.own.overlay(o.overlay); err != nil {
			return in, fmt.Errorf("--overlay %s: %w", o.overlay, err)
		}
	}
	return in, nil
}

// named hands take the file that a flag names, if it names one.
func named(flag, path string, take func([]byte) error) error {
	if path == "" {
		return nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = take(data)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", flag, path, err)
	}
	return nil
}
