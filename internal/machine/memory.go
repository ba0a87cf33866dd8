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
		spare = min(spare, available+packableKiB(root))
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

// packableKiB is what the kernel can gain by swapping to compressed memory, where pages shrink to half or less.
// Swap on a disk does not count: it is too slow for Argon2.
func packableKiB(root fs.FS) uint64 {
	var room uint64
	swaps, _ := fs.ReadFile(root, "proc/swaps")
	for line := range strings.Lines(string(swaps)) {
		if columns := strings.Fields(line); len(columns) > 3 && strings.HasPrefix(columns[0], "/dev/zram") {
			size, _ := strconv.ParseUint(columns[2], 10, 64)
			used, _ := strconv.ParseUint(columns[3], 10, 64)
			room += size - min(size, used)
		}
	}
	active, _ := figure(root, "proc/meminfo", "Active(anon):")
	inactive, _ := figure(root, "proc/meminfo", "Inactive(anon):")
	return min(room, active+inactive) / 2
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
