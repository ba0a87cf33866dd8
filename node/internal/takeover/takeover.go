// Package takeover fills an empty store from the folder of an unseenet-node 0.5.0.
package takeover

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
)

// Options are what a takeover works with.
type Options struct {
	// From is the old node's folder. Scratch is one where a copy of its database may lie for a while.
	From, Scratch string
	Store         *store.Store
	Judge         *rules.Judge
	Progress      func(what string, done, total int64)
}

// Result says what came over.
type Result struct {
	Articles, Groups, Blobs int64
	// Skipped says in plain words what did not, and why.
	Skipped []string
}

type takeover struct {
	Options
	old    *sql.Tx
	result Result
	// damaged articles stay out of the history, so that they are fetched again.
	damaged map[article.ID]bool
	skips   int
}

// Run takes the old node over. After an error the store is of no use.
func Run(ctx context.Context, o Options) (Result, error) {
	if o.Store.LastSeq() > 0 {
		return Result{}, errors.New("the new node already holds articles; import into an empty folder")
	}
	t := &takeover{Options: o, damaged: map[article.ID]bool{}}
	err := readDatabase(ctx, o.From, o.Scratch, func(old *sql.Tx) error {
		t.old = old
		for _, step := range []func(context.Context) error{
			t.articles, t.history, t.cancels, t.edits, t.epochs, t.drops, t.blobs, t.refusals, t.groups, t.peers,
		} {
			if err := step(ctx); err != nil {
				return err
			}
			if err := o.Store.Sync(); err != nil {
				return err
			}
		}
		return nil
	})
	if more := t.skips - len(t.result.Skipped); more > 0 {
		t.result.Skipped = append(t.result.Skipped, fmt.Sprintf("and %d more", more))
	}
	return t.result, err
}

func (t *takeover) skip(why string) {
	const maxListed = 50
	if t.skips++; t.skips <= maxListed {
		t.result.Skipped = append(t.result.Skipped, why)
	}
}

// table is one query, whose rows are filed a batch at a time.
type table struct {
	what, query string
	// count is a cheaper query for the number of rows, if there is one.
	count string
	// batch is the rows of one transaction, if not the usual number.
	batch int
	file  func(*sql.Rows, *store.Tx) error
}

func (t *takeover) copy(ctx context.Context, from table) error {
	if from.count == "" {
		from.count = "SELECT COUNT(*) FROM (" + from.query + ")"
	}
	if from.batch == 0 {
		from.batch = 64
	}
	var done, total int64
	if err := t.old.QueryRowContext(ctx, from.count).Scan(&total); err != nil {
		return unreadable(err)
	}
	rows, err := t.old.QueryContext(ctx, from.query)
	if err != nil {
		return unreadable(err)
	}
	defer func() { _ = rows.Close() }()
	for more := rows.Next(); more; {
		if err := t.Store.Update(func(tx *store.Tx) error {
			for i := 0; more && i < from.batch; i++ {
				if err := from.file(rows, tx); err != nil {
					return err
				}
				done, more = done+1, rows.Next()
			}
			return nil
		}); err != nil {
			return fmt.Errorf("taking over the %s: %w", from.what, err)
		}
		t.Progress(from.what, done, total)
	}
	if err := rows.Err(); err != nil {
		return unreadable(err)
	}
	return nil
}
