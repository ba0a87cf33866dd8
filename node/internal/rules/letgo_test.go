package rules

import (
	"encoding/binary"
	"testing"

	"unseenet-box/internal/article"
)

func TestOnlyTheLatestArticlesLetGoAreRemembered(t *testing.T) {
	var j Judge
	numbered := func(n int) (id article.ID) {
		binary.BigEndian.PutUint64(id[:], uint64(n))
		return id
	}
	const all = 3*letGoPerHalf + 1
	for n := range all {
		j.letGo.add(numbered(n))
	}
	for n := range all {
		if got, want := j.LetGo(numbered(n)), n >= 2*letGoPerHalf; got != want {
			t.Fatalf("article %d of %d is remembered: %v", n, all, got)
		}
	}
}
