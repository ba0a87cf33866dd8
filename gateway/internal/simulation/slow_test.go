//go:build slow

package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestAThousandSeeds(t *testing.T) {
	counts := simulateMany(t, 1000)
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%6d %s", counts[what], what)
	}
	// A storm that has stopped reaching one of these proves less than it says.
	for _, what := range []string{
		"crashes at commit", "crashes at post", "crashes at send", "crashes at sign", "deaths", "splits", "lost journals", "old journals",
		"lost answers", "late writes", "rate limits", "changes of gateways", "cancels by the owner", "imports doubled in a race",
	} {
		if counts[what] == 0 {
			t.Errorf("no run had %s", what)
		}
	}
}

func TestTwoHundredSeedsOfPortals(t *testing.T) { simulatePortals(t, 200) }

func TestBulkWaitsAtTheSourceAndAllOfItCrossesInOnePass(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.pageSize = 1
	for i := range 5 {
		w.relay.say("ann", fmt.Sprint(i)).Proof = strings.Repeat("x", 8<<20)
	}
	w.always(errDown, "sign")
	g.fails("refused")
	equal(t, "queued", g.status().Imports, 4)
	w.fault = nil
	g.works()
	equal(t, "imported", g.status().Imported, 5)
}
