package main

import (
	"bufio"
	"bytes"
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

// apt fetches arm64 packages with an apt folder of its own. Nothing is installed, and no package's script runs.
type apt struct{ cache }

// packages returns the recipe's packages, unpacked. Their versions are those of the pinned parts, and otherwise the newest
// if fresh, or those of the last build.
func (a apt) packages(fresh bool, pinned shelf) (shelf, error) {
	lock, err := a.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	chosen := a.path("chosen", digest([]byte(packageTable)))
	records, err := os.ReadFile(chosen)
	if fresh || err != nil {
		if records, err = a.choose(); err != nil {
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
		if at := slices.IndexFunc(pinned, p.samePackage); at >= 0 {
			p.name, p.version, p.sum = pinned[at].name, pinned[at].version, pinned[at].sum
		}
		p.dir = a.path("packages", p.sum)
		if err := errors.Join(a.unpack(p), a.link(wanted.name, p)); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// choose asks the mirror for the newest version of each package, and returns apt's records of them.
func (a apt) choose() ([]byte, error) {
	if err := a.configure(); err != nil {
		return nil, err
	}
	if err := run(a.command("apt-get", "update", "--error-on=any")); err != nil {
		return nil, err
	}
	show := []string{"show", "--no-all-versions"}
	for _, wanted := range rows(packageTable) {
		show = append(show, wanted.name)
	}
	records, err := output(a.command("apt-cache", show...))
	if err != nil {
		return nil, err
	}
	all, err := stanzas(records)
	if err != nil {
		return nil, err
	}
	return output(a.command("apt-cache", append(show, kernelOf(all))...))
}

// configure writes apt's settings, with the mirrors that the host uses.
func (a apt) configure() error {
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
`, "@", a.path("apt"))
	for _, folder := range []string{"lists/partial", "cache/archives/partial", "none"} {
		if err := os.MkdirAll(a.path("apt", folder), 0o755); err != nil {
			return err
		}
	}
	return errors.Join(
		replace(a.path("apt/status"), nil),
		replace(a.path("apt/sources.list"), []byte(sources)),
		replace(a.path("apt/apt.conf"), []byte(settings)),
		// These are read last, and keep the host's hooks and its choice of release out.
		replace(a.path("apt/last.conf"), []byte("#clear APT::Update;\n#clear APT::Default-Release;\n")))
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

func (a apt) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, append([]string{"-q", "-c", a.path("apt/last.conf")}, args...)...)
	cmd.Env = append(os.Environ(), "APT_CONFIG="+a.path("apt/apt.conf"), "LC_ALL=C")
	return cmd
}

// unpack fetches a package that the cache lacks.
func (a apt) unpack(p *part) error {
	if _, err := os.Stat(p.dir); err == nil {
		return nil
	}
	draft := a.path("packages", "draft")
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	download := a.command("apt-get", "download", p.name+"="+p.version)
	download.Dir = draft
	if err := run(download); err != nil {
		return fmt.Errorf("%s %s cannot be fetched, and Debian drops a version when it has a newer one: build without --quick and --packages, or with the cache of the earlier build: %w", p.name, p.version, err)
	}
	got, err := os.ReadDir(draft)
	if err != nil || len(got) != 1 {
		return errors.Join(fmt.Errorf("apt fetched no file for %s: remove %s and build again", p.name, a.cache), err)
	}
	deb, files := filepath.Join(draft, got[0].Name()), filepath.Join(draft, "files")
	// apt has checked it against the archive's signed index, but a pinned sum is not from there.
	if data, err := os.ReadFile(deb); err != nil || digest(data) != p.sum {
		return errors.Join(fmt.Errorf("the mirror's %s %s does not have the SHA-256 %s: check where the list came from", p.name, p.version, p.sum), err)
	}
	if err := run(tool("dpkg-deb", "--extract", deb, files)); err != nil {
		return err
	}
	return os.Rename(files, p.dir)
}

// link gives a package's folder a name without its version, for the boot tests.
func (a apt) link(name string, p *part) error {
	link, target := a.path("debian", name), filepath.Join("..", "packages", p.sum)
	if now, _ := os.Readlink(link); now == target {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.RemoveAll(link), os.Symlink(target, link))
}

// stanzas reads apt's records, by their package's name.
func stanzas(records []byte) (map[string]textproto.MIMEHeader, error) {
	all := map[string]textproto.MIMEHeader{}
	reader := textproto.NewReader(bufio.NewReader(bytes.NewReader(records)))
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

// samePackage reports whether two parts are versions of one package.
func (p *part) samePackage(other *part) bool {
	const kernel = "linux-image-"
	return p.name == other.name || strings.HasPrefix(p.name, kernel) && strings.HasPrefix(other.name, kernel)
}
