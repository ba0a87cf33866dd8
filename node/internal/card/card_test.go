package card

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/postage"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store/disk/simdisk"
)

func (b *box) control(who, control string, age time.Duration) *article.Article {
	return articletest.Control(b.t, articletest.Key(who), b.group, time.Now().Add(-age), control, "")
}

func TestWindowIsShortenedAndLengthened(t *testing.T) {
	withBox(t, smallCard, func(b *box) {
		posts := b.fill(8)
		oldest, newest := posts[0], posts[len(posts)-1]
		b.logged("retention is shortened")
		if !b.o.Judge.LetGo(oldest.ID) || b.o.Judge.LetGo(newest.ID) {
			t.Error("what was given up is not told from what was not")
		}
		for range 2 {
			b.days(10, 16)
			b.serves(false, oldest)
			b.serves(true, posts[len(posts)-40:]...)
			b.refuses(oldest, article.Date, fmt.Sprintf("%d days here, shortened", b.Status().Days))
			b.start(smallCard)
		}
		days := b.Status().Days
		b.pass(3 * day)
		b.days(days+3, days+3)

		b.start("[card]\nsize = \"9 MB\"\n")
		b.logged("there is room again")
		b.days(90, 90)
		if b.take(oldest); b.o.Judge.Lengthenings() != 1 || b.o.Judge.LetGo(oldest.ID) {
			t.Error("what was given up would not be pulled again")
		}
	})
}

func TestWindowComesBackWithTheRoom(t *testing.T) {
	withBox(t, smallCard, func(b *box) {
		b.fill(5)
		b.days(10, 30)
		_, err := b.o.Judge.DropGroup(b.group)
		b.ok(err)
		b.pass(2 * time.Hour)
		b.days(90, 90)
	})
}

func TestStateAndWithdrawalsOutlastAShortWindow(t *testing.T) {
	withBox(t, smallCard, func(b *box) {
		pinned, regretted, cancelled, late := b.take(b.post(60*day)), b.take(b.post(61*day)), b.take(b.post(62*day)), b.post(63*day)
		pins := []*article.Article{b.take(b.control("owner", "pin "+pinned.ID.String(), 59*day)), b.take(b.control("owner", "pin "+regretted.ID.String(), 59*day))}
		b.take(b.control("author", "cancel "+cancelled.ID.String(), 58*day))
		b.take(b.control("author", "cancel "+late.ID.String(), 58*day))
		busy := b.group
		b.group = b.take(articletest.Manifest(b.t, articletest.Key("owner"), "home", time.Now(), `"local":true`)).Group
		home, local := b.group, b.take(b.post(80*day))
		b.group = busy

		posts := b.fill(5)
		b.serves(true, append(pins, pinned, regretted, local)...)
		b.refuses(cancelled, article.Duplicate, "")
		b.take(b.control("author", "cancel "+regretted.ID.String(), 57*day))
		b.serves(false, regretted, posts[0])
		b.take(b.control("owner", "pin "+posts[0].ID.String(), 38*day))
		if b.o.Judge.LetGo(posts[0].ID) {
			t.Error("a pinned post would not be fetched again")
		}
		b.take(posts[0])
		b.group = home
		b.take(b.post(85 * day))

		b.start("")
		b.refuses(cancelled, article.Duplicate, "")
		b.refuses(late, article.Permission, "cancelled")
	})
}

