package main

import (
	_ "embed"
	"strings"
)

var (
	//go:embed recipe/packages.txt
	packageTable string
	//go:embed recipe/modules.txt
	moduleTable string
	//go:embed recipe/layout.sfdisk
	layout string
	//go:embed recipe/config.txt
	piConfig string
	//go:embed recipe/uboot.env.txt
	bootEnvironment string
)

// Files that other parts of the project own, from the top of the source.
const (
	bootScript     = "image/boot.cmd"
	sampleSettings = "appliance/internal/boot/unseenet-box.toml"
)

// programs are all that the box can run besides itself.
var programs = []string{"usr/bin/tor", "usr/sbin/wpa_supplicant", "usr/sbin/e2fsck"}

// debianExtras are a program that Buildroot lacks, and libraries that are opened by name and so are in no ELF header.
var debianExtras = []string{"usr/bin/obfs4proxy", "usr/lib/aarch64-linux-gnu/libgcc_s.so.1", "usr/lib/aarch64-linux-gnu/ossl-modules/legacy.so"}

const firmwareFolder = "usr/lib/firmware/"

// debianFirmware is what the drivers load into the boards' Wi-Fi chips and into USB Ethernet adapters.
var debianFirmware = []string{
	"brcm/brcmfmac43430-sdio.bin", "brcm/brcmfmac43430-sdio.clm_blob", "brcm/brcmfmac43430-sdio.txt",
	"brcm/brcmfmac43430-sdio.raspberrypi,3-model-b.txt", "brcm/brcmfmac43430-sdio.raspberrypi,model-zero-2-w.txt",
	"brcm/brcmfmac43455-sdio.bin", "brcm/brcmfmac43455-sdio.clm_blob", "brcm/brcmfmac43455-sdio.txt",
	"brcm/brcmfmac43455-sdio.raspberrypi,3-model-[ab]-plus.txt", "brcm/brcmfmac43455-sdio.raspberrypi,4-model-b.txt",
	"rtl_nic/rtl815[36]*.fw",
}

// piFirmware is what a Pi runs before U-Boot: the small cut that gpu_mem=16 picks, and the full one for any other setting.
var piFirmware = []string{
	"bootcode.bin", "start_cd.elf", "fixup_cd.dat", "start.elf", "fixup.dat",
	"start4cd.elf", "fixup4cd.dat", "start4.elf", "fixup4.dat",
}

// deviceTrees has each board's tree under its mainline name, which U-Boot asks the slot for, and then under the other
// names that versions of the Pi's firmware look for.
var deviceTrees = [][]string{
	{"bcm2837-rpi-zero-2-w.dtb", "bcm2837-rpi-zero-2.dtb", "bcm2710-rpi-zero-2-w.dtb", "bcm2710-rpi-zero-2.dtb"},
	{"bcm2837-rpi-3-b.dtb", "bcm2710-rpi-3-b.dtb"},
	{"bcm2837-rpi-3-b-plus.dtb", "bcm2710-rpi-3-b-plus.dtb"},
	{"bcm2837-rpi-3-a-plus.dtb"},
	{pi4Tree},
}

const pi4Tree = "bcm2711-rpi-4-b.dtb"

// A row is a line of a table: its first word, and the rest.
type row struct{ name, rest string }

func rows(table string) []row {
	var all []row
	for line := range strings.Lines(table) {
		if name, rest, _ := strings.Cut(strings.TrimSpace(line), " "); name != "" && name[0] != '#' {
			all = append(all, row{name, strings.TrimSpace(rest)})
		}
	}
	return all
}
