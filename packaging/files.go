package main

import (
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"text/template"
	"time"

	"unseenet-box/internal/licences"
)

//go:embed files debian
var sources embed.FS

// tree is files by their paths under /usr, or under /usr/local.
type tree map[string][]byte

const (
	programPath = "bin/unseenet-box"
	unitPath    = "lib/systemd/system/unseenet-box.service"
	docPath     = "share/doc/unseenet-box/"
)

func source(name string) []byte {
	content, _ := sources.ReadFile(name) // the names are fixed, and the tests look for each file
	return content
}

func fill[V manual | control](name string, values V) ([]byte, error) {
	var text bytes.Buffer
	err := template.Must(template.ParseFS(sources, name)).Execute(&text, values)
	return text.Bytes(), err
}

func packed(content []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestCompression) // neither the level nor memory fails
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

func (r release) sharedFiles() (tree, error) {
	page, err := r.manualPage()
	if err != nil {
		return nil, err
	}
	changes := fmt.Appendf(nil, "unseenet-box (%s) unstable; urgency=medium\n\n  * Version %[1]s.\n\n -- %s  %s\n", r.DebianVersion(), r.Maintainer, r.Date.Format(time.RFC1123Z))
	files := tree{
		unitPath:                                  source("files/unseenet-box.service"),
		"lib/sysusers.d/unseenet-box.conf":        source("files/sysusers.conf"),
		"share/man/man1/unseenet-box.1.gz":        packed(page),
		docPath + "changelog.gz":                  packed(changes),
		docPath + "examples/default-unseenet-box": source("files/default"),
	}
	for shell, path := range map[string]string{
		"bash": "bash-completion/completions/unseenet-box", "zsh": "zsh/vendor-completions/_unseenet-box", "fish": "fish/vendor_completions.d/unseenet-box.fish",
	} {
		script, failure := output(exec.Command(r.native, "completion", shell))
		files["share/"+path], err = []byte(script), errors.Join(err, failure)
	}
	pages, _ := filepath.Glob("docs/*.md")
	details, _ := filepath.Glob("docs/*/*.md")
	for _, name := range slices.Concat(pages, details, []string{"README.md", "docs/node.toml"}) {
		content, failure := os.ReadFile(name)
		if failure != nil {
			return nil, fmt.Errorf("%w; run this at the top of the checkout", failure)
		}
		files[docPath+name] = content
	}
	return files, err
}

func (r release) filesFor(t target, from string, shared tree) (tree, error) {
	program, err := os.ReadFile(t.program(from))
	if err != nil {
		return nil, fmt.Errorf("%w; run make build", err)
	}
	if info, err := buildinfo.Read(bytes.NewReader(program)); err != nil || !slices.Contains(info.Settings, debug.BuildSetting{Key: "GOARCH", Value: t.goarch}) {
		return nil, fmt.Errorf("%s is no program for %s; run make build", t.program(from), t.name)
	}
	files := maps.Clone(shared)
	files[programPath] = program
	files[docPath+"copyright"], err = r.copyright(program)
	return files, err
}

func (r release) copyright(program []byte) ([]byte, error) {
	own, err := licences.In(".")
	if len(own) == 0 {
		own = []byte("Its sources name no licence.\n")
	}
	parts, failure := licences.Of(program)
	text := fmt.Appendf(nil, "unseenet-box\nCopyright %d its authors\n\n%s\nThe program holds the parts below, each under its own terms.\n"+
		"They are unchanged. The source of each is the Go module of that name and version.\n"+
		"Debian also has the Apache licence in /usr/share/common-licenses/Apache-2.0.\n", r.Date.Year(), own)
	for _, part := range parts {
		text = fmt.Appendf(text, "\n======== %s %s ========\n\n%s", part.Name, part.Version, part.Terms)
	}
	return text, errors.Join(err, failure)
}

type manual struct {
	release
	Commands []command
}

type command struct{ Name, Help string }

// manualPage has each command's own help, so that it cannot fall behind.
func (r release) manualPage() ([]byte, error) {
	listed, err := output(exec.Command(r.native, "__complete", ""))
	m, roff := manual{release: r}, strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n.", "\n\\&.")
	for line := range strings.Lines(listed) {
		if name, _, isCommand := strings.Cut(line, "\t"); isCommand && name != "help" {
			help, failure := output(exec.Command(r.native, name, "--help"))
			m.Commands, err = append(m.Commands, command{name, roff.Replace(strings.TrimSpace(help))}), errors.Join(err, failure)
		}
	}
	if err != nil {
		return nil, err
	}
	return fill("files/manual.1", m)
}

func modeOf(path string) fs.FileMode {
	if strings.HasSuffix(path, programPath) || strings.HasPrefix(path, "DEBIAN/p") {
		return 0o755
	}
	return 0o644
}
