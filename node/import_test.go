package node_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vectors"
	"unseenet-box/node"
)

// holdings is what testdata/reference holds, by the node that made it.
type holdings struct {
	At     time.Time
	Groups map[string]struct {
		High     int64
		Current  article.ID `json:"current_manifest"`
		Articles map[int]article.ID
	}
	Seen    []article.ID          `json:"seen_but_not_held"`
	Removed map[string]article.ID `json:"removed_by_owner"`
	Dropped []string              `json:"dropped_by_operator"`
	Blobs   []string
}

func oldFolder(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "a folder? 100%")
	if err := os.CopyFS(dir, os.DirFS("testdata/reference")); err != nil {
		t.Fatal(err)
	}
	return dir
}

// changedFolder is oldFolder after some statements, in which ?1 stands for value.
func changedFolder(t *testing.T, statements, value string) string {
	dir := oldFolder(t)
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.Join(dir, "articles.sqlite")}).EscapedPath())
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.ExecContext(t.Context(), "PRAGMA synchronous = OFF; "+statements, value)
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // nothing for a folder
		files[path] = string(data)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

// imported gives a client of a node that has taken over from, and checks that from is unchanged.
func imported(t *testing.T, from string) (*onntp.Client, node.Imported, holdings) {
	t.Helper()
	want, before := vectors.Load[holdings](t, "reference.json"), contents(t, from)
	n := open(t, t.TempDir(), "require_peer_auth = false\n[blobs]\nenabled = true\n", func() time.Time { return want.At })
	var last node.Progress
	result, err := n.Import(t.Context(), from, func(p node.Progress) { last = p })
	if err != nil || last.Total == 0 || last.Done != last.Total {
		t.Fatalf("%v after %+v", err, last)
	}
	if !maps.Equal(before, contents(t, from)) {
		t.Error("the old folder was changed")
	}
	if _, err := n.Import(t.Context(), from, func(node.Progress) {}); err == nil {
		t.Error("imported into a node that holds articles")
	}
	c, _ := serve(t, n)
	return c, result, want
}

func wantsAll(t *testing.T, c *onntp.Client, want holdings) {
	t.Helper()
	is := func(raw []byte, id article.ID) bool {
		a, err := article.Read(raw)
		return err == nil && a.ID == id
	}
	for id, group := range want.Groups {
		current, _ := c.Manifests([]string{id})
		if g, err := c.Group(id); g.High != group.High || g.Count != int64(len(group.Articles)) || !is(current[id], group.Current) {
			t.Errorf("%s is %+v, %v", id, g, err)
		}
		for number, id := range group.Articles {
			if raw, err := c.Article(strconv.Itoa(number)); !is(raw, id) {
				t.Errorf("article %d: %v", number, err)
			}
		}
	}
	for group, id := range want.Removed {
		raw, _ := c.Article(id.String())
		if _, err := c.Group(group); !errors.Is(err, onntp.ErrRemoved) || !is(raw, id) {
			t.Errorf("%s: %v", group, err)
		}
	}
	for _, group := range want.Dropped {
		if answer, _ := c.Ask("GROUP "+group, 411); !strings.Contains(answer.Text, "dropped") {
			t.Errorf("%s: %v", group, answer)
		}
	}
	for _, id := range want.Seen {
		_, readErr := c.Article(id.String())
		if _, err := c.Ask("CHECK "+id.String(), 438); err != nil || !errors.Is(readErr, onntp.ErrNoArticle) {
			t.Errorf("%s: %v, %v", id, err, readErr)
		}
	}
}

func TestImport(t *testing.T) {
	c, result, want := imported(t, oldFolder(t))
	if result.Articles != 8 || result.Groups != 2 || result.Blobs != 1 || result.Skipped != nil {
		t.Errorf("%+v", result)
	}
	wantsAll(t, c, want)
	if data, err := c.Blob(blob.Ref{ID: want.Blobs[0], Size: 256}); blob.ID(data) != want.Blobs[0] {
		t.Error(err)
	}
}

