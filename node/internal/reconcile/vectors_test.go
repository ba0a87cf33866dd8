package reconcile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store"
)

// vectors were made by running the reference node.
type vectors struct {
	Items []struct {
		Group     string
		MessageID string `json:"message_id"`
	}
	Fingerprints []struct {
		FirstItems  int `json:"first_items"`
		Fingerprint string
	}
	Splits []struct {
		Range       [2]string
		LowerBounds []string `json:"lower_bounds"`
	}
	Exchange struct {
		Server, Client map[string]string
		Rounds         []struct{ Request, Answer []string }
		Needs          []string `json:"client_needs"`
		Offers         []string `json:"client_offers"`
	}
	Requests []struct {
		Name       string
		Lines      []string
		WellFormed bool `json:"well_formed"`
	}
}

func readVectors(t testing.TB) (v vectors) {
	t.Helper()
	file, err := os.ReadFile("testdata/reconcile.json")
	if err == nil {
		err = json.Unmarshal(file, &v)
	}
	if err != nil || len(v.Fingerprints)*len(v.Splits)*len(v.Requests)*len(v.Exchange.Rounds) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	return v
}

func setOf(manifests map[string]string) *memorySet {
	var items []store.Item
	for group, text := range manifests {
		id, _ := article.ParseID(text)
		items = append(items, store.Item{Key: sha256.Sum256([]byte(group)), Manifest: id})
	}
	return newSet(items)
}

func TestFingerprintsAreTheReferences(t *testing.T) {
	v := readVectors(t)
	for _, want := range v.Fingerprints {
		manifests := map[string]string{}
		for _, item := range v.Items[:want.FirstItems] {
			manifests[item.Group] = item.MessageID
		}
		got, _ := summarize(setOf(manifests), store.KeyRange{ToEnd: true})
		if hex.EncodeToString(got.fingerprint[:]) != want.Fingerprint {
			t.Errorf("%d items: got %x, want %s", want.FirstItems, got.fingerprint, want.Fingerprint)
		}
	}
}

func TestSplitsAreTheReferences(t *testing.T) {
	for _, want := range readVectors(t).Splits {
		whole, _ := parseSpan([]string{want.Range[0], want.Range[1], "="})
		var got []string
		for _, part := range split(whole.KeyRange) {
			got = append(got, hex.EncodeToString(part.Lower[:]))
		}
		if !slices.Equal(got, want.LowerBounds) {
			t.Errorf("%v is split at %v, want %v", want.Range, got, want.LowerBounds)
		}
	}
}

func TestAnswersAreTheReferences(t *testing.T) {
	exchange := readVectors(t).Exchange
	for i, round := range exchange.Rounds {
		if got, err := respond(setOf(exchange.Server), round.Request); err != nil || !slices.Equal(got, round.Answer) {
			t.Errorf("round %d: got %v, %v; want %v", i+1, got, err, round.Answer)
		}
	}
}

func TestWalkFindsWhatTheReferenceFinds(t *testing.T) {
	exchange := readVectors(t).Exchange
	found, _ := walk(t, setOf(exchange.Client), setOf(exchange.Server))
	texts := func(ids []article.ID) (all []string) {
		for _, id := range ids {
			all = append(all, id.String())
		}
		slices.Sort(all)
		return all
	}
	if !slices.Equal(texts(found.Theirs), exchange.Needs) || !slices.Equal(texts(found.Ours), exchange.Offers) {
		t.Errorf("found %v and %v, want %v and %v", found.Theirs, found.Ours, exchange.Needs, exchange.Offers)
	}
}

func TestRequestsAreJudgedAsByTheReference(t *testing.T) {
	for _, request := range readVectors(t).Requests {
		if _, err := respond(newSet(nil), request.Lines); (err == nil) != request.WellFormed {
			t.Errorf("%s: got %v", request.Name, err)
		}
	}
}
