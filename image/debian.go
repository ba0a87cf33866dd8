package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	suite      = "trixie"
	keyring    = "/usr/share/keyrings/debian-archive-keyring.gpg"
	kernelMeta = "linux-image-arm64"
)

// debian fetches arm64 packages with an apt folder of its own. Nothing is installed, and no package's script runs.
type debian struct{ cache }

// packages returns the recipe's packages, unpacked. Unless fresh, the versions are those of the last build.
func (d debian) packages(fresh bool) (shelf, error) {
	lock, err := d.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	chosen := d.path("chosen", digest([]byte(packageTable)))
	records, err := os.ReadFile(chosen)
	if fresh || err != nil {
		if records, err = d.choose(); err != nil {
			return nil, err
		}
		if err := replace(chosen, records); err != nil {
			return nil, err
		}
	}
	all, err := stanzas(records)
	if err != nil {
		return nil, err
	}
	var packages shelf
	for _, wanted := range rows(packageTable) {
		name := wanted.name
		if name == kernelMeta {
			name = kernelOf(all)
		}
		record, ok := all[name]
		if !ok {
			return nil, fmt.Errorf("the mirror has no package %s for %s: correct image/recipe/packages.txt", name, suite)
		}
		p := &part{name: name, version: record.Get("Version"), sum: record.Get("SHA256"), licence: wanted.rest}
		p.dir = d.path("packages", p.sum)
		if err := errors.Join(d.unpack(p), d.link(wanted.name, p)); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// choose asks the mirror for the newest version of each package, and returns apt's records of them.
func (d debian) choose() ([]byte, error) {
	if err := d.configure(); err != nil {
		return nil, err
	}
	if err := run(d.apt("apt-get", "update", "--error-on=any")); err != nil {
		return nil, err
	}
	show := []string{"show", "--no-all-versions"}
	for _, wanted := range rows(packageTable) {
		show = append(show, wanted.name)
	}
	records, err := output(d.apt("apt-cache", show...))
	if err != nil {
		return nil, err
	}
	all, err := stanzas(records)
	if err != nil {
		return nil, err
	}
	return output(d.apt("apt-cache", append(show, kernelOf(all))...))
}

// configure writes apt's settings, with the mirrors that the host uses.
func (d debian) configure() error {
	known, err := output(exec.Command("apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)"))
	if err != nil {
		return err
	}
	sources, err := sourcesFor(string(known))
	if err != nil {
		return err
	}
	// The host's own apt.conf.d is still read, for its proxy.
	settings := strings.ReplaceAll(`APT::Architecture "arm64"; APT::Architectures { "arm64"; };
Dir::State "@"; Dir::State::status "@/status"; Dir::Cache "@/cache";
Dir::Etc::sourcelist "@/sources.list"; Dir::Etc::sourceparts "@/none";
Dir::Etc::preferences "@/none/none"; Dir::Etc::preferencesparts "@/none";
Acquire::Languages "none"; Acquire::Retries "3";
`, "@", d.path("apt"))
	for _, folder := range []string{"lists/partial", "cache/archives/partial", "none"} {
		if err := os.MkdirAll(d.path("apt", folder), 0o755); err != nil {
			return err
		}
	}
	return errors.Join(
		replace(d.path("apt/status"), nil),
		replace(d.path("apt/sources.list"), []byte(sources)),
		replace(d.path("apt/apt.conf"), []byte(settings)),
		// These are read last, and keep the host's hooks and its choice of release out.
		replace(d.path("apt/last.conf"), []byte("#clear APT::Update;\n#clear APT::Default-Release;\n")))
}

// sourcesFor turns the host's archives, a label and an address on each line, into the image's.
func sourcesFor(known string) (string, error) {
	var sources string
	archives := rows(known)
	for _, wanted := range []row{{"Debian", suite}, {"Debian-Security", suite + "-security"}} {
		at := slices.IndexFunc(archives, func(r row) bool { return r.name == wanted.name && !strings.Contains(r.rest, " ") })
		if at < 0 {
			return "", fmt.Errorf("apt knows no archive labelled %s: build on Debian, with its security archive among the sources, after `apt-get update`", wanted.name)
		}
		sources += fmt.Sprintf("deb [signed-by=%s] %s %s main non-free-firmware\n", keyring, archives[at].rest, wanted.rest)
	}
	return sources, nil
}

func (d debian) apt(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, append([]string{"-q", "-c", d.path("apt/last.conf")}, args...)...)
	cmd.Env = append(os.Environ(), "APT_CONFIG="+d.path("apt/apt.conf"), "LC_ALL=C")
	return cmd
}

// unpack fetches a package that the cache lacks.
func (d debian) unpack(p *part) error {
	if _, err := os.Stat(p.dir); err == nil {
		return nil
	}
	draft := d.path("packages", "draft")
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	// apt checks the file against the archive's signed index.
	download := d.apt("apt-get", "download", p.name+"="+p.version)
	download.Dir = draft
	if err := run(download); err != nil {
		return err
	}
	got, err := os.ReadDir(draft)
	if err != nil || len(got) != 1 {
		return errors.Join(fmt.Errorf("apt fetched no file for %s: remove %s and build again", p.name, d.cache), err)
	}
	files := filepath.Join(draft, "files")
	if err := run(tool("dpkg-deb", "--extract", filepath.Join(draft, got[0].Name()), files)); err != nil {
		return err
	}
	return os.Rename(files, p.dir)
}

// link gives a package's folder a name without its version, for the boot tests.
func (d debian) link(name string, p *part) error {
	link, target := d.path("debian", name), filepath.Join("..", "packages", p.sum)
	if now, _ := os.Readlink(link); now == target {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.RemoveAll(link), os.Symlink(target, link))
}

// stanzas reads apt's records, by their package's name.
func stanzas(records []byte) (map[string]textproto.MIMEHeader, error) {
	all := map[string]textproto.MIMEHeader{}
	reader := textproto.NewReader(bufio.NewReader(strings.NewReader(string(records))))
	for {
		record, err := reader.ReadMIMEHeader()
		if name := record.Get("Package"); name != "" {
			all[name] = record
		}
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("apt's record of a package is unreadable: %w", err)
		}
	}
}