func TestImportLeavesOutWhatIsDamaged(t *testing.T) {
	from := oldFolder(t)
	path := filepath.Join(from, "articles.sqlite")
	id := vectors.Load[holdings](t, "reference.json").Groups["inbox@rfozmgi7rxmiychh"].Articles[2]
	database, _ := os.ReadFile(path)
	err := os.WriteFile(path, bytes.ReplaceAll(database, []byte("Encrypted: sealed"), []byte("Encrypted: soiled")), 0o600)
	if err := errors.Join(err, os.RemoveAll(filepath.Join(from, "blobs"))); err != nil {
		t.Fatal(err)
	}
	c, result, _ := imported(t, from)
	if result.Articles != 7 || len(result.Skipped) != 2 || !strings.Contains(result.Skipped[0], id.String()) {
		t.Errorf("%+v", result)
	}
	if _, err := c.Ask("CHECK "+id.String(), 238); err != nil {
		t.Errorf("it cannot be fetched again: %v", err)
	}
}

// The peer got the article long before the old node's last pull, so only a pull from the beginning lists it.
func TestImportKeepsTheCursorUnlessAnArticleIsDamaged(t *testing.T) {
	want := vectors.Load[holdings](t, "reference.json")
	id, now := want.Groups["inbox@rfozmgi7rxmiychh"].Articles[2], want.At.Add(72*time.Hour)
	takenOver := func(from, settings string) *node.Node {
		n := open(t, t.TempDir(), settings, func() time.Time { return now })
		if _, err := n.Import(t.Context(), from, func(node.Progress) {}); err != nil {
			t.Fatal(err)
		}
		return n
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	peer := takenOver(oldFolder(t), "")
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		if err := peer.Serve(t.Context(), l); err != nil {
			t.Error(err)
		}
	})
	// puller is a node that was taken over after such a change to its database.
	puller := func(change string) *onntp.Client {
		from := changedFolder(t, fmt.Sprintf("INSERT INTO pull_state VALUES ('friend', %d); ", now.Unix())+change, id.String())
		c, _ := serve(t, takenOver(from, fmt.Sprintf("pull_interval = 1\n[[peer]]\nname = \"friend\"\naddress = %q\n", l.Addr())))
		return c
	}
	damaged := puller(`UPDATE articles SET raw = zeroblob(100) WHERE message_id = ?1`)
	neverHad := puller(`DELETE FROM articles WHERE message_id = ?1; DELETE FROM history WHERE message_id = ?1`)
	awaitArticle(t, damaged, id)

	poster, err := onntp.Dial(t.Context(), onntp.Direct, l.Addr().String(), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"alt.first", "alt.second"} { // the second shows that a whole pull has ended
		news := articletest.Manifest(t, articletest.Key("owner"), name, now, "")
		if err := poster.Post(news.Raw); err != nil {
			t.Fatal(err)
		}
		awaitArticle(t, neverHad, news.ID)
	}
	if _, err := neverHad.Article(id.String()); !errors.Is(err, onntp.ErrNoArticle) {
		t.Errorf("a sound node pulled from before its cursor: %v", err)
	}
}

func awaitArticle(t *testing.T, c *onntp.Client, id article.ID) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := c.Article(id.String()); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s was not pulled: %v", id, err)
		}
	}
}

func TestImportFromANodeKilledInAWrite(t *testing.T) {
	live, killed := filepath.Join(t.TempDir(), "live"), filepath.Join(t.TempDir(), "killed")
	copyErr := os.CopyFS(live, os.DirFS("testdata/reference"))
	db, err := sql.Open("sqlite", filepath.Join(live, "articles.sqlite"))
	if err := errors.Join(copyErr, err); err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	// So small a cache spills the open transaction into the database itself.
	_, err = db.Exec(`PRAGMA cache_size = 1; BEGIN; DELETE FROM groups; UPDATE articles SET raw = zeroblob(500000)`)
	if err := errors.Join(err, os.CopyFS(killed, os.DirFS(live))); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(killed, "articles.sqlite-journal")); err != nil {
		t.Fatal(err)
	}
	c, _, want := imported(t, killed)
	wantsAll(t, c, want)
}

func TestImportNamesWhatIsWrong(t *testing.T) {
	garbage := t.TempDir()
	if err := os.WriteFile(filepath.Join(garbage, "articles.sqlite"), bytes.Repeat([]byte("x"), 8192), 0o600); err != nil {
		t.Fatal(err)
	}
	for from, want := range map[string]string{t.TempDir(): "not the data folder", garbage: "cannot be read"} {
		if _, err := open(t, t.TempDir(), "", time.Now).Import(t.Context(), from, func(node.Progress) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q: %v", want, err)
		}
	}
}
