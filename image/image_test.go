//go:build slow

package main

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"debug/buildinfo"
	"debug/elf"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"unseenet-box/appliance"
)

// Where the manual says that the partitions begin. Cards in use keep these for ever.
const bootAt, slotAt, spareAt, dataAt = 4 << 20, 132 << 20, 388 << 20, 644 << 20

// A built is a build's folder, and its image as other people's programs unpack it.
type built struct {
	out              string
	boot, slot, root tree
	// rootDir is where root lies.
	rootDir string
}

func (b built) file(ending string) string { return filepath.Join(b.out, "unseenet-box."+ending) }

func unpack(t *testing.T, out string) built {
	t.Helper()
	b := built{out: out, rootDir: t.TempDir()}
	fromFAT := func(offset int) tree {
		dir := t.TempDir()
		must(output(tool("mcopy", "-s", "-i", fmt.Sprint(b.file("img"), "@@", offset), "::*", dir)))(t)
		return load(t, dir)
	}
	b.boot, b.slot = fromFAT(bootAt), fromFAT(slotAt)
	// GNU cpio stops at an archive's end, and only root may make devices.
	archives := bytes.SplitAfter(must(filter(b.slot["initrd"].data, "zstd", "-d"))(t), []byte("TRAILER!!!\x00\x00\x00\x00"))
	for _, archive := range archives[:len(archives)-1] {
		must(filter(archive, "cpio", "-i", "-u", "-D", b.rootDir, "--nonmatching", "dev/*"))(t)
	}
	b.root = load(t, b.rootDir)
	return b
}

func load(t *testing.T, dir string) tree {
	all, files := tree{}, os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil || found.IsDir() {
			return err
		}
		if target, err := fs.ReadLink(files, name); err == nil {
			all[name] = link(target)
		} else {
			all[name] = entry{mode: syscall.S_IFREG | uint32(must(found.Info())(t).Mode().Perm()), data: must(fs.ReadFile(files, name))(t)}
		}
		return nil
	})
	return must(all, err)(t)
}

func sumOf(t *testing.T, name string) string {
	f := must(os.Open(name))(t)
	defer f.Close()
	sum := sha256.New()
	must(io.Copy(sum, f))(t)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// copySource copies what a build reads to a new place.
func copySource(t *testing.T, from string) string {
	to := t.TempDir()
	must(output(exec.Command("sh", "-c", `cd "$0" && cp -r go.mod go.sum appliance cmd hw image internal node updates $(ls -d gateway) "$1"`, from, to)))(t)
	return to
}

func TestImage(t *testing.T) {
	builder, packages := filepath.Join(t.TempDir(), "image"), must(filepath.Abs("../.cache/image"))(t)
	must(output(exec.Command("go", "build", "-buildvcs=false", "-o", builder, ".")))(t)
	t.Setenv("SOURCE_DATE_EPOCH", "1790000000")
	source := copySource(t, "..")
	first := exec.Command(builder, "--cache", packages)
	first.Dir = source
	t.Logf("%s", must(output(first))(t))
	b := unpack(t, filepath.Join(source, "dist"))
	binary := filepath.Join(b.rootDir, "usr/bin/unseenet-box")

	t.Run("is under 100 MB", func(t *testing.T) {
		size := must(os.Stat(b.file("img.xz")))(t).Size()
		if t.Logf("%.1f MB", float64(size)/1e6); size >= 100e6 {
			t.Error("it is too big")
		}
		// It stays in memory, beside a vault's 256 MiB, on a board with 512.
		if b.root.size() > 88<<20 {
			t.Errorf("the initramfs unpacks to %d octets", b.root.size())
		}
	})
	t.Run("is the same for another user, place, time, umask and cache", func(t *testing.T) {
		again := exec.Command("sh", "-c", `umask 077 && exec "$0" --plain --packages "$1"`, builder, b.file("packages.txt"))
		again.Dir, again.Env = copySource(t, source), append(os.Environ(), "TZ=Pacific/Auckland", "LANG=C.UTF-8", "GOARM64=v9.0", "ZSTD_CLEVEL=1")
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: 4321, HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: 4321, HostID: os.Getgid(), Size: 1}},
		}
		must(output(again))(t)
		other := built{out: filepath.Join(again.Dir, "dist")}
		for _, ending := range []string{"packages.txt", "slot", "img"} {
			if sumOf(t, b.file(ending)) != sumOf(t, other.file(ending)) {
				t.Errorf("the two builds' unseenet-box.%s differ", ending)
			}
		}
	})
	t.Run("runs nothing but its own programs", func(t *testing.T) {
		b.wantPrograms(t, "usr/bin/obfs4proxy", "usr/bin/tor", "usr/bin/unseenet-box", "usr/sbin/e2fsck", "usr/sbin/wpa_supplicant")
	})
	t.Run("holds no secret", b.holdsNoSecret)
	t.Run("has every library", b.hasLibraries)
	t.Run("has every module, in order", b.hasModules)
	t.Run("has sound file systems", b.hasSoundFileSystems)
	t.Run("has what the boards look for", b.hasBootFiles)
	t.Run("lists all that it holds", func(t *testing.T) { b.listsAll(t, packages) })
	t.Run("takes a newer Pi firmware, and Wi-Fi firmware, from folders", func(t *testing.T) {
		dir, out := piFolder(t, t.TempDir()), t.TempDir()
		must(0, image(t, "--quick", "--binary", binary, "--out", out, "--pi-firmware", dir, "--wifi-firmware", wifiFolder(t, t.TempDir())))(t)
		newer := unpack(t, out)
		if got := newer.root[firmwareFolder+"brcm/brcmfmac43430-sdio.raspberrypi,model-zero-2-w.txt"].data; string(got) != "brcmfmac43436s-sdio.txt" {
			t.Errorf("the Zero 2 W's radio gets %.40q", got)
		}
		for name, e := range newer.boot {
			if ending := path.Ext(name); (ending == ".elf" || ending == ".dat" || name == "bootcode.bin") && !bytes.HasSuffix(e.data, []byte("newer "+name)) {
				t.Errorf("%s is not the folder's", name)
			}
		}
		if !regexp.MustCompile(`(?m)^pi-firmware +2031-02-03 `).Match(newer.boot["packages.txt"].data) {
			t.Error("the list does not name the folder's firmware")
		}
	})
	t.Run("from Buildroot", func(t *testing.T) { fromBuildroot(t, b, source, builder, packages) })
}

