package directory

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/manifest"
)

type world struct {
	*testing.T
	node   *hometest.Node
	o      Options
	sample *article.Article
}

func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, node: hometest.NewNode(t, "")}
		text, err := os.ReadFile("testdata/announcement.json")
		w.must(err)
		var vector struct{ Article string }
		w.must(json.Unmarshal(text, &vector))
		w.sample, err = article.Read([]byte(vector.Article))
		w.must(err)
		n, err := gatewayed.ParseAnnouncement(w.sample)
		w.must(err)
		w.o = Options{
			Node: w.node.Connect(articletest.Key("gateway")), Journal: journal.Memory(nil), Announcement: n, Now: time.Now,
			Directory: manifest.GroupID("home.gateways", articletest.Key("owner").Public()),
		}
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) group(name, fields string) string {
	a := articletest.Manifest(w, articletest.Key("owner"), name, time.Now(), fields)
	w.node.Post(a)
	return a.Group
}

// start runs one pass of a new process, after which the directory must hold so many announcements. It gives the last.
func (w *world) start(want int) *article.Article {
	w.Helper()
	_, err := New(w.o).Pass(w.Context(), false)
	w.must(err)
	page, err := w.o.Node.Read(w.Context(), w.o.Directory, nil)
	w.must(err)
	all := slices.DeleteFunc(page.Articles, func(a *article.Article) bool { return a.Author != w.o.Node.Key() })
	if len(all) != want {
		w.Fatalf("%d announcements, want %d", len(all), want)
	}
	return all[want-1]
}

func TestAnnouncesOnAChangeAndWeekly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.group("home.gateways", `"view":"data"`)
		listing := `"type":"moderated","moderators":["` + w.o.Node.Key().String() + `"]`
		ours, theirs := w.group("nostr.ours", listing), w.group("nostr.theirs", `"type":"moderated"`)
		absent := w.o.Announcement.Groups[0]
		w.o.Announcement.Groups = []string{ours, theirs, absent}
		w.node.Post(articletest.Sign(w, articletest.Key("copycat"), w.o.Announcement.Draft(w.o.Directory, time.Now())))

		got := w.start(1)
		want, err := canon.Parse([]byte(strings.Replace(w.sample.Body, absent, ours, 1)))
		w.must(err)
		if strings.TrimSpace(got.Body) != string(want.Canonical()) || got.Get("Subject") != w.sample.Get("Subject") || got.Get("Content-Type") != w.sample.Get("Content-Type") {
			w.Fatalf("got %s", got.Raw)
		}
		time.Sleep(6 * manifest.Day)
		w.start(1)
		w.o.Journal = journal.Memory(nil)
		w.start(1)
		time.Sleep(manifest.Day - time.Hour)
		w.start(2)

		w.group("nostr.ours", `"type":"moderated","serial":2`)
		if got := w.start(3); strings.Contains(got.Body, ours) {
			w.Fatalf("a group that has removed the gateway is in %s", got.Body)
		}
		time.Sleep(10 * time.Minute) // the last two have one Date, so a later one settles it
		w.start(4)
		time.Sleep(manifest.Day)
		w.start(4)

		w.node.Wipe()
		w.group("home.gateways", `"view":"data"`)
		w.start(1)
	})
}

func TestMissingDirectoryIsNoFailure(t *testing.T) {
	inWorld(t, func(w *world) {
		a := New(w.o)
		if _, err := a.Pass(w.Context(), true); err != nil || !a.Status().Missing {
			w.Fatal(err, a.Status())
		}
		w.group("home.gateways", `"view":"data"`)
		w.o.Announcement.Policy = strings.Repeat("ø", 2048)
		if _, err := gatewayed.ParseAnnouncement(w.start(1)); err != nil {
			w.Fatal(err)
		}
		w.node.Stop()
		if _, err := a.Pass(w.Context(), true); err == nil || a.Status().Missing || a.Status().LastError == "" {
			w.Fatal(err, a.Status())
		}
		w.o.Directory = ""
		_, err := New(w.o).Pass(w.Context(), true)
		w.must(err)
	})
}

func TestRestsAfterARefusal(t *testing.T) {
	inWorld(t, func(w *world) {
		w.group("home.gateways", `"view":"data","banned":[{"key":"`+w.o.Node.Key().String()+`"}]`)
		a := New(w.o)
		for i, retryNow := range []bool{false, false, true} {
			if _, err := a.Pass(w.Context(), retryNow); (err == nil) != retryNow {
				w.Fatalf("pass %d: %v", i, err)
			}
			if i == 0 {
				w.group("home.gateways", `"view":"data","serial":2`)
			}
		}
		w.start(1)
	})
}
