// Command packaging makes archives and Debian packages from the programs that `make build` writes. See docs/node/install.md.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// target is a kind of machine, by its names in the programs' file names, in Debian and in Go.
type target struct{ name, debian, goarch string }

func targets() []target {
	return []target{{"arm64", "arm64", "arm64"}, {"armv7", "armhf", "arm"}, {"amd64", "amd64", "amd64"}}
}

func (t target) program(dir string) string { return filepath.Join(dir, "unseenet-box-linux-"+t.name) }

// release is what is the same for all targets.
type release struct {
	Version, Maintainer string
	Date                time.Time
	// native is the program that runs here, and so can be asked for its version, help and completions.
	native string
}

func main() {
	from := flag.String("from", "dist", "the `folder` with unseenet-box-linux-*")
	out := flag.String("out", "dist", "the `folder` to write to")
	only := flag.String("only", "arm64,armv7,amd64", "the `kinds` of machine")
	maintainer := flag.String("maintainer", "", "`Name <address>` for the packages; by default the last commit's author")
	flag.Parse()
	err := fmt.Errorf("%q is no flag; see --help", flag.Arg(0))
	if flag.NArg() == 0 {
		err = run(*from, *out, *only, *maintainer)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

func run(from, out, only, maintainer string) error {
	chosen, err := choose(only)
	if err != nil {
		return err
	}
	r, err := describe(from, maintainer)
	if err != nil {
		return err
	}
	shared, err := r.sharedFiles()
	if err = errors.Join(err, os.MkdirAll(out, 0o755)); err != nil {
		return err
	}
	var sums []byte
	for _, t := range chosen {
		files, err := r.filesFor(t, from, shared)
		if err != nil {
			return err
		}
		archive := filepath.Join(out, fmt.Sprintf("unseenet-box-%s-linux-%s.tar.gz", r.Version, t.name))
		deb := filepath.Join(out, fmt.Sprintf("unseenet-box_%s_%s.deb", r.Version, t.debian))
		if err := errors.Join(r.writeArchive(archive, files), r.writeDeb(deb, t, files)); err != nil {
			return err
		}
		for _, path := range []string{archive, deb} {
			content, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), filepath.Base(path))
			fmt.Println(path)
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

func choose(only string) (chosen []target, err error) {
	for name := range strings.SplitSeq(only, ",") {
		before := len(chosen)
		for _, t := range targets() {
			if t.name == name {
				chosen = append(chosen, t)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("--only takes arm64, armv7 and amd64, with commas between, and not %q", name)
		}
	}
	return chosen, nil
}

// describe takes nothing from the clock or from whoever builds, so that the same sources give the same octets.
func describe(from, maintainer string) (r release, err error) {
	for _, t := range targets() {
		if t.goarch == runtime.GOARCH {
			r.native, _ = filepath.Abs(t.program(from)) // the next step tells of a failure
		}
	}
	version, err := output(exec.Command(r.native, "--version"))
	if err != nil {
		return r, fmt.Errorf("the program for this machine does not run (%w); run make build", err)
	}
	r.Version = strings.TrimPrefix(strings.TrimSpace(version), "unseenet-box ")
	epoch := os.Getenv("SOURCE_DATE_EPOCH")
	for value, format := range map[*string]string{&epoch: "%ct", &maintainer: "%an <%ae>"} {
		if *value == "" {
			if *value, err = output(exec.Command("git", "log", "-1", "--format=format:"+format)); err != nil {
				return r, fmt.Errorf("%w; outside a checkout of git's, set SOURCE_DATE_EPOCH and give --maintainer", err)
			}
		}
	}
	seconds, err := strconv.ParseInt(epoch, 10, 64)
	if err != nil {
		return r, fmt.Errorf("SOURCE_DATE_EPOCH is %q; give the seconds since 1970", epoch)
	}
	r.Date, r.Maintainer = time.Unix(seconds, 0).UTC(), maintainer
	return r, nil
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}
