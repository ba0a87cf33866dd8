package machine

import (
	"os"
	"syscall"
)

// BlankLater holds on to small files that are about to be replaced or removed. The function that it gives
// overwrites those that have no name left. That defeats tools which undelete, though flash may keep remnants.
func BlankLater(paths ...string) (blank func()) {
	var held []*os.File
	for _, path := range paths {
		if file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0); err == nil {
			held = append(held, file)
		}
	}
	return func() {
		const most = 1 << 20
		for _, file := range held {
			var info syscall.Stat_t
			// The files are gone either way, so a failure is nobody's to act on.
			if syscall.Fstat(int(file.Fd()), &info) == nil && info.Nlink == 0 {
				_, _ = file.Write(make([]byte, min(info.Size, most)))
				_ = file.Sync()
			}
			_ = file.Close()
		}
	}
}
