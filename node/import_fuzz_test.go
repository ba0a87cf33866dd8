package node_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/vectors"
	"unseenet-box/node"
)

// FuzzImport changes one cell of the old node's database, which has no checksums. The file's own format is SQLite's to parse.
func FuzzImport(f *testing.F) {
	at := vectors.Load[holdings](f, "reference.json").At
	cells := strings.Fields(`articles.message_id articles.group_id articles.number articles.received articles.raw history.message_id history.seen
		groups.group_id groups.manifest_id groups.high cancels.group_id cancels.target cancels.author_key supersedes.group_id supersedes.old
		supersedes.new supersedes.author_key supersedes.kind supersedes.first_date tombstones.group_id tombstones.at tombstones.reason
		tombstones.raw blob_meta.blob_id blob_meta.stored_at`)
	for cell := range uint8(len(cells)) {
		f.Add(cell, uint8(0), "9")
	}
	f.Fuzz(func(t *testing.T, cell, row uint8, value string) {
		table, column, _ := strings.Cut(cells[int(cell)%len(cells)], ".")
		from := changedFolder(t, fmt.Sprintf(`UPDATE OR REPLACE %[1]s SET %[2]s = ?1
			WHERE %[2]s IS (SELECT %[2]s FROM %[1]s LIMIT 1 OFFSET %[3]d %% (SELECT count(*) FROM %[1]s))`, table, column, row), value)
		n := open(t, t.TempDir(), "[blobs]\nenabled = true\n", func() time.Time { return at })
		if _, err := n.Import(t.Context(), from, func(node.Progress) {}); err != nil {
			if !strings.Contains(err.Error(), "taking over the") && !strings.Contains(err.Error(), "cannot be read") {
				t.Errorf("the cause is not named: %v", err)
			}
		} else if _, err := n.Export(t.Context(), io.Discard); err != nil {
			t.Errorf("what was taken over cannot be read: %v", err)
		}
	})
}
