package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := replace(path, data); err != nil {
		t.Fatal(err)
	}
}

// image runs the command in this process, at the top of the source.
func image(t *testing.T, args ...string) error {
	t.Helper()
	if _, err := os.Stat("go.mod"); err != nil {
		t.Chdir("..")
	}
	t.Setenv("SOURCE_DATE_EPOCH", "1790000000")
	cmd := command()
	cmd.SetArgs(args)
	cmd.SetOut(io.Discard)
	return cmd.Execute()
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
}

// piFolder writes a Pi firmware whose every file says that it is from the folder.
func piFolder(t *testing.T, dir string) string {
	for _, name := range piFirmware {
		write(t, filepath.Join(dir, name), []byte("\x7fELF VC_BUILD_ID_TIME: 09:15:00 VC_BUILD_ID_TIME: Feb  3 2031 newer "+name))
	}
	return dir
}

func TestPiFirmwareIsFoundAsItIsPublished(t *testing.T) {
	top := t.TempDir()
	boot := piFolder(t, filepath.Join(top, "boot"))
	for _, dir := range []string{top, boot, boot + "/"} {
		files, p, err := readPiFirmware(dir)
		if err != nil || len(files) != len(piFirmware) || p.version != "2031-02-03" {
			t.Errorf("%s: %d files of %+v: %v", dir, len(files), p, err)
		}
	}
}

// wifiFolder writes the 43436's firmware, with each file's name in it.
func wifiFolder(t *testing.T, dir string) string {
	for _, f := range zeroRadio {
		write(t, filepath.Join(dir, f.published), []byte(f.published))
	}
	return dir
}

func TestTheZerosWiFiFirmwareGetsTheNamesThatTheDriverAsksFor(t *testing.T) {
	top := t.TempDir()
	for _, dir := range []string{top, wifiFolder(t, filepath.Join(top, "debian/config/brcm80211/brcm"))} {
		files, _, err := readWiFiFirmware(dir)
		for asked, published := range map[string]string{
			"brcmfmac43430b0-sdio.raspberrypi,model-zero-2-w.bin":      "brcmfmac43436-sdio.bin",
			"brcmfmac43430b0-sdio.raspberrypi,model-zero-2-w.clm_blob": "brcmfmac43436-sdio.clm_blob",
			"brcmfmac43430-sdio.raspberrypi,model-zero-2-w.txt":        "brcmfmac43436s-sdio.txt",
		} {
			if got := files["usr/lib/firmware/brcm/"+asked].data; err != nil || string(got) != published {
				t.Errorf("%s: %s is %q: %v", dir, asked, got, err)
			}
		}
	}
}

func TestBadInputIsRefusedAndTheLastImageStays(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	note := filepath.Join(dir, "note")
	write(t, note, []byte("neither keys nor packages\n"))
	write(t, filepath.Join(out, imageName), []byte("earlier"))
	partial, saved := piFolder(t, t.TempDir()), piFolder(t, t.TempDir())
	write(t, filepath.Join(partial, "fixup4cd.dat"), nil)
	write(t, filepath.Join(saved, "start4.elf"), []byte("<!DOCTYPE html>"))
	page := wifiFolder(t, t.TempDir())
	write(t, filepath.Join(page, "brcmfmac43436-sdio.txt"), []byte("\n<!DOCTYPE html>"))
	for _, c := range [][3]string{
		{"--wifi-firmware", dir, "brcmfmac43436-sdio.bin is missing"},
		{"--wifi-firmware", page, "brcmfmac43436-sdio.txt is a web page"},
		{"--version", "v1.2.3", "like 1.2.3"},
		{"--version", "1.2", "like 1.2.3"},
		{"--board", "Pi 4", "small letters"},
		{"--keys", note, "--keys " + note},
		{"--keys", filepath.Join(dir, "absent"), "no such file"},
		{"--overlay", filepath.Join(dir, "absent"), "no such file"},
		{"--packages", note, "lists no packages"},
		{"--binary", note, "GOARCH=arm64"},
		{"--pi-firmware", partial, "fixup4cd.dat is missing or empty"},
		{"--pi-firmware", saved, "start4.elf is not a Pi's firmware"},
	} {
		wantError(t, image(t, "--out", out, "--cache", filepath.Join(dir, "cache"), c[0], c[1]), c[2])
	}
	if left := must(os.ReadDir(out))(t); len(left) != 1 || string(must(os.ReadFile(filepath.Join(out, imageName)))(t)) != "earlier" {
		t.Errorf("the folder now holds %v", left)
	}
	if _, err := os.Stat(filepath.Join(dir, "cache")); err == nil {
		t.Error("packages were fetched before the input was checked")
	}
}

