package keeper

import (
	"testing"
	"time"

	"unseenet-box/internal/names"
)

func TestANameWhoseSerialsBeganAnewKeepsItsLatestDate(t *testing.T) {
	old := Name{Name: "gardener", Serial: 3, Expires: time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC)}
	anew := Name{Name: "gardener", Serial: 1, Expires: old.Expires.Add(names.Lifetime + 10*day)}
	for _, order := range [][]Name{{old, anew}, {anew, old}} {
		if got := mergeNames(nil, order); len(got) != 1 || got[0] != anew {
			t.Errorf("%v gave %v", order, got)
		}
	}
}
