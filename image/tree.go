package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// An entry is a file, folder, link or device. All belong to root.
type entry struct {
	mode uint32
	// data is a file's content, or a link's target.
	data         []byte
	major, minor int
}

func file(data []byte) entry        { return entry{mode: unix.S_IFREG | 0o644, data: data} }
func program(data []byte) entry     { return entry{mode: unix.S_IFREG | 0o755, data: data} }
func link(target string) entry      { return entry{mode: unix.S_IFLNK | 0o777, data: []byte(target)} }
func folder(mode uint32) entry      { return entry{mode: unix.S_IFDIR | mode} }
func (e entry) is(kind uint32) bool { return e.mode&unix.S_IFMT == kind }

// A tree is a file system in memory, by paths without a leading slash.
type tree map[string]entry

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// withFolders returns the tree with every folder that its names imply.
func (t tree) withFolders() tree {
	all := maps.Clone(t)
	for name := range t {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, ok := all[dir]; !ok {
				all[dir] = folder(0o755)
			}
		}
	}
	return all
}

func (t tree) size() (octets int) {
	for _, e := range t {
		octets += len(e.data)
	}
	return octets
}

// overlay lays a folder's files over the tree.
func (t tree) overlay(dir string) error {
	files := os.DirFS(dir)
	return fs.WalkDir(files, ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil || found.IsDir() {
			return err
		}
		info, err := fs.Stat(files, name)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file: take it out", name)
		}
		data, err := fs.ReadFile(files, name)
		// Written through the link, lib/x would turn the link back into a folder.
		if top, _, _ := strings.Cut(name, "/"); top == "lib" || top == "bin" || top == "sbin" {
			name = "usr/" + name
		}
		if t[name] = file(data); info.Mode()&0o100 != 0 {
			t[name] = program(data)
		}
		return err
	})
}

// cpio packs the tree as the kernel's initramfs wants it (Documentation/driver-api/early-userspace/buffer-format.rst).
// The cpio program can pack a device only for root, who alone can make one.
func (t tree) cpio(date int64) []byte {
	all := t.withFolders()
	out := make([]byte, 0, all.size()+len(all)*256)
	pad := func() { out = append(out, make([]byte, -len(out)&3)...) }
	for number, name := range append(all.names(), "TRAILER!!!") {
		e := all[name]
		out = append(out, "070701"...)
		for _, field := range []int{number + 1, int(e.mode), 0, 0, 1, int(date), len(e.data), 0, 0, e.major, e.minor, len(name) + 1, 0} {
			out = fmt.Appendf(out, "%08x", field)
		}
		out = append(append(out, name...), 0)
		pad()
		out = append(out, e.data...)
		pad()
	}
	return out
}
