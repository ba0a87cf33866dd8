//go:build slow

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// fromBuildroot runs post-image.sh on folders that are laid out as Buildroot's are, but hold Debian's files.
func fromBuildroot(t *testing.T, debian built, source, builder, packages string) {
	base, kernel := t.TempDir(), filepath.Join(packages, "debian", kernelMeta)
	layOut := exec.Command("sh", "-ec", `
		mkdir -p build images/rpi-firmware target/usr/lib target/usr/share target/etc
		ln -s "$SOURCE" build/unseenet-box
		mkdir "$SOURCE/bin"
		cp "$BUILDER" "$ROOT/usr/bin/unseenet-box" "$SOURCE/bin"
		cp -r "$ROOT/usr/bin" "$ROOT/usr/sbin" target/usr
		cp -r "$ROOT"/usr/lib/aarch64-linux-gnu/* "$ROOT/usr/lib/firmware" target/usr/lib
		cp -r "$KERNEL/usr/lib/modules" target/usr/lib
		cp -r "$DEBIAN/ca-certificates/usr/share/ca-certificates" target/usr/share
		cp target/usr/bin/tor target/usr/bin/sh
		echo root:: >target/etc/shadow
		cp "$KERNEL"/boot/vmlinuz-* images/Image
		cp "$KERNEL"/usr/lib/linux-image-*/broadcom/bcm2711-rpi-4-b.dtb "$DEBIAN/u-boot-rpi/usr/lib/u-boot/rpi_arm64/u-boot.bin" images
		echo 'BR2_PACKAGE_UNSEENET_BOX_KEYS=""' >.config`)
	layOut.Dir, layOut.Env = base, append(os.Environ(), "SOURCE="+source, "BUILDER="+builder, "ROOT="+debian.rootDir, "KERNEL="+kernel, "DEBIAN="+filepath.Dir(kernel))
	must(output(layOut))(t)
	images := filepath.Join(base, "images")
	postImage := func() error {
		cmd := exec.Command("../buildroot/post-image.sh", images, "buildroot-rpi-4", "--plain")
		cmd.Env = append(os.Environ(), "BASE_DIR="+base, "BUILD_DIR="+base+"/build", "BR2_CONFIG="+base+"/.config")
		return run(cmd)
	}
	wantError(t, postImage(), "BR2_PACKAGE_RPI_FIRMWARE_VARIANT_PI_CD")
	for _, name := range []string{"start4cd.elf", "fixup4cd.dat"} {
		write(t, filepath.Join(images, "rpi-firmware", name), debian.boot[name].data)
	}
	must(0, postImage())(t)

	b := unpack(t, images)
	b.wantPrograms(t, "usr/bin/tor", "usr/bin/unseenet-box", "usr/sbin/e2fsck", "usr/sbin/wpa_supplicant")
	b.holdsNoSecret(t)
	must(output(tool("qemu-aarch64-static", "-L", b.rootDir, "-E", "LD_LIBRARY_PATH=/usr/lib", filepath.Join(b.rootDir, "usr/bin/tor"), "--version")))(t)
	for _, name := range []string{"boot.scr", "uboot.env", "u-boot.bin", "start4cd.elf", "unseenet-box.toml", "unseenet-status.txt"} {
		if !bytes.Equal(b.boot[name].data, debian.boot[name].data) {
			t.Errorf("%s is not the same in both images", name)
		}
	}
	if got, want := b.root["etc/unseenet/modules"].data, debian.root["etc/unseenet/modules"].data; !bytes.Equal(got, want) {
		t.Errorf("the modules are\n%s\nwant\n%s", got, want)
	}
	if got := b.slot["release.txt"].data; !bytes.Contains(got, []byte(`"board":"buildroot-rpi-4"`)) {
		t.Errorf("the release is %s", got)
	}
	table := func(b built) []byte { return must(output(tool("head", "-c", "512", b.file("img"))))(t) }
	if !bytes.Equal(table(b), table(debian)) {
		t.Error("the partition tables differ")
	}

	// Kconfig passes over a misspelt option in silence. Debian's kernel is of the same series, and names all that it knows.
	known := must(shelf{{dir: kernel}}.read("boot/config-*"))(t)
	options := regexp.MustCompile(`CONFIG_\w+`).FindAllString(string(must(os.ReadFile("../buildroot/linux.fragment"))(t)), -1)
	for _, module := range rows(moduleTable) {
		options = append(options, "CONFIG_"+strings.Fields(module.rest)[0])
	}
	for _, option := range options {
		if !bytes.Contains(known, []byte(option+"=")) && !bytes.Contains(known, []byte(option+" is not set")) {
			t.Errorf("the kernel has no option %s", option)
		}
	}
}
