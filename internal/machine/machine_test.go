package machine

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"
)

func TestSpareMemory(t *testing.T) {
	const meminfo = "MemTotal:  999999 kB\nMemAvailable:     500000 kB\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  uint64
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"}, 500000},
		"a parent's limit, with idle cache": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "4096000\n",
			"sys/fs/cgroup/a/memory.current": "3072000\n", "sys/fs/cgroup/a/memory.stat": "anon 1\ninactive_file 1024000\n"}, 2000},
		"over the limit": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "1024", "sys/fs/cgroup/memory.current": "4096"}, 0},
		"the first version, in a container": {map[string]string{
			"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/1\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "2048000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "1024000\n"}, 1000},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte(meminfo)}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := spareKiB(root); got != c.want {
			t.Errorf("%s: got %d KiB, want %d", name, got, c.want)
		}
	}
	if got := SpareKiB(); got == 0 || got >= spareKiB(fstest.MapFS{}) && got > 1<<32 {
		t.Errorf("this machine spares %d KiB", got)
	}
}

func TestReplaceFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	if err := ReplaceFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	old, _ := os.Open(path)
	defer old.Close()
	if err := ReplaceFile(path, []byte("new"), 0o640); err != nil {
		t.Fatal(err)
	}
	kept := make([]byte, 3)
	_, _ = old.Read(kept)
	got, _ := os.ReadFile(path)
	if info, _ := os.Stat(path); string(got) != "new" || string(kept) != "old" || info.Mode() != 0o640 {
		t.Errorf("holds %q with mode %v, and the old file %q", got, info.Mode(), kept)
	}

	folder := filepath.Join(dir, "folder")
	_ = os.Mkdir(folder, 0o700)
	if ReplaceFile(folder, nil, 0o600) == nil {
		t.Error("a folder was replaced")
	}
	_ = os.WriteFile(filepath.Join(dir, draftPrefix(path)+"1"), nil, 0o600)
	if err := RemoveDrafts(path); err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("left %v", entries)
	}
}

func TestAWriteThatFailsHalfwayLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := ReplaceFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := ReplaceFileBy(path, 0o600, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return syscall.ENOSPC
	})
	entries, _ := os.ReadDir(filepath.Dir(path))
	if got, _ := os.ReadFile(path); !errors.Is(err, syscall.ENOSPC) || string(got) != "old" || len(entries) != 1 {
		t.Errorf("%v left %q, among %v", err, got, entries)
	}
}
