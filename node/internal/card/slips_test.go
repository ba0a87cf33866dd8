package card

import (
	"testing"
	"time"

	"unseenet-box/internal/articletest"
)

func TestLongRetentionOutlastsAForgottenConfig(t *testing.T) {
	withBox(t, "retention_days = 365\n[blobs]\nretention_days = 200\n", func(b *box) {
		b.group = b.take(articletest.Manifest(t, articletest.Key("owner"), "alt.family", time.Now(), `"retention_days":365`)).Group
		old := b.take(b.post(120 * day))
		b.open("retention_days = 1\n") // an operator's command
		b.start("")
		b.pass(day)
		b.serves(true, old)
		b.logged("keeps its longer retention")
		if b.days(365, 365); b.o.Settings.Blobs.Retention != 200*day {
			t.Errorf("blobs are kept for %v", b.o.Settings.Blobs.Retention)
		}

		b.start("retention_days = 36\n")
		b.logged("shorter than it was")
		b.pass(time.Hour)
		b.start("")
		b.days(90, 90)
		b.start("retention_days = 365\n")
		b.serves(false, old)
	})
}

func TestASlipInTheSizeCanBePutRight(t *testing.T) {
	const meant = "[card]\nsize = \"4 GB\"\n"
	withBox(t, meant, func(b *box) {
		posts := b.fill(10)
		b.start(smallCard)
		b.pass(9 * time.Minute)
		b.serves(true, posts...)
		b.logged("under half of what the store holds")

		b.start(smallCard)
		b.pass(11 * time.Minute)
		if b.serves(false, posts[0]); b.o.Store.Stats().DiskBytes > 4_000_000 {
			t.Errorf("the size does not hold: %+v", b.o.Store.Stats())
		}
	})
}

func TestAnArchiveIsSlowToGiveWayToAnotherProgram(t *testing.T) {
	withBox(t, "archive = true\n", func(b *box) {
		posts := b.fill(5)
		b.disk.SetFree(0)
		b.pass(39 * day)
		b.serves(true, posts...)
		b.pass(3 * day)
		b.serves(false, posts[0])
	})
}