func TestFilesAndReactionsGoWithTheirPosts(t *testing.T) {
	withBox(t, smallCard+"[blobs]\nenabled = true\n", func(b *box) {
		b.group = b.take(articletest.Manifest(b.t, articletest.Key("owner"), "alt.files", time.Now(), `"reactions":"any","attachments":{"max_size":1048576}`)).Group
		var posts []*article.Article
		var files []string
		var reaction *article.Article
		for n := range 30 {
			file := fmt.Appendf(make([]byte, 200_000), "%d", n)
			id := blob.ID(file)
			draft := articletest.Post(b.t, articletest.Key("author"), b.group, time.Now().Add(time.Duration(n-30)*day), "a picture",
				fmt.Sprintf("Blobs: %s=%d", id, len(file)), fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d", id, len(file))).Message
			a, err := article.Sign(b.t.Context(), draft, articletest.Key("author"), postage.Floor+postage.BlobBits(int64(len(file))))
			b.ok(err)
			b.ok(b.o.Judge.Accept(b.t.Context(), rules.Origin{Staged: map[string][]byte{id: file}}, a.Raw)[0])
			if posts, files = append(posts, a), append(files, id); n == 0 {
				reaction = b.take(articletest.Post(b.t, articletest.Key("reader"), b.group, time.Now(), "👍",
					"Subject:", "Message-Kind: reaction", "Reaction: 👍", "References: "+a.ID.String()))
			}
		}
		b.pass(time.Hour)
		b.days(11, 16)
		b.serves(false, posts[0], reaction)
		b.serves(true, posts[19:]...)
		if stats := b.o.Store.Stats(); stats.DiskBytes > 4_000_000 || stats.Blobs > 16 || b.o.Judge.BlobStatus(files[19]) != rules.BlobHeld {
			t.Errorf("%+v", stats)
		}
	})
}

// untilPutOff posts fresh articles, and checks the first verdict against one.
func (b *box) untilPutOff(words string) {
	b.t.Helper()
	var err error
	for err == nil {
		err = b.offer(b.post(0))
	}
	if article.ReasonOf(err) != article.Later || !strings.Contains(err.Error(), words) {
		b.t.Fatalf("got %v, want later with %q", err, words)
	}
}

func TestFloodLeavesMinDays(t *testing.T) {
	withBox(t, smallCard+"min_days = 3\n", func(b *box) {
		older, recent := b.take(b.post(4*day)), b.take(b.post(2*day))
		b.untilPutOff("raise [card] size")
		b.pass(time.Minute)
		b.logged("the newest posts fill")
		b.serves(true, recent)
		b.serves(false, older)
		b.days(3, 4)
		b.take(b.control("author", "cancel "+recent.ID.String(), 0))
		b.pass(3*day + 2*time.Hour)
		b.take(b.post(0))
	})
}

func TestStateBeyondTheSizeIsExplained(t *testing.T) {
	withBox(t, "", func(b *box) {
		public, next := b.take(b.post(50*day)), b.post(0)
		b.group = b.take(articletest.Manifest(b.t, articletest.Key("owner"), "home", time.Now(), `"local":true`)).Group
		local := b.fill(4)
		b.start(smallCard)
		b.pass(day)
		b.logged("nothing is deleted; raise [card] size")
		b.refuses(next, article.Later, "raise [card] size")
		b.serves(true, append(local, public)...)
		if b.days(90, 90); !strings.Contains(b.Status().Cause, "group state") {
			t.Errorf("%+v", b.Status())
		}
	})
}

func (b *box) moveTo(free int64) {
	b.stop()
	b.disk = simdisk.New()
	b.disk.SetFree(free)
	b.start("")
	b.take(articletest.Manifest(b.t, articletest.Key("owner"), "alt.busy", time.Now(), ""))
}

func TestSmallDiskNeedsNoSize(t *testing.T) {
	withBox(t, "", func(b *box) {
		b.moveTo(5_000_000)
		posts := b.fill(10)
		b.days(9, 17)

		held := b.o.Store.Stats().Articles
		b.disk.SetFree(0) // another program takes the rest
		b.untilPutOff("disk is full")
		b.pass(day)
		b.start("")
		b.pass(day)
		if stats := b.o.Store.Stats(); stats.Articles < held*4/5 {
			t.Fatalf("%d of %d articles are left after two days", stats.Articles, held)
		}
		b.pass(3 * day) // and keeps it
		b.take(b.post(0))
		b.serves(true, posts[len(posts)-20:]...)
	})
}

func TestOpeningAloneRemovesNothing(t *testing.T) {
	withBox(t, "archive = true\n", func(b *box) {
		posts := b.fill(5)
		b.pass(60 * day)
		b.open("archive = false\nretention_days = 1\n" + smallCard)
		b.pass(day)
		b.start("")
		b.serves(true, posts...)
	})
}

func TestArchiveOutlastsAForgottenConfig(t *testing.T) {
	withBox(t, "archive = true\nretention_days = 5\n[blobs]\nretention_days = 900\n", func(b *box) {
		a := b.take(b.post(0))
		b.start("retention_days = 5\n")
		b.logged("stays one")
		b.pass(8 * day)
		if b.serves(true, a); !b.Status().Remembered || b.o.Settings.Blobs.Retention != 900*day {
			t.Errorf("%+v, and blobs are kept for %v", b.Status(), b.o.Settings.Blobs.Retention)
		}
		b.start("retention_days = 5\narchive = false\n")
		b.logged("no longer an archive")
		b.pass(time.Hour)
		b.start("retention_days = 5\narchive = true\n")
		b.serves(false, a)
	})
}

func TestArchiveGivesUpItsOldestFirst(t *testing.T) {
	withBox(t, "archive = true\nretention_days = 2\n"+smallCard, func(b *box) {
		var posts []*article.Article
		for range 100 {
			posts = append(posts, b.take(b.post(0)))
			b.pass(2 * time.Hour)
		}
		b.logged("the archive has given up its oldest")
		b.serves(false, posts[:30]...)
		b.serves(true, posts[60:]...)
		b.days(2, 2)
	})
}

func TestWearIsCountedAcrossRestarts(t *testing.T) {
	withBox(t, "", func(b *box) {
		const hourly = 10_000_000
		for hour := range 50 * 24 {
			b.mu.Lock()
			b.reading = Reading{Own: b.reading.Own + hourly/2, Device: b.reading.Device + hourly, Capacity: 32_000_000_000}
			b.mu.Unlock()
			if b.pass(time.Hour); hour%400 == 0 { // the kernel counts from nothing again
				b.stop()
				b.reading = Reading{}
				b.start("")
			}
		}
		w := b.Status().Wear
		full := b.ledger.Days[w.Days-2]
		years := (32e9*50 - 50*24*hourly) / (24 * hourly) / 365.25
		if w.Days != keptDays || full.Device != 24*hourly || full.Own != 12*hourly || w.Total != 50*24*hourly || math.Abs(w.Years/years-1) > 0.01 {
			t.Errorf("want %.1f years, got %+v", years, w)
		}
		if b.start("[card]\nendurance = \"100 GB\"\n"); math.Abs(b.Status().Wear.Years-1) > 0.02 {
			t.Errorf("with the maker's figure: %+v", b.Status().Wear)
		}
	})
}

func TestIdleCardIsWrittenOnceADay(t *testing.T) {
	withBox(t, "", func(b *box) {
		b.pass(day + time.Hour)
		syncs := 0
		b.disk.Before(func(op simdisk.Op, _ string) error {
			b.mu.Lock()
			defer b.mu.Unlock()
			if op == simdisk.Sync {
				syncs++
			}
			return nil
		})
		b.pass(10 * day)
		b.mu.Lock()
		defer b.mu.Unlock()
		if syncs != 10 {
			t.Errorf("%d syncs in ten days", syncs)
		}
	})
}

func TestMeterSeesASyncedFile(t *testing.T) {
	dir, err := os.MkdirTemp("/var/tmp", "") // /tmp may be in memory
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	const size = 1 << 20
	meter := Meter(dir)
	before := meter()
	file, err := os.OpenFile(filepath.Join(dir, "file"), os.O_CREATE|os.O_WRONLY|os.O_SYNC, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.Write(make([]byte, size)); err != nil {
		t.Fatal(err)
	}
	if now := meter(); now.Own-before.Own < size || now.Device != 0 && now.Device-before.Device < size || now.Capacity < size {
		t.Errorf("from %+v to %+v", before, now)
	}
}
