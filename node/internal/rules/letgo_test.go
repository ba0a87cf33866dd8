package rules

import (
	"encoding/binary"
	"runtime"
	"testing"

	"unseenet-box/internal/article"
)

// numbered scatters its IDs, as a hash does.
func numbered(n int) (id article.ID) {
	binary.BigEndian.PutUint64(id[:], uint64(n)*0x9e3779b97f4a7c15)
	return id
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestTheLatestArticlesLetGoAreRememberedInLittleMemory(t *testing.T) {
	const promised, forgotten = 131_072, 2 * sheafSize
	const all = forgotten + promised + 1
	var j Judge
	before := liveHeap()
	for n := range all {
		j.letGo.add(numbered(n))
	}
	if took := liveHeap() - before; took > 2<<20 {
		t.Errorf("they take %d octets", took)
	}
	const pinned = forgotten + 7
	j.letGo.add(numbered(pinned))
	j.letGo.remove(numbered(pinned))
	for n := range all {
		if got := j.LetGo(numbered(n)); got != (n >= forgotten && n != pinned) {
			t.Fatalf("article %d of %d is remembered: %v", n, all, got)
		}
	}
}
