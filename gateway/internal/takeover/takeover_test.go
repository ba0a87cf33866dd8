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

	"unseenet-box/internal/article"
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
	g := s.Group("g", "nostr")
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

func TestEachNetworkAndEachPortalKeepsItsOwnPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.sqlite")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	author, sent, submitted := articletest.Key("author").Public(), article.ID{1}, article.ID{2}
	_, err = db.ExecContext(t.Context(), `PRAGMA synchronous = OFF;
		CREATE TABLE ids (network, foreign_id, unseenet_id, group_id, direction, at); CREATE TABLE authors (network, foreign_id, author);
		CREATE TABLE exports (author, at); CREATE TABLE cursor (network, source, high); CREATE TABLE matrix_rooms (source, room_id);
		CREATE TABLE desk (network, source, status, name, request, reason, detail, at); CREATE TABLE peers (group_id, key);
		INSERT INTO ids VALUES ('nostr', 'e1', '`+sent.String()+`', 'club', 'out', 100), ('matrix', '$2', '`+submitted.String()+`', 'room', 'out', 100);
		INSERT INTO exports VALUES ('`+author.String()+`', 500);
		INSERT INTO matrix_rooms VALUES ('#tea:x', '!tea');
		INSERT INTO cursor VALUES ('matrix', '!tea', 1500), ('usenet', 'comp.misc', 42), ('unseenet', 'portal:club|nostr|ws://x''club', 3),
			('unseenet', 'portal-due:club|matrix|#club:x:`+sent.String()+`', 700);
		INSERT INTO desk VALUES ('matrix', '#cake:x', 'approved', 'matrix.x.cake', NULL, NULL, 'It invited.'||char(10)||'Room id:    !cake', 9)`)
	s, unread := Read(t.Context(), path)
	if err != nil || unread != nil {
		t.Fatal(err, unread)
	}
	if s.Matrix[s.Rooms["#tea:x"]].UnixMilli() != 1500 || s.Usenet["comp.misc"] != 42 || len(s.Invitations) != 1 || s.Invitations[0].Room != "!cake" {
		t.Errorf("%+v", s)
	}
	if done, waiting := s.Group("club", "nostr"), s.Group("club", "matrix"); len(done.Settled) != 1 || len(waiting.Settled) != 0 || waiting.Due[sent].Unix() != 700 {
		t.Errorf("what one portal has sent waits at the other: %+v, %+v", done, waiting)
	}
	if exports := s.Group("room", "matrix").Exports; len(s.Settled) != 1 || len(exports) != 1 || exports[0].Author != author {
		t.Errorf("a portal's export takes a submission's author: %+v", exports)
	}
}
