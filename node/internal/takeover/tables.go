package takeover

import (
	"context"
	"database/sql"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/peering"
	"unseenet-box/node/internal/store"
)

// These tables outlive the articles that they came from, or have no other
// source. A row that names what can be no Message-ID never mattered.

func (t *takeover) cancels(ctx context.Context) error {
	return t.copy(ctx, table{what: "cancels", query: `SELECT group_id, target, author_key FROM cancels`,
		file: func(rows *sql.Rows, tx *store.Tx) error {
			var group, targetText, keyText string
			if err := rows.Scan(&group, &targetText, &keyText); err != nil {
				return unreadable(err)
			}
			target, ok := article.ParseID(targetText)
			if by, err := keys.ParsePublic(keyText); ok && err == nil {
				return t.Judge.Restorer(tx).Cancel(group, target, by)
			}
			return nil
		}})
}

func (t *takeover) edits(ctx context.Context) error {
	return t.copy(ctx, table{what: "edits", query: `SELECT group_id, old, new, author_key, kind, IFNULL(first_date, 0) FROM supersedes`,
		file: func(rows *sql.Rows, tx *store.Tx) error {
			var group, oldText, newText, keyText, kind string
			var first int64
			if err := rows.Scan(&group, &oldText, &newText, &keyText, &kind, &first); err != nil {
				return unreadable(err)
			}
			old, oldOK := article.ParseID(oldText)
			edit, editOK := article.ParseID(newText)
			if by, err := keys.ParsePublic(keyText); oldOK && editOK && err == nil {
				return t.Judge.Restorer(tx).Edit(group, old, edit, by, kind, first)
			}
			return nil
		}})
}

func (t *takeover) epochs(ctx context.Context) error {
	return t.copy(ctx, table{what: "epochs",
		query: `SELECT group_id, epoch, member_key, c.epoch IS NOT NULL FROM epochs LEFT JOIN closed_epochs c USING (group_id, epoch)`,
		file: func(rows *sql.Rows, tx *store.Tx) error {
			var group, keyText string
			var epoch int64
			var closes bool
			if err := rows.Scan(&group, &epoch, &keyText, &closes); err != nil {
				return unreadable(err)
			}
			if member, err := keys.ParsePublic(keyText); err == nil {
				return t.Judge.Restorer(tx).Epoch(group, epoch, member, closes)
			}
			t.skip("a key of the closed group " + article.Quote(group) + " is damaged; its owner must start a new epoch")
			return nil
		}})
}

func (t *takeover) drops(ctx context.Context) error {
	return t.copy(ctx, table{what: "dropped groups", query: `SELECT group_id FROM tombstones WHERE reason = 'operator'`,
		file: func(rows *sql.Rows, tx *store.Tx) error {
			var group string
			if err := rows.Scan(&group); err != nil {
				return unreadable(err)
			}
			return t.Judge.Restorer(tx).Dropped(group)
		}})
}

func (t *takeover) refusals(ctx context.Context) error {
	return t.copy(ctx, table{what: "refused blobs", query: `SELECT blob_id, reason FROM refused_blobs`,
		file: func(rows *sql.Rows, tx *store.Tx) error {
			var id, reason string
			if err := rows.Scan(&id, &reason); err != nil {
				return unreadable(err)
			}
			return t.Judge.Restorer(tx).Refused(id, reason)
		}})
}

func (t *takeover) groups(ctx context.Context) error {
	return t.copy(ctx, table{what: "groups", query: `SELECT group_id, high FROM groups`,
		file: func(rows *sql.Rows, tx *store.Tx) error {
			var group string
			var high int64
			if err := rows.Scan(&group, &high); err != nil {
				return unreadable(err)
			}
			t.result.Groups++
			return t.Judge.Restorer(tx).Group(group, high)
		}})
}

// peers keeps how far each peer was pulled, and what it was still to be offered. If an
// article was left out, pulling begins anew: it may have come at any time before a cursor.
func (t *takeover) peers(ctx context.Context) error {
	type cursor struct {
		since  time.Time
		queued []article.ID
	}
	cursors := map[string]cursor{}
	err := t.copy(ctx, table{what: "peers",
		query: `SELECT peer, since, '' FROM pull_state UNION ALL SELECT peer, 0, message_id FROM peer_queue`,
		file: func(rows *sql.Rows, _ *store.Tx) error {
			var peer, idText string
			var since int64
			if err := rows.Scan(&peer, &since, &idText); err != nil {
				return unreadable(err)
			}
			c := cursors[peer]
			if id, ok := article.ParseID(idText); ok {
				c.queued = append(c.queued, id)
			} else if since != 0 && len(t.damaged) == 0 {
				c.since = time.Unix(since, 0)
			}
			cursors[peer] = c
			return nil
		}})
	for peer, c := range cursors {
		if err == nil {
			err = peering.Restore(t.Store, peer, c.since, c.queued)
		}
	}
	return err
}
