// Package confine gives each process of the firmware its own user and memory limit. Init calls Prepare, and
// starts lan and run. Run is root of a user namespace that holds the box's users alone: it calls Enter, starts the
// others and manages their files, and to the rest of the machine it is nobody special.
package confine

import "golang.org/x/sys/unix"

// User is who a process runs as. The zero User confines nothing, as on an ordinary machine.
type User struct {
	// Name is also that of its control group.
	Name string
	// UID is its user and its group as init and the card have them.
	UID int
	// leastMiB is its memory limit on a small board, and 1/share of a larger one's memory is the limit there.
	leastMiB, share uint64
	// heapMiB is where Go's collector begins to work harder, at leastMiB.
	heapMiB uint64
	// victim is its oom_score_adj: the higher, the cheaper it is to lose.
	victim int
}

// The namespace has the ids from firstUID on as its own from 0 on. They own files on the card, so they never change.
const (
	firstUID = 900
	// boxUIDs leaves room for users to come.
	boxUIDs = 10
)

// The limits are ceilings against a process that runs away, and add up to more than a small board has.

// Run has room for the Argon2 of a locked box, which is more than a backup's scrypt.
func Run() User { return User{"run", firstUID, 416, 4, 96, 0} }

// Node parses strangers' input. Its limit also bounds the store's share of the file cache.
func Node() User { return User{"node", firstUID + 1, 192, 3, 96, 200} }

// Tor is also charged for its directory, which lies in memory, and for a bridge's transport, to which heapMiB applies.
func Tor() User { return User{"tor", firstUID + 2, 256, 8, 32, 300} }

// Desk has room for a vault's Argon2. Sticks are mounted for its UID.
func Desk() User { return User{"desk", firstUID + 3, 352, 3, 64, 500} }

// Gateway parses strangers' input from the open Internet. It loses nothing when it is killed.
func Gateway() User { return User{"gateway", firstUID + 5, 128, 8, 64, 400} }

// Prover loses no more than the work since its last checkpoint.
func Prover() User { return User{"prover", firstUID + 4, 64, 64, 32, 1000} }

// LAN is outside the namespace. Without it nobody reaches the page, and its end would free little.
func LAN() User { return User{"lan", firstUID + boxUIDs, 64, 64, 24, -500} }

// Users lists them all.
func Users() []User { return []User{LAN(), Run(), Node(), Tor(), Desk(), Prover(), Gateway()} }

// MountFlags are for every file system that a user can write to. Run works in its children's
// folders, and the kernel then follows no link that one of them has planted there.
const MountFlags = unix.MS_NOSYMFOLLOW | unix.MS_NODEV | unix.MS_NOSUID | unix.MS_NOEXEC

// Limit is the most octets of memory that the user may have on a machine with total.
func (u User) Limit(total uint64) uint64 { return max(u.leastMiB, total>>20/u.share) << 20 }

// heap is its GOMEMLIMIT, which gets half of what the limit has grown by.
func (u User) heap(total uint64) uint64 { return u.heapMiB<<20 + (u.Limit(total)-u.leastMiB<<20)/2 }

// swap keeps a process that runs away from filling that too. A vault's keys never go there, and Argon2 would not shrink.
func (u User) swap(total uint64) uint64 {
	if u == Desk() {
		return 0
	}
	return u.Limit(total) / 2
}

// ID is the UID by which the process that starts the user knows it.
func (u User) ID() int {
	if u.startedByRun() {
		return u.UID - firstUID
	}
	return u.UID
}

func (u User) startedByRun() bool { return u.UID > firstUID && u.UID < firstUID+boxUIDs }

func totalMemory() uint64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)                          // without it the limits are the least
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // Totalram has 32 bits on some boards
}