func (b built) wantPrograms(t *testing.T, want ...string) {
	var got []string
	for _, name := range b.root.names() {
		e := b.root[name]
		if e.is(syscall.S_IFREG) && e.mode&0o111 != 0 && !strings.Contains(name, ".so") {
			got = append(got, name)
		}
		if e.is(syscall.S_IFREG) && e.mode&0o022 != 0 {
			t.Errorf("others may write %s", name)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the programs are %v, want %v", got, want)
	}
}

func (b built) holdsNoSecret(t *testing.T) {
	telltale := regexp.MustCompile(`(?i)passwd|shadow|seed|machine-id|secret|\.key$|\.pem$|ssh|release-keys`)
	for _, files := range []tree{b.boot, b.slot, b.root} {
		for name, e := range files {
			if telltale.MatchString(name) {
				t.Errorf("the image holds %s", name)
			}
			// Programs have the first line alone, to know a key by.
			for _, after := range bytes.Split(e.data, []byte("-----BEGIN "))[1:] {
				if block, _ := pem.Decode(append([]byte("-----BEGIN "), after...)); block != nil && strings.Contains(block.Type, "PRIVATE") && len(block.Bytes) > 0 {
					t.Errorf("%s holds a private key", name)
				}
			}
		}
	}
	if set := regexp.MustCompile(`(?m)^[^#\[\r\n].*`).Find(b.boot["unseenet-box.toml"].data); set != nil {
		t.Errorf("the sample settings set %s", set)
	}
	// Each entry is /inode/mode/user/group/name/.
	for _, line := range strings.Fields(string(must(output(tool("debugfs", "-R", "ls -p", fmt.Sprint(b.file("img"), "?offset=", dataAt))))(t))) {
		if name := strings.Split(line, "/")[5]; name != "." && name != ".." && name != "lost+found" {
			t.Errorf("the data partition holds %s", name)
		}
	}
	card := must(os.Open(b.file("img")))(t)
	defer card.Close()
	for _, blank := range [][2]int64{{sector, bootAt - sector}, {spareAt, 1 << 20}} {
		if data := must(io.ReadAll(io.NewSectionReader(card, blank[0], blank[1])))(t); len(bytes.Trim(data, "\x00")) > 0 {
			t.Errorf("the card is not blank after octet %d", blank[0])
		}
	}
}

// hasLibraries has the image's own dynamic linker bind every symbol of each program.
func (b built) hasLibraries(t *testing.T) {
	for name, flag := range map[string]string{"usr/bin/tor": "--version", "usr/sbin/wpa_supplicant": "-v", "usr/sbin/e2fsck": "-V", "usr/bin/obfs4proxy": "-version", "init": "--version"} {
		if err := run(tool("qemu-aarch64-static", "-L", b.rootDir, "-E", "LD_BIND_NOW=1", filepath.Join(b.rootDir, name), flag)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, e := range b.root {
		if header, err := elf.NewFile(bytes.NewReader(e.data)); err == nil {
			for _, library := range must(header.ImportedLibraries())(t) {
				if _, err := os.Stat(filepath.Join(b.rootDir, "lib/aarch64-linux-gnu", library)); err != nil {
					t.Errorf("%s needs %s", name, library)
				}
			}
		}
	}
	bundle := b.root["etc/ssl/certs/ca-certificates.crt"].data
	pool := x509.NewCertPool()
	if pool.AppendCertsFromPEM(bundle); bytes.Count(bundle, []byte("\n-----BEGIN")) < 100 || pool.Equal(x509.NewCertPool()) {
		t.Error("the certificate authorities are missing")
	}
}

// hasModules goes by symbols, where the build goes by the modules' headers.
func (b built) hasModules(t *testing.T) {
	order := strings.Fields(string(b.root["etc/unseenet/modules"].data))
	if len(order) == 0 || path.Base(order[0]) != "bcm2835_wdt.ko" {
		t.Fatalf("the order is %v", order)
	}
	exporter, headers := map[string]int{}, make([][]elf.Symbol, len(order))
	for place, name := range order {
		headers[place] = must(must(elf.NewFile(bytes.NewReader(b.root["usr"+name].data)))(t).Symbols())(t)
		for _, symbol := range headers[place] {
			if exported, ok := strings.CutPrefix(symbol.Name, "__ksymtab_"); ok {
				exporter[exported] = place
			}
		}
	}
	kernel := must(filter(b.slot["Image.gz"].data, "gzip", "-d"))(t)
	// The kernel's table of names shares their endings, so each is looked for by its end.
	ends := map[string]bool{}
	for word := range bytes.SplitSeq(kernel, []byte{0}) {
		for len(word) > 0 && len(word) < 64 && !bytes.ContainsFunc(word, func(r rune) bool { return r < '0' || r > 'z' }) {
			ends[string(word)], word = true, word[1:]
		}
	}
	for place, symbols := range headers {
		for _, symbol := range symbols {
			if symbol.Section != elf.SHN_UNDEF || elf.ST_BIND(symbol.Info) != elf.STB_GLOBAL {
				continue
			}
			if from, ok := exporter[symbol.Name]; ok && from > place || !ok && !ends[symbol.Name] {
				t.Errorf("%s needs %s, which nothing before it has", order[place], symbol.Name)
			}
		}
	}
	at := func(name string) int { return slices.Index(order, "/lib/modules/"+name+".ko") }
	for _, pair := range [][2]string{{"brcmfmac_wcc", "sdhci_iproc"}, {"brcmfmac_cyw", "sdhci_iproc"}, {"phy_generic", "dwc2"}, {"crc32c_generic", "ext4"}, {"broadcom", "genet"}, {"microchip", "lan78xx"}, {"smsc", "smsc95xx"}} {
		if at(pair[0]) < 0 || at(pair[0]) > at(pair[1]) {
			t.Errorf("%s is not loaded before %s", pair[0], pair[1])
		}
	}
}

func (b built) hasSoundFileSystems(t *testing.T) {
	must(output(tool("e2fsck", "-fn", fmt.Sprint(b.file("img"), "?offset=", dataAt))))(t)
	// An update writes the slot over whatever the partition held.
	slot, written := must(os.ReadFile(b.file("slot")))(t), filepath.Join(t.TempDir(), "partition")
	write(t, written, append(slot, bytes.Repeat([]byte{0xa5}, 1<<20)...))
	must(0, os.Truncate(written, spareAt-slotAt))(t)
	must(output(tool("fsck.fat", "-n", written)))(t)
	for name, e := range b.slot {
		if !bytes.Equal(must(output(tool("mtype", "-i", written, "::"+name)))(t), e.data) {
			t.Errorf("the update's %s is not the image's", name)
		}
	}
	want := fmt.Sprintf(`{"board":"rpi-arm64","version":%q}`, appliance.Version)
	if string(b.slot["release.txt"].data) != want || string(b.root[releaseFile].data) != want {
		t.Errorf("the slot says %s and the system %s, want %s", b.slot["release.txt"].data, b.root[releaseFile].data, want)
	}
}

func (b built) hasBootFiles(t *testing.T) {
	for _, names := range deviceTrees {
		asked := "broadcom/" + names[0]
		if !bytes.Contains(b.boot["u-boot.bin"].data, []byte(asked+"\x00")) || b.slot[asked].data == nil {
			t.Errorf("U-Boot does not ask for %s, or the slot lacks it", asked)
		}
		// The Pi's firmware puts the name together from the chip's and the board's.
		board := strings.TrimSuffix(strings.SplitN(names[0], "-rpi-", 2)[1], ".dtb")
		if b.boot[names[0]].data == nil || !bytes.Contains(b.boot["start_cd.elf"].data, []byte(board+"\x00")) {
			t.Errorf("the Pi's firmware does not know the board %s, or the boot partition lacks its tree", board)
		}
	}
	if card := must(filter(b.boot[pi4Tree].data, "fdtget", "-", "/aliases", "mmc0"))(t); !bytes.HasPrefix(card, []byte("/emmc2bus/")) {
		t.Errorf("a Pi 4's U-Boot would look for its settings on %s", card)
	}
	if size := len(b.boot["unseenet-status.txt"].data); size != 4096 {
		t.Errorf("the status file has %d octets", size)
	}
	// Only a change of Debian's firmware can fail this, and then the manual must follow.
	if date := must(piDate(b.boot["start4cd.elf"].data))(t); !bytes.Contains(must(os.ReadFile("../docs/firmware/image.md"))(t), []byte(date)) {
		t.Errorf("docs/firmware/image.md does not name the Pi firmware of %s", date)
	}
}

func (b built) listsAll(t *testing.T, packages string) {
	list, licences := string(must(os.ReadFile(b.file("packages.txt")))(t)), string(b.boot["licences.txt"].data)
	listed := map[string][]string{}
	for _, r := range rows(list) {
		if listed[r.name] = strings.Fields(r.rest); len(listed[r.name]) < 3 || strings.Contains(r.rest, "see ") {
			t.Errorf("%s lacks its version, sum or licence: %s", r.name, r.rest)
		}
		if r.name != "pi-firmware" && !strings.Contains(licences, "======== "+r.name+" ") && !strings.HasPrefix(r.name, "gcc-") {
			t.Errorf("the licence of %s is not on the card", r.name)
		}
	}
	for _, text := range []string{"GNU GENERAL PUBLIC LICENSE", "GNU LESSER GENERAL PUBLIC LICENSE", "Apache License", "Mozilla Public License", "Broadcom", "CYPRESS"} {
		if !strings.Contains(licences, text) {
			t.Errorf("licences.txt lacks %q", text)
		}
	}
	for _, module := range must(buildinfo.Read(bytes.NewReader(b.root["usr/bin/unseenet-box"].data)))(t).Deps {
		if got := listed[module.Path]; got == nil || got[0] != module.Version {
			t.Errorf("%s %s is listed as %v", module.Path, module.Version, got)
		}
	}
	// Every program, library and firmware file is some listed package's, octet for octet.
	pinned := must(parseList(list))(t)
	for name, e := range b.root {
		if !e.is(syscall.S_IFREG) || !strings.HasPrefix(name, "usr/") || name == "usr/bin/unseenet-box" || path.Ext(name) == ".ko" {
			continue
		}
		if !slices.ContainsFunc(pinned, func(p *part) bool {
			data, err := os.ReadFile(filepath.Join(packages, "packages", p.sum, name))
			if errors.Is(err, fs.ErrNotExist) {
				data, _ = os.ReadFile(filepath.Join(packages, "packages", p.sum, name+"-debian"))
			}
			return bytes.Equal(data, e.data)
		}) {
			t.Errorf("%s is from no package in the list", name)
		}
	}
}
