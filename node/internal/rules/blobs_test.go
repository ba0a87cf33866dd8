package rules_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/postage"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

func blobNode(t *testing.T, changes ...func(*settings.Settings)) *fixture {
	f := newFixture(t, append(changes, func(s *settings.Settings) { s.Blobs.Enabled = true })...)
	f.take(f.manifest("alt.files", `"attachments":{"max_size":4194304,"types":["image/*"]}`))
	return f
}

// claiming posts an article that says how large its file is.
func (f *fixture) claiming(who string, file []byte, size int) *article.Article {
	id := blob.ID(file)
	draft := f.post(who, fmt.Sprintf("Blobs: %s=%d", id, size), fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d", id, size)).Message
	a, err := article.Sign(f.t.Context(), draft, articletest.Key(who), postage.Floor+postage.BlobBits(int64(size)))
	if err != nil {
		f.t.Fatal(err)
	}
	return a
}

// attaching stages a file, and writes an article with it.
func (f *fixture) attaching(who string, file []byte) *article.Article {
	f.from.Staged = map[string][]byte{blob.ID(file): file}
	return f.claiming(who, file, len(file))
}

func (f *fixture) blobIs(want rules.BlobStatus, file []byte) {
	f.t.Helper()
	data, _ := f.Judge.Blob(blob.ID(file))
	if got := f.Judge.BlobStatus(blob.ID(file)); got != want || bytes.Equal(data, file) != (want == rules.BlobHeld) {
		f.t.Fatalf("status %d with %d octets served, want %d", got, len(data), want)
	}
}

func TestBlobLivesWithItsArticles(t *testing.T) {
	f, file := blobNode(t), []byte("a picture")
	f.want(article.Blobs, f.claiming("author", file, len(file)))
	first := f.take(f.attaching("author", file))
	f.from.Staged = nil
	second := f.take(f.claiming("author", file, len(file)))
	f.take(f.control("author", "cancel", first))
	f.blobIs(rules.BlobHeld, file)
	f.take(f.post("author", naming("Supersedes", second)))
	f.blobIs(rules.BlobAbsent, file)
	if n := f.Store.Stats().Blobs; n != 0 {
		t.Errorf("%d blobs are still stored", n)
	}
}

func TestEditKeepsTheFileThatItStillHas(t *testing.T) {
	f, file := blobNode(t), []byte("a picture")
	first := f.take(f.attaching("author", file))
	f.from.Staged = nil
	f.take(articletest.Sign(t, articletest.Key("author"), first.With("Supersedes", first.ID.String())))
	f.blobIs(rules.BlobHeld, file)
}

func TestBlobRetentionSparesWhatIsPinned(t *testing.T) {
	f, passing, pinned := blobNode(t), []byte("passing"), []byte("pinned")
	post := f.take(f.attaching("author", passing))
	f.take(f.control("owner", "pin", f.take(f.attaching("author", pinned))))
	f.pass(30*day + time.Second)
	f.blobIs(rules.BlobAbsent, passing)
	f.maintain()
	f.serves(true, post)
	f.blobIs(rules.BlobHeld, pinned)
	if n := f.Store.Stats().Blobs; n != 1 {
		t.Errorf("%d blobs are stored", n)
	}
}

func TestKeptBlobsHaveALimit(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.files", `"attachments":{"max_size":4194304}`))
	for i, size := range []int{blob.MaxSize, blob.MaxSize} {
		f.take(f.control("owner", "pin", f.take(f.claiming("author", []byte{byte(i)}, size))))
	}
	f.want(article.Permission, f.control("owner", "pin", f.take(f.claiming("author", []byte("one more"), 1))))
}

func TestQuotas(t *testing.T) {
	f := blobNode(t, func(s *settings.Settings) { s.Blobs.DailyPerKey, s.Blobs.DailyPerGroup = 10, 15 })
	f.take(f.attaching("author", []byte("ten octets")))
	f.want(article.Quota, f.attaching("author", []byte("1")))
	f.take(f.attaching("other", []byte("five.")))
	f.want(article.Quota, f.attaching("third", []byte("1")))
	f.from = rules.Origin{Peer: true, Name: "peer"}
	if f.Judge.Awaits(f.take(f.claiming("third", []byte("2"), 1)).ID) {
		t.Error("a file over the quota is fetched")
	}
	f.from = rules.Origin{}
	f.pass(day)
	large := []byte("more than it says")
	f.attaching("author", large)
	f.want(article.Quota, f.claiming("author", large, 1))
	f.take(f.attaching("author", []byte("1")))
}

func TestPeersArticleAwaitsItsBlob(t *testing.T) {
	f, file, lost := blobNode(t), []byte("a picture"), []byte("never sent")
	f.from = rules.Origin{Peer: true, Name: "peer"}
	post := f.take(f.claiming("author", file, len(file)))
	<-f.Judge.BlobsWanted()
	f.Reopen(t)
	if all, err := f.Judge.Awaiting(); len(all) != 1 || all[0].ID != post.ID || all[0].Source != "peer" || all[0].Missing[0].ID != blob.ID(file) {
		t.Fatal(all, err)
	}
	f.blobIs(rules.BlobAwaited, file)
	for _, data := range [][]byte{[]byte("not asked for"), file} {
		if err := f.Judge.Deliver(data); err != nil || f.Judge.Awaits(post.ID) == bytes.Equal(data, file) {
			t.Fatalf("after %q: %v", data, err)
		}
	}
	f.blobIs(rules.BlobHeld, file)
	post = f.take(f.claiming("author", lost, len(lost)))
	if f.pass(10 * time.Minute); f.Judge.Awaits(post.ID) || f.Store.Stats().Blobs != 1 {
		t.Error("it waits for ever, or took a file that it did not ask for")
	}
}

func TestRefusals(t *testing.T) {
	f := blobNode(t, func(s *settings.Settings) {
		s.Avatars, s.Blobs.RefusalKeys = settings.Accept, []keys.Public{articletest.Key("trusted").Public()}
	})
	listed, own := []byte("\xff\xd8\xff listed"), []byte("own choice")
	f.take(f.attaching("author", listed))
	post := f.take(f.attaching("author", own))
	for _, who := range []string{"stranger", "trusted"} {
		f.blobIs(rules.BlobHeld, listed)
		f.take(articletest.Post(t, articletest.Key(who), f.group, f.now(), `{"blobs":["`+blob.ID(listed)+`",7],"v":1}`,
			"Content-Type: application/x-unseenet-blob-refusals"))
	}
	if err := f.Judge.RefuseBlob(blob.ID(own), "a reason"); err != nil {
		t.Fatal(err)
	}
	f.serves(true, post, f.take(f.attaching("author", own)))
	f.blobIs(rules.BlobRefused, listed)
	f.blobIs(rules.BlobRefused, own)
	f.want(article.Permission, f.manifest("avatar", `"avatar":{"v":1,"px":32,"type":"image/jpeg","data":"`+keys.B64(listed)+`"}`))
}

func TestPinsAheadOfTheirFilesKeepNoMoreThanTheLimit(t *testing.T) {
	f := blobNode(t)
	var files [][]byte
	for i := range 3 {
		files = append(files, bytes.Repeat([]byte{byte(i)}, 3<<20))
		f.pass(time.Hour)
		post := f.attaching("author", files[i])
		f.take(f.control("owner", "pin", post))
		f.take(post)
	}
	f.pass(31 * day)
	f.blobIs(rules.BlobAbsent, files[0])
	f.blobIs(rules.BlobHeld, files[1])
	f.blobIs(rules.BlobHeld, files[2])
}

func TestGroupRenewedLateStillHasItsFiles(t *testing.T) {
	f, file := blobNode(t), []byte("a picture")
	renew := func() {
		f.take(f.manifest("names", `"attachments":{"max_size":9},"expires":"`+f.now().Add(day).UTC().Format(time.RFC3339)+`"`))
	}
	renew()
	f.take(f.attaching("author", file))
	f.pass(2 * day)
	f.maintain()
	f.blobIs(rules.BlobAbsent, file)
	renew()
	f.blobIs(rules.BlobHeld, file)
}
