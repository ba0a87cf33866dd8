package usb

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/hw/internal/volume"
)

const (
	// cardID is in the MBR of every box's card.
	cardID = 0x756e7365
	// A partition below helperSize, beside a greater one, is there to start a computer.
	helperSize     = 64 << 20
	mostPartitions = 16
)

// disk is one medium in one drive. The kernel gives each a serial, which it never gives again.
type disk struct {
	name   string
	serial int64
}

func (d disk) sys(names ...string) string {
	return filepath.Join(append([]string{"/sys/block", d.name}, names...)...)
}

// number gives nought for a file that has gone.
func number(path string) int64 {
	text, _ := os.ReadFile(path)
	n, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return n
}

func usbDisks() (disks []disk) {
	paths, _ := filepath.Glob("/sys/block/sd*")
	for _, path := range paths {
		d := disk{filepath.Base(path), number(path + "/diskseq")}
		if place, _ := os.Readlink(path); strings.Contains(place, "/usb") && d.serial != 0 {
			disks = append(disks, d)
		}
	}
	return disks
}

func (d disk) present() bool { return number(d.sys("diskseq")) == d.serial }

// part is a partition, or a disk that has none.
type part struct {
	volume.Info
	device string
	size   int64
	efi    bool
}

func (p part) mountable() bool {
	return p.Format == volume.FAT || p.Format == volume.ExFAT || p.Format == volume.Ext4
}

// parts needs the disk open, since only then has the kernel read its table. The greatest comes first.
func (d disk) parts(whole *os.File) ([]part, error) {
	info, err := volume.Sniff(whole)
	if err != nil {
		return nil, unreadable(err)
	}
	table := volume.ReadTable(whole, number(d.sys("queue/logical_block_size")))
	if table.ID == cardID {
		return nil, errors.New("it is the card of a box, and not a stick; take it out, and use another")
	}
	var parts []part
	known := false
	folders, _ := filepath.Glob(d.sys(d.name + "*"))
	for _, folder := range folders[:min(len(folders), mostPartitions)] {
		start := 512 * number(folder+"/start")
		p := part{device: "/dev/" + filepath.Base(folder), size: 512 * number(folder+"/size"), efi: slices.Contains(table.EFI, start)}
		if p.Info, err = sniff(p.device); err == nil && start > 0 {
			parts, known = append(parts, p), known || p.Format != volume.Unknown && !p.efi
		}
	}
	// The boot sector of bare FAT can pass for a table, whose partitions then hold nothing.
	if !known && (info.Format != volume.Unknown || len(parts) == 0) {
		return []part{{Info: info, device: whole.Name(), size: 512 * number(d.sys("size"))}}, nil
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.size, a.size) })
	return parts, nil
}

func sniff(device string) (volume.Info, error) {
	f, err := os.Open(device)
	if err != nil {
		return volume.Info{}, err
	}
	defer f.Close()
	return volume.Sniff(f)
}

// worth is how likely a partition is to be the one that its owner means.
type worth int

const (
	startsComputers worth = iota
	unformatted
	foreignFormat
	usable
	hasBundle
	hasVault
)

// choose takes parts with the greatest first. holds looks into one that can be mounted.
func choose(parts []part, holds func(part) worth) part {
	worths := make([]worth, len(parts))
	for i, p := range parts {
		switch {
		case p.efi && len(parts) > 1 || i > 0 && p.size < helperSize:
		case p.mountable():
			worths[i] = usable
		case p.Format != volume.Unknown:
			worths[i] = foreignFormat
		default:
			worths[i] = unformatted
		}
		if p.mountable() && len(parts) > 1 {
			worths[i] = max(worths[i], holds(p))
		}
	}
	return parts[slices.Index(worths, slices.Max(worths))]
}

const remedy = "use another stick, or format this one as exFAT or FAT32 on a computer. Formatting erases all that is on it, so copy that off first"

func wrongFormat(format volume.Format) error {
	switch format {
	case volume.Unknown:
		return errors.New("it is not formatted, or not in a way that the box knows; " + remedy)
	case volume.LUKS, volume.BitLocker:
		return fmt.Errorf("it is encrypted with %s, which the box cannot open; %s", format, remedy)
	}
	return fmt.Errorf("it is formatted as %s, which the box cannot read; %s", format, remedy)
}

func unreadable(err error) error {
	return fmt.Errorf("it cannot be read (%w); plug it in again, and if that does not help, try it on a computer", cause(err))
}

// cause leaves out the device's name, which means nothing to a household.
func cause(err error) error {
	if inPath, ok := errors.AsType[*os.PathError](err); ok {
		return inPath.Err
	}
	return err
}
