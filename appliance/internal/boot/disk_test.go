package boot

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

const mib = 1 << 20 / sector

func newTable() table {
	t := make(table, sector)
	le.PutUint32(t[440:], cardID)
	le.PutUint16(t[510:], 0xaa55)
	for n := range uint32(4) {
		le.PutUint32(t.entry(int(n + 1))[8:], (4+n*128)*mib)
		le.PutUint32(t.entry(int(n + 1))[12:], 128*mib)
	}
	return t
}

func TestTheDataPartitionGrowsToEachLargerCard(t *testing.T) {
	now := newTable()
	for _, card := range []struct{ sectors, end uint64 }{
		{516 * mib, 516 * mib}, {62_333_952, 62_332_928}, {62_333_952, 62_332_928}, {3_906_250_000, 3_906_248_704}, {1 << 33, 1<<32 - 4*mib},
	} {
		grown, err := now.grown(card.sectors)
		if err != nil {
			t.Fatal(err)
		}
		if start, length := grown.extent(dataPartition); start != 388*mib || start+length != card.end || !grown.ours() || !bytes.Equal(grown[:494], now[:494]) {
			t.Errorf("on %d sectors it has %d from %d", card.sectors, length, start)
		}
		now = grown
	}
	if _, err := now.grown(62_333_952); err == nil || !strings.Contains(err.Error(), "smaller") {
		t.Errorf("on a smaller card: %v", err)
	}
}

func TestAPartitionBehindTheDataIsSpared(t *testing.T) {
	moved := newTable()
	le.PutUint32(moved.entry(3)[8:], 1000*mib)
	if grown, err := moved.grown(4000 * mib); err != nil || !bytes.Equal(grown, moved) {
		t.Error("the table has changed", err)
	}
}

func FuzzTable(f *testing.F) {
	f.Add([]byte(newTable()[446:510]), uint64(1<<26))
	f.Fuzz(func(t *testing.T, entries []byte, card uint64) {
		was := newTable()
		copy(was[446:510], entries)
		grown, err := was.grown(card)
		if err != nil {
			return
		}
		start, length := was.extent(dataPartition)
		if newStart, newLength := grown.extent(dataPartition); newStart != start || newLength < length || start+newLength > card {
			t.Errorf("%d from %d became %d from %d", length, start, newLength, newStart)
		}
	})
}

func TestTheCheckGoesOnlyAsFarAsItMust(t *testing.T) {
	for _, c := range []struct {
		preen, full    int
		trial          bool
		ran            string
		noted, refused bool
	}{
		{0, 0, false, "-p", false, false},
		{1, 0, false, "-p", false, false},
		{4, 1, false, "-p-fy", true, false},
		{-1, 0, false, "-p-fy", true, false},
		{8, 8, false, "-p-fy-fy", false, true},
		{4, 1, true, "-p", false, true},
	} {
		ran := ""
		note, err := checkData(func(option string) int {
			ran += option
			return map[string]int{"-p": c.preen, "-fy": c.full}[option]
		}, c.trial)
		if ran != c.ran || (note != "") != c.noted || (err != nil) != c.refused || errors.Is(err, errDamaged) != (c.refused && !c.trial) {
			t.Errorf("%+v: ran %s: %q, %v", c, ran, note, err)
		}
	}
}
