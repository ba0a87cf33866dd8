package vault

import (
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/state"
)

func TestWhatWasReadHereIsSyncedThoughTheFirstClientsCacheLacksIt(t *testing.T) {
	v, id := holding(t, `"read":{"g":["<cached>"]}`), article.ID{1}
	v.MarkRead("g", map[article.ID]time.Time{id: edited}, time.Time{})
	before := state.Time(edited.Add(-time.Hour))
	if m := v.mark("g", Cache{"g": {"<cached>": before}}); m.To != before || !slices.Equal(m.Also, []string{id.String()}) {
		t.Errorf("the mark is %+v", m)
	}
	v.MarkRead("g", nil, edited)
	if !v.ReadMarks("g").Covers(article.ID{2}, edited) || v.get("read", "g").Len() != 1 || v.get(readDatesKey, "g").Len() != 0 {
		t.Errorf("the vault holds %s", v.Plaintext())
	}
}
