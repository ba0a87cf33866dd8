package machine

import (
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
)

// SpareKiB is the memory that this process may take now: what the machine has
// available, or less if a control group's limit is nearer.
func SpareKiB() uint64 { return spareKiB(os.DirFS("/")) }

func spareKiB(root fs.FS) uint64 {
	spare := uint64(math.MaxInt >> 11) // half of what a pointer reaches
	if available, ok := figure(root, "proc/meminfo", "MemAvailable:"); ok {
		spare = min(spare, available)
	}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch controller, group, _ := strings.Cut(rest, ":"); controller {
		case "":
			spare = min(spare, hierarchy{"sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"}.spareKiB(root, group))
		case "memory":
			spare = min(spare, hierarchy{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"}.spareKiB(root, group))
		}
	}
	return spare
}

// hierarchy says where one version of control groups keeps its figures.
type hierarchy struct{ mount, limit, usage, cache string }

// spareKiB is the least room in group and the groups above it. Idle file cache
// counts as room, since the kernel drops it before it kills.
func (h hierarchy) spareKiB(root fs.FS, group string) uint64 {
	spare := uint64(math.MaxUint64)
	for group = path.Join("/", group); ; group = path.Dir(group) {
		folder := path.Join(h.mount, group)
		if limit, ok := figure(root, path.Join(folder, h.limit), ""); ok {
			usage, _ := figure(root, path.Join(folder, h.usage), "")
			cache, _ := figure(root, path.Join(folder, "memory.stat"), h.cache+" ")
			spare = min(spare, (limit-min(limit, usage-min(usage, cache)))>>10)
		}
		if group == "/" {
			return spare
		}
	}
}

// figure reads the number after label, on the first line that begins with it.
func figure(root fs.FS, name, label string) (uint64, bool) {
	text, _ := fs.ReadFile(root, name)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, label); ok {
			n, err := strconv.ParseUint(strings.Trim(rest, " \nkB"), 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
