package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

const (
	dataChannel = `"type":"channel","view":"data",`
	pngStart    = "\x89PNG\r\n\x1a\n"
)

func takesEmoji(s *settings.Settings) { s.Forms.Emoji = settings.Accept }

// emojiSet has so many emoji of one image.
func emojiSet(n int, image string) string {
	var all []string
	for i := range n {
		all = append(all, fmt.Sprintf(`"e%d":{"v":1,"type":"image/png","px":32,"data":%q,"unknown":[]}`, i, keys.B64([]byte(image))))
	}
	return `"emoji":{` + strings.Join(all, ",") + "}"
}

func TestRFC0056Section3_1_ReservedName(t *testing.T) {
	f := newFixture(t, takesEmoji)
	f.want(article.Syntax, f.manifest("alt.test.emoji", ""))
	f.want(article.Syntax, f.manifest("alt.test", dataChannel+emojiSet(1, pngStart)))
	f.Take(t, f.manifest("emoji", ""), f.manifest("alt.emoji.fans", ""), f.manifest("alt.test.emoji", dataChannel+emojiSet(1, pngStart)))
	f.want(article.Syntax, f.manifest("alt.test.emoji", dataChannel+`"title":"Ordinary from now on"`))
	f.take(f.manifest("alt.test.emoji", dataChannel+emojiSet(0, "")))

	// As an older node would have stored it, with a field that is malformed too.
	old := f.manifest("alt.old.emoji", `"tags":"Old"`)
	m, err := manifest.Parse(old)
	if err == nil {
		err = f.Store.Update(func(tx *store.Tx) error { return f.Judge.Restorer(tx).Article(old, 1, f.now(), m) })
	}
	if err != nil {
		t.Fatal(err)
	}
	f.Settings.Forms.Emoji = "refuse"
	f.Take(t, f.post("author"), f.manifest("alt.old.emoji", `"title":"Still here"`))
}

func TestRFC0056Section3_2_Manifest(t *testing.T) {
	f := newFixture(t, takesEmoji)
	largest, one := pngStart+strings.Repeat("x", 1024-len(pngStart)), emojiSet(1, pngStart)
	for _, fields := range []string{
		`"view":"data",` + one, `"type":"channel",` + one, dataChannel + `"emoji":[]`,
		dataChannel + emojiSet(17, pngStart), dataChannel + emojiSet(1, largest+"x"), dataChannel + emojiSet(1, "GIF89a"),
		dataChannel + strings.Replace(emojiSet(1, "\xff\xd8\xff"), "png", "jpeg", 1),
		dataChannel + strings.Replace(one, `"px":32`, `"px":64`, 1), dataChannel + strings.Replace(one, `"e0"`, `"E0"`, 1),
	} {
		f.want(article.Syntax, f.manifest("alt.test.emoji", fields))
	}
	f.take(f.manifest("alt.test.emoji", dataChannel+emojiSet(16, largest)))
}

func TestRFC0056Section5_OperatorsChoice(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", ""))
	set := f.want(article.Group, f.manifest("alt.test.emoji", dataChannel+emojiSet(1, pngStart)))
	f.Settings.NewGroups = "manual"
	takesEmoji(f.Settings)
	f.take(set)
	f.want(article.Group, f.manifest("alt.other.emoji", dataChannel+emojiSet(1, pngStart)))
	if err := f.Judge.RefuseBlob(blob.ID([]byte(pngStart+"bad")), "a reason"); err != nil {
		t.Fatal(err)
	}
	f.want(article.Permission, f.manifest("alt.test.emoji", dataChannel+emojiSet(1, pngStart+"bad")))
}