// kernelOf names the package that holds the kernel, which has its version in its name.
func kernelOf(all map[string]textproto.MIMEHeader) string {
	name, _, _ := strings.Cut(all[kernelMeta].Get("Depends"), " ")
	return name
}

// fromDebian gathers what the image needs from the packages.
func fromDebian(packages shelf) (*system, error) {
	s := &system{board: "rpi-arm64", shelf: packages, root: tree{}, boot: tree{}, trees: tree{}}
	const trees = "usr/lib/linux-image-*/broadcom/"
	var errs []error
	take := func(into tree, name, pattern string) {
		data, err := packages.read(pattern)
		into[name], errs = file(data), append(errs, err)
	}
	for _, names := range deviceTrees {
		take(s.trees, names[0], trees+names[0])
		for _, name := range names {
			s.boot[name] = s.trees[names[0]]
		}
	}
	for _, name := range slices.Concat(piFirmware, piFirmwareFull) {
		take(s.boot, name, "usr/lib/raspi-firmware/"+name)
	}
	take(s.boot, "u-boot.bin", "usr/lib/u-boot/rpi_arm64/u-boot.bin")
	take(s.root, "usr/lib/firmware/regulatory.db", "usr/lib/firmware/regulatory.db-debian")
	take(s.root, "usr/lib/firmware/regulatory.db.p7s", "usr/lib/firmware/regulatory.db.p7s-debian")
	for _, pattern := range debianFirmware {
		errs = append(errs, packages.copy(s.root, "usr/lib/firmware/"+pattern))
	}
	var err error
	s.kernel, err = packages.read("boot/vmlinuz-*")
	if err := errors.Join(append(errs, err, s.fill(slices.Concat(programs, debianExtras), rows(moduleTable)))...); err != nil {
		return nil, err
	}
	return s, packages.readDebianLicences()
}
