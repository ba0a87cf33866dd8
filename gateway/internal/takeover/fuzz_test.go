package takeover

import (
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

// FuzzRead fills the cells whose text is parsed. Much of it is strangers', so none may hold up the takeover.
func FuzzRead(f *testing.F) {
	id, key := article.ID{1}.String(), articletest.Key("author").Public().String()
	f.Add("nostr", "in", "ws://x", id, key, "", int64(1))
	f.Add("nostr", "out", "export-due:"+id, id, key, "", int64(1))
	f.Add("unseenet", "peer", "portal-due:g|matrix|#club:x:"+id, id, key, "", int64(700))
	f.Add("matrix", "out", "#cake:x", id, "", "\nRoom id:  !cake\nInvited by: @a:x", int64(9))
	f.Add("join", "in", "g|"+key, id, key, "\nIts operator: "+key+"\nContact: x", int64(-1))
	f.Fuzz(func(t *testing.T, network, direction, source, id, author, detail string, number int64) {
		path := filepath.Join(t.TempDir(), "state.sqlite")
		db, err := sql.Open("sqlite", path)
		if err != nil {
			t.Fatal(err)
		}
		_, err = db.ExecContext(t.Context(), `PRAGMA synchronous = OFF; BEGIN;
			CREATE TABLE ids AS SELECT ?1 network, ?2 direction, ?3 foreign_id, ?4 unseenet_id, 'g' group_id, ?7 at;
			CREATE TABLE authors AS SELECT ?1 network, ?3 foreign_id, ?5 author;
			CREATE TABLE exports AS SELECT ?5 author, ?7 at;
			CREATE TABLE cursor AS SELECT ?1 network, ?3 source, ?7 high;
			CREATE TABLE desk AS SELECT ?1 network, ?3 source, 'pending' status, NULL name, ?4 request, NULL reason, ?6 detail, ?7 at;
			CREATE TABLE peers (group_id, key); COMMIT`, network, direction, source, id, author, detail, number)
		if err := errors.Join(err, db.Close()); err != nil {
			t.Fatal(err)
		}
		s, err := Read(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		parsed, isID := article.ParseID(id)
		imported := slices.ContainsFunc(s.Group("g", network).Imports, func(i engine.Import) bool { return i.Article == parsed })
		if imported != (isID && (direction == "in" || direction == "peer")) {
			t.Errorf("read as %+v", s.Group("g", network))
		}
	})
}
