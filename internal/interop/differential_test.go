package interop

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"unseenet-box/internal/articletest"
)

const differencesPage = "../../docs/differences.md"

// A subject is a run of cases against a new box and a new reference node with one node.toml.
type subject struct {
	name, config string
	play         func(*duel)
}

func subjects() []subject {
	const cheap = articletest.CheapNode
	return slices.Concat([]subject{
		{"syntax", cheap, syntaxCases},
		{"signatures", cheap, signatureCases},
		{"dates", cheap, dateCases},
		{"postage", cheap, postageCases},
		{"ripening", "[node]\nmin_pow = 6\n", ripeningCases},
		{"manifests", cheap, manifestCases},
		{"fields", cheap + `sites = "accept"`, fieldCases},
		{"roles", cheap, roleCases},
		{"cancels", cheap, cancelCases},
		{"edits", cheap, editCases},
		{"reactions", cheap, reactionCases},
		{"pins", cheap, pinCases},
		{"pages", cheap + `sites = "accept"`, pageCases},
		{"comments", cheap, commentCases},
		{"closed groups", cheap, closedCases},
		{"inboxes", cheap, inboxCases},
		{"profiles", cheap + `avatars = "accept"`, profileCases},
		{"key-bound", cheap + "sites = \"accept\"\navatars = \"accept\"", keyBoundCases},
		{"removal", cheap, removalCases},
		{"attachments", cheap, attachmentCases},
		{"blobs", blobNode(), blobCases},
		{"transfer", transferNode(), transferCases},
		{"reading", cheap, readingCases},
		{"lists", cheap, listCases},
		{"ownership", cheap, ownershipCases},
		{"threads", cheap, threadCases},
		{"books", cheap + `sites = "accept"`, bookCases},
		{"shares", cheap, shareCases},
		{"newer", newerNode(), newerCases},
	}, policySubjects())
}

// TestDifferential sends the same cases to the box and to unseenet-node. Their answers must be
// the same, except as docs/differences.md says.
func TestDifferential(t *testing.T) {
	listed := listedDifferences(t)
	var cases atomic.Int64
	t.Cleanup(func() { t.Logf("%d cases", cases.Load()) })
	for _, s := range subjects() {
		intended := listed[s.name]
		delete(listed, s.name)
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			d := newDuel(t, s.config, intended)
			s.play(d)
			d.compareWhatIsServed()
			for name := range intended {
				if !d.played[name] {
					t.Errorf("%s lists %q, which is no case", differencesPage, name)
				}
			}
			cases.Add(int64(len(d.played)))
		})
	}
	for name := range listed {
		t.Errorf("%s lists %q, which is no subject", differencesPage, name)
	}
}

// A difference is the two answers in a row of the page.
type difference struct{ reference, box string }

// listedDifferences gives the page's rows by subject and case.
func listedDifferences(t *testing.T) map[string]map[string]difference {
	page, err := os.ReadFile(differencesPage)
	if err != nil {
		t.Fatal(err)
	}
	row := regexp.MustCompile("(?m)^\\| ([^:|]+): (.+) \\| `(.+)` \\| `(.+)` \\|$")
	listed := map[string]map[string]difference{}
	for _, cells := range row.FindAllStringSubmatch(string(page), -1) {
		if listed[cells[1]] == nil {
			listed[cells[1]] = map[string]difference{}
		}
		for name := range strings.SplitSeq(cells[2], "; ") {
			listed[cells[1]][name] = difference{cells[3], cells[4]}
		}
	}
	return listed
}
