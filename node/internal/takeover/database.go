package takeover

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // pure Go, so the binary stays static
)

const databaseName = "articles.sqlite"

// readDatabase hands use one view of the old node's database, and changes nothing in from.
func readDatabase(ctx context.Context, from, scratch string, use func(*sql.Tx) error) error {
	path, err := filepath.Abs(filepath.Join(from, databaseName))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return fmt.Errorf("%s is not the data folder of an unseenet-node that has run: %w", from, err)
	}
	mode := "ro"
	// A node that was killed leaves a journal, and reading then means rolling
	// back. That is done on a copy.
	if journal, err := os.Stat(path + "-journal"); err == nil && journal.Size() > 0 {
		dir, err := os.MkdirTemp(scratch, "takeover")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		copied, err := filepath.Abs(filepath.Join(dir, databaseName))
		if err := errors.Join(err, copyFile(copied, path), copyFile(copied+"-journal", path+"-journal")); err != nil {
			return fmt.Errorf("copying the database, which was not closed cleanly: %w", err)
		}
		path, mode = copied, "rw"
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=" + mode}).String())
	if err != nil {
		return unreadable(err)
	}
	defer func() { _ = db.Close() }()
	view, err := db.BeginTx(ctx, nil)
	if err != nil {
		return unreadable(err)
	}
	defer func() { _ = view.Rollback() }()
	return use(view)
}

func unreadable(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%s cannot be read (%w); stop unseenet-node if it is running, and see that version 0.5.0 starts on that folder", databaseName, err)
}

func copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
