package takeover

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// articles go in the order in which they came. The tombstones hold the only
// copies of rmgroup articles. Only row numbers are sorted, never the texts.
func (t *takeover) articles(ctx context.Context) error {
	const removals = `FROM tombstones WHERE reason = 'owner' AND raw IS NOT NULL`
	return t.copy(ctx, table{
		what:  "articles",
		count: `SELECT (SELECT COUNT(*) FROM articles) + (SELECT COUNT(*) ` + removals + `)`,
		query: `SELECT received, rowid, 0 FROM articles UNION ALL SELECT at, rowid, 1 ` + removals + ` ORDER BY 1, 3, 2`,
		file: func(rows *sql.Rows, tx *store.Tx) error {
			var received, row, number int64
			var removal, current bool
			var idText string
			var raw []byte
			if err := rows.Scan(&received, &row, &removal); err != nil {
				return unreadable(err)
			}
			query := `SELECT message_id, number, raw, message_id IS (SELECT manifest_id FROM groups WHERE group_id = a.group_id)
				FROM articles a WHERE rowid = ?`
			if removal {
				query = `SELECT message_id, 0, raw, 0 FROM tombstones WHERE rowid = ?`
			}
			if err := t.old.QueryRowContext(ctx, query, row).Scan(&idText, &number, &raw, &current); err != nil {
				return unreadable(err)
			}
			return t.article(tx, idText, raw, number, time.Unix(received, 0), current)
		},
	})
}

func (t *takeover) article(tx *store.Tx, idText string, raw []byte, number int64, received time.Time, current bool) error {
	// The old node has no checksums, so the signature stands in for one.
	a, err := article.Read(raw)
	var m *manifest.Manifest
	if err == nil && current {
		m, err = manifest.Reparse(a)
	}
	if err != nil {
		id, _ := article.ParseID(idText)
		t.damaged[id] = true
		t.skip(fmt.Sprintf("article %.64q is damaged (%s); it is fetched again if a peer has it", idText, article.ReasonOf(err)))
		return nil
	}
	if !current && manifest.Is(a) && manifest.KeyBoundName(a.Group) == manifest.StateName {
		return nil // of a state, one copy is kept (UN-RFC 0044 section 3)
	}
	t.result.Articles++
	return t.Judge.Restorer(tx).Article(a, number, received, m)
}

func (t *takeover) history(ctx context.Context) error {
	return t.copy(ctx, table{what: "history", query: `SELECT message_id, seen FROM history`, batch: 1024,
		file: func(rows *sql.Rows, tx *store.Tx) error {
			var idText string
			var seen int64
			if err := rows.Scan(&idText, &seen); err != nil {
				return unreadable(err)
			}
			if id, ok := article.ParseID(idText); ok && !t.damaged[id] && !tx.Seen(id) {
				return tx.Remember(id, time.Unix(seen, 0))
			}
			return nil
		}})
}

func (t *takeover) blobs(ctx context.Context) error {
	return t.copy(ctx, table{what: "blobs", query: `SELECT blob_id, stored_at FROM blob_meta`, batch: 1,
		file: func(rows *sql.Rows, tx *store.Tx) error {
			var id string
			var stored int64
			if err := rows.Scan(&id, &stored); err != nil {
				return unreadable(err)
			}
			data, err := t.readBlob(id)
			if os.IsPermission(err) {
				return err
			}
			if err != nil || blob.ID(data) != id {
				t.skip(fmt.Sprintf("the file of %.64q is missing or damaged; its article is kept without it", id))
				return nil
			}
			t.result.Blobs++
			return tx.PutBlob(id, data, time.Unix(stored, 0))
		}})
}

func (t *takeover) readBlob(id string) ([]byte, error) {
	if !blob.ValidID(id) {
		return nil, os.ErrNotExist
	}
	_, name, _ := strings.Cut(id, ":")
	file, err := os.Open(filepath.Join(t.From, "blobs", name[:2], name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, blob.MaxSize))
}
