package peering

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
)

func FuzzBookmark(f *testing.F) {
	f.Add(bookmark{}.encode())
	f.Add(bookmark{bookmarkHead{7, basis{1}, 5}, []putOff{{article.ID{2}, 3}}}.encode())
	f.Add([]byte{2})
	f.Fuzz(func(t *testing.T, value []byte) {
		b, err := decodeBookmark(value)
		if err == nil && !bytes.Equal(b.encode(), value) || err != nil && b.Cursor != 0 {
			t.Fatalf("read as %+v, %v", b, err)
		}
	})
}

func FuzzDate(f *testing.F) {
	for _, text := range []string{"20261102093000", "20261102093000 UTC", "00000101000000", "99991231235959", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		theirs, err := parseDate(text)
		if err == nil && (!strings.HasPrefix(text, theirs.Format("20060102150405")) || theirs.Before(time.Unix(0, 0))) {
			t.Fatalf("read as %s", theirs)
		}
	})
}

func FuzzNotice(f *testing.F) {
	f.Add(291, "alt.test 7 "+article.ID{1}.String())
	f.Add(400, "stopping")
	f.Fuzz(func(t *testing.T, code int, text string) {
		group, id, ok := parseNotice(onntp.Answer{Code: code, Text: text})
		if ok && (code != 291 || group == "" || !strings.HasPrefix(strings.TrimSpace(text), group) || !strings.Contains(text, id.String())) {
			t.Fatalf("read as %q and %s", group, id)
		}
	})
}