func TestTheMirrorsAreTheHosts(t *testing.T) {
	const others = "$(LABEL) https://vendor.example/\nDebian Backports http://backports.example/\nDebian http://main.example/debian/\n"
	sources := must(sourcesFor(others + "Debian-Security http://security.example/\n"))(t)
	if !strings.Contains(sources, " http://main.example/debian/ trixie main") || !strings.Contains(sources, " http://security.example/ trixie-security main") || strings.Count(sources, "\n") != 2 {
		t.Errorf("the sources are:\n%s", sources)
	}
	_, err := sourcesFor(others)
	wantError(t, err, "Debian-Security", "apt-get update")
}

func TestALinkCannotBringInAFileOfTheHosts(t *testing.T) {
	dir, private := t.TempDir(), filepath.Join(t.TempDir(), "private")
	write(t, private, []byte("the host's"))
	if err := os.Symlink(private, filepath.Join(dir, "libc.so.6")); err != nil {
		t.Fatal(err)
	}
	_, err := shelf{{name: "libc6", dir: dir}}.read("libc.so.6")
	wantError(t, err, "libc6", "escapes")
}

func FuzzParseList(f *testing.F) {
	f.Add(string(shelf{{name: "tor", version: "0.4.9", sum: digest(nil), licence: "MIT"}}.list("1.0.0", "pi")))
	f.Fuzz(func(t *testing.T, text string) {
		pinned, err := parseList(text)
		if err != nil {
			return
		}
		for _, p := range pinned {
			if p.licence = "MIT"; !filepath.IsLocal(p.sum) {
				t.Fatalf("the sum %q leads out of the cache", p.sum)
			}
		}
		again := must(parseList(strings.ReplaceAll(string(pinned.list("1.0.0", "pi")), "\n", "\r\n")))(t)
		if len(again) != len(pinned) {
			t.Fatalf("%d packages came back as %d", len(pinned), len(again))
		}
	})
}

func TestTheDefconfigsDifferOnlyByBoard(t *testing.T) {
	ofBoard := regexp.MustCompile(`(?m)^BR2_(cortex_|ROOTFS_POST_SCRIPT_ARGS|LINUX_KERNEL_DEFCONFIG|LINUX_KERNEL_INTREE_DTS_NAME|PACKAGE_RPI_FIRMWARE_).*\n`)
	ownFile := regexp.MustCompile(`\$\(BR2_EXTERNAL_UNSEENET_PATH\)([^"]*)`)
	var shared []byte
	for _, board := range []string{"zero2w", "3", "4", "5"} {
		text := must(os.ReadFile("../buildroot/configs/unseenet_rpi" + board + "_defconfig"))(t)
		rest := ofBoard.ReplaceAll(text, nil)
		if shared != nil && !bytes.Equal(rest, shared) {
			t.Errorf("the defconfig for the %s has drifted from the others", board)
		}
		shared = rest
		if !bytes.Contains(text, []byte(`_ARGS="buildroot-rpi-`+board+`"`)) {
			t.Errorf("the %s would take another board's updates", board)
		}
		for _, named := range ownFile.FindAllSubmatch(text, -1) {
			must(os.Stat("../buildroot" + string(named[1])))(t)
		}
	}
}

// The macros stand in for Buildroot's.
func TestBuildrootsKernelGetsTheImagesDrivers(t *testing.T) {
	cmd := exec.Command("make", "--no-print-directory", "--file=-", "BR2_EXTERNAL_UNSEENET_PATH=../buildroot")
	cmd.Stdin = strings.NewReader("KCONFIG_ENABLE_OPT = @echo $(1)\ninclude ../buildroot/external.mk\nall:\n\t$(UNSEENET_BOX_LINUX_CONFIG_FIXUPS)\n")
	enabled := strings.Fields(string(must(output(cmd))(t)))
	for _, module := range rows(moduleTable) {
		if option := "CONFIG_" + strings.Fields(module.rest)[0]; !slices.Contains(enabled, option) {
			t.Errorf("%s is not among %v", option, enabled)
		}
	}
}
