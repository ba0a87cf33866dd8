package boot

import (
	"strconv"
	"strings"

	"unseenet-box/appliance/internal/confine"
)

// account tells the console who ran as whom, and with how much memory. With no shell, nothing else can.
func (b *box) account() {
	for _, user := range confine.Users() {
		group := "/sys/fs/cgroup/box/" + user.Name
		if user == confine.LAN() {
			group = "/sys/fs/cgroup/" + user.Name
		}
		uid := "none"
		if pids := strings.Fields(get(group + "/cgroup.procs")); len(pids) > 0 {
			uid = strconv.FormatUint(figure(get("/proc/"+pids[0]+"/status"), "Uid:"), 10)
		}
		say("process name=%s user=%s peak_mb=%d limit_mb=%d killed=%d", user.Name, uid,
			getNumber(group+"/memory.peak")>>20, getNumber(group+"/memory.max")>>20, figure(get(group+"/memory.events"), "oom_kill"))
	}
	say("least memory available_mb=%d", b.leastMiB.Load())
}

// measure is for one caller at a time.
func (b *box) measure() {
	if now, least := availableMiB(), b.leastMiB.Load(); least == 0 || now < least {
		b.leastMiB.Store(max(now, 1))
	}
}

func availableMiB() uint64 { return figure(get("/proc/meminfo"), "MemAvailable:") >> 10 }

// figure finds the number after a name, in one of the kernel's lists.
func figure(list, name string) uint64 {
	for line := range strings.Lines(list) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			n, _ := strconv.ParseUint(words[1], 10, 64)
			return n
		}
	}
	return 0
}
