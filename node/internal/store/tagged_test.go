package store

import (
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/disk/simdisk"
)

func TestLastTaggedIsTheEndOfTagged(t *testing.T) {
	f := start(t, Options{Disk: simdisk.New()})
	f.ok(f.Update(func(tx *Tx) error {
		must(tx.Add(New{ID: article.ID{99}, Group: "g", Date: f.time(), Raw: []byte{0}, Current: &Settings{Retention: day}}))
		for n := range byte(10) {
			must(tx.Add(New{ID: article.ID{n}, Group: "g", Date: f.time(), Raw: []byte{n}, Tags: []Tag{{Name: "t", Value: []byte{n}}}}))
		}
		return nil
	}))
	all := must(f.Tagged("t"))
	equal(t, "all", len(all), 10)
	for limit, from := range map[int]int{1: 9, 3: 7, 10: 0, 11: 0} {
		equal(t, "the last", must(f.LastTagged("t", limit)), all[from:])
	}
}
