package node

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
)

const withSource = "[network]\nsources = [\"127.0.0.1:1\"]\n"

// household is a node that is not serving, with a clock that the test sets.
type household struct {
	*Node
	t    testing.TB
	toml string
	now  time.Time
}

func (h *household) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func openHousehold(t testing.TB, dir, toml string, now time.Time) *household {
	h := &household{t: t, toml: toml, now: now}
	settings, _, err := ParseSettings([]byte(articletest.CheapNode + toml))
	h.must(err)
	h.Node, err = Open(Options{Dir: dir, Settings: settings, Now: func() time.Time { return h.now }, Log: slog.New(slog.DiscardHandler)})
	h.must(err)
	t.Cleanup(func() { h.must(h.Close()) })
	return h
}

func (h *household) take(from rules.Origin, articles ...*article.Article) {
	h.t.Helper()
	for _, a := range articles {
		h.must(h.judge.Accept(h.t.Context(), from, a.Raw)[0])
	}
}

func (h *household) restored() (*household, Exported, string) {
	var export bytes.Buffer
	count, err := h.Export(h.t.Context(), &export)
	h.must(err)
	dir := h.t.TempDir()
	h.must(Restore(h.t.Context(), dir, [32]byte{}, bytes.NewReader(export.Bytes())))
	return openHousehold(h.t, dir, h.toml, h.now), count, export.String()
}

func TestLocalGroupsComeBackAtAnyAgeAndWithdrawalsStay(t *testing.T) {
	h := openHousehold(t, t.TempDir(), "retention_days = 4000\n[blobs]\nenabled = true\nretention_days = 4000\n"+withSource, time.Now())
	ann, file := articletest.Key("ann"), []byte("\x89PNG of the cat")
	family := articletest.Manifest(t, ann, "family", h.now, `"local":true,"retention_days":3650,"attachments":{"max_size":1000,"types":["image/*"]}`)
	post := func(body string, headers ...string) *article.Article {
		return articletest.Post(t, ann, family.Group, h.now, body, headers...)
	}
	regretted, misspelt := post("regretted"), post("mispelt")
	mended := post("misspelt <no more>, é", "Supersedes: "+misspelt.ID.String())
	id := blob.ID(file)
	photo, err := article.Sign(t.Context(), articletest.Draft(family.Group, h.now, "the cat", "From: ann", "Subject: a photo",
		fmt.Sprintf("Blobs: %s=%d", id, len(file)), fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d", id, len(file))),
		ann, postage.Floor+postage.BlobBits(int64(len(file))))
	h.must(err)
	h.take(rules.Origin{}, family, regretted, misspelt, mended, articletest.Control(t, ann, family.Group, h.now, "cancel "+regretted.ID.String(), ""))
	h.take(rules.Origin{Staged: map[string][]byte{id: file}}, photo)
	unwanted := articletest.Manifest(t, ann, "unwanted", h.now, "").Group
	_, err = h.DropGroup(unwanted)
	h.must(errors.Join(err, h.RefuseBlob(blob.ID([]byte("unwanted")), "a reason")))
	h.now = h.now.Add(3000 * manifest.Day)

	back, count, text := h.restored()
	if want := (Exported{Articles: 4, LocalGroups: 1, Blobs: 1}); count != want {
		t.Errorf("counted %+v", count)
	}
	if !strings.Contains(text, "misspelt <no more>, é") || strings.Contains(text, "regretted") {
		t.Errorf("the export should be readable, and lack what was withdrawn:\n%s", text)
	}
	back.must(back.judge.Maintain(t.Context()))
	for _, a := range []*article.Article{family, mended, photo} {
		got, err := back.judge.Article(a.ID)
		if want, _ := h.judge.Article(a.ID); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q came back as %+v, %v", a.Body, got, err)
		}
	}
	if data, err := back.judge.Blob(id); !bytes.Equal(data, file) {
		t.Error("the file is lost:", err)
	}
	for _, a := range []*article.Article{regretted, misspelt} {
		back.judge.Accept(t.Context(), rules.Origin{}, a.Raw)
		if _, err := back.judge.Article(a.ID); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%q could be posted again", a.Body)
		}
	}
	if back.judge.Removed(unwanted) != rules.ByOperator || back.judge.BlobStatus(blob.ID([]byte("unwanted"))) != rules.BlobRefused {
		t.Error("a drop or a refusal is forgotten")
	}
}

func TestOthersPostsAreExportedOnlyIfTheyCannotBeFetchedAgain(t *testing.T) {
	const peer = "[[peer]]\nname = \"p\"\naddress = \"127.0.0.1:1\"\npassword = \"a long enough password\"\n"
	for toml, whole := range map[string]bool{
		withSource: false, peer + "pull = \"*\"\n": false,
		"": true, peer + "pull = \"\"\n": true, "archive = true\n" + withSource: true,
	} {
		h := openHousehold(t, t.TempDir(), toml, time.Now())
		bob, from := articletest.Key("bob"), rules.Origin{Peer: true, Name: "p", Pulled: true}
		group := articletest.Manifest(t, bob, "news", h.now, "")
		theirs, ours := articletest.Post(t, bob, group.Group, h.now, "theirs"), articletest.Post(t, bob, group.Group, h.now, "ours")
		h.take(from, group, theirs)
		h.take(rules.Origin{}, ours)

		back, count, _ := h.restored()
		_, lacksTheirs := back.judge.Article(theirs.ID)
		if _, lacksOurs := back.judge.Article(ours.ID); count.Whole != whole || (lacksTheirs == nil) != whole || lacksOurs != nil {
			t.Errorf("%q: %+v; theirs: %v; ours: %v", toml, count, lacksTheirs, lacksOurs)
		}
		if !whole {
			back.take(from, theirs)
		}
	}
}

func TestRestoreNamesAFaultyExport(t *testing.T) {
	const end = `{"end":{}}` + "\n"
	for export, want := range map[string]string{
		"": "end is missing", `{"gone":1}` + "\n": "end is missing", end + end: "follows their end", "{\n": "JSON",
		strings.Repeat(" ", MaxExportLine) + end: "over 8 MiB", `{"high":{"group":"g","number":-1}}` + "\n" + end: "number -1",
	} {
		if err := Restore(t.Context(), t.TempDir(), [32]byte{}, strings.NewReader(export)); !errors.Is(err, ErrExport) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v", export, err)
		}
	}
}

// FuzzRestore demands that whatever is restored opens as a node, and can be exported again.
func FuzzRestore(f *testing.F) {
	h := openHousehold(f, f.TempDir(), "", time.Now())
	group := articletest.Manifest(f, articletest.Key("ann"), "family", h.now, `"local":true`)
	h.take(rules.Origin{}, group, articletest.Post(f, articletest.Key("ann"), group.Group, h.now, "hello"))
	_, _, text := h.restored()
	f.Add(text)
	f.Add(`{"fact":{"subject":{"base64":"/w=="}}}` + "\n" + `{"blob":{"id":"b","data":"AA=="}}` + "\n" + `{"gone":1}` + "\n" + `{"end":{}}`)
	f.Fuzz(func(t *testing.T, export string) {
		dir := t.TempDir()
		if err := Restore(t.Context(), dir, [32]byte{}, strings.NewReader(export)); err == nil {
			if _, err := openHousehold(t, dir, "", h.now).Export(t.Context(), io.Discard); err != nil {
				t.Error(err)
			}
		} else if !errors.Is(err, ErrExport) {
			t.Error(err)
		}
	})
}
