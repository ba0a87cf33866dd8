package takeover

import (
	"bytes"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
)

// The suite internal/interop/standin reads a file that the reference wrote. This is one that it was killed over.
func TestWhatAKillLeftIsReadAndNotChanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state?.sqlite")
	if _, err := Read(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without a file: %v", err)
	}
	db, err := sql.Open("sqlite", "file:"+filepath.Dir(path)+"/state%3F.sqlite")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	author := articletest.Key("author")
	lost, kept := articletest.Post(t, author, "a@ph5fc5hop5232qsz", time.Now(), "1").ID, articletest.Post(t, author, "a@ph5fc5hop5232qsz", time.Now(), "2").ID
	_, err = db.ExecContext(t.Context(), `PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
		CREATE TABLE ids (network, foreign_id, unseenet_id, group_id, direction, at);
		CREATE TABLE authors (network, foreign_id, author); CREATE TABLE exports (author, at);
		INSERT INTO ids VALUES ('nostr', 'e1', '`+lost.String()+`', 'g', 'out', 100), ('nostr', 'e2', '`+kept.String()+`', 'g', 'out', 200),
			('nostr', 'i1', '`+kept.String()+`', 'g', 'in', 1), ('nostr', 'cancel:i1', '`+lost.String()+`', 'g', 'cancel', 2);
		INSERT INTO exports VALUES ('`+author.Public().String()+`', 201)`)
	log, unread := os.ReadFile(path + "-wal")
	if err != nil || unread != nil || len(log) == 0 {
		t.Fatal(err, unread)
	}
	s, err := Read(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	g := s.Group("g")
	if len(s.Settled) != 2 || len(g.Exports) != 1 || g.Exports[0].Article != kept || g.Exports[0].Author != author.Public() {
		t.Errorf("only the second export has a known author: %+v", g.Exports)
	}
	if len(g.Imports) != 1 || !g.Imports[0].Cancelled || s.Imported["nostr"] != 1 {
		t.Errorf("imports: %+v", g.Imports)
	}
	if after, _ := os.ReadFile(path + "-wal"); !bytes.Equal(after, log) {
		t.Error("the write-ahead log has changed")
	}
}
