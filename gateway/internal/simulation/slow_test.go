//go:build slow

package simulation

import (
	"maps"
	"slices"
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
