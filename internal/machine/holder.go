package machine

import (
	"os"
	"path/filepath"
	"strconv"
)

// Holder gives a process that has a file open, for programs that take no lock while they are idle.
// It is 0 if none is seen: only root sees other users' processes, and nobody those of another machine.
func Holder(path string) (pid int) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return 0
	}
	file, err := os.Stat(path)
	if err != nil {
		return 0
	}
	links, _ := filepath.Glob("/proc/[0-9]*/fd/*") // it fails only for a bad pattern
	for _, link := range links {
		// The name comes first, since a look at some other file may hang on a lost server.
		if target, _ := os.Readlink(link); filepath.Base(target) != filepath.Base(path) {
			continue
		}
		if open, err := os.Stat(link); err == nil && os.SameFile(file, open) {
			pid, _ = strconv.Atoi(filepath.Base(filepath.Dir(filepath.Dir(link))))
			return pid
		}
	}
	return 0
}
