package reading

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/emoji"
)

func FuzzCard(f *testing.F) {
	id := article.ID{1}.String()
	f.Add("", "chat", id+" "+id, id, "", "nostr")
	f.Add("pin "+id, "", "", "", "", "")
	f.Add("", "Reaction", id, "", "👍", "matrix")
	f.Fuzz(func(t *testing.T, control, declared, references, supersedes, given, network string) {
		m := article.Message{}.With("Control", control).With("Message-Kind", declared).With("References", references).
			With("Supersedes", supersedes).With("Reaction", given).With("Origin-Network", network).With("Origin-ID", given)
		a := &article.Article{Message: m}
		c := (&Visit{l: New(Options{})}).cardOf(a, 1)
		if c.kind >= otherControl != (len(a.Control()) > 0) || c.emoji != "" && !emoji.Valid(c.emoji) || len(c.replaces) > 32 || len(c.claim.network) > 64 {
			t.Errorf("read as %+v", c)
		}
	})
}

func FuzzIsPicture(f *testing.F) {
	var asPNG, asJPEG bytes.Buffer
	dot := image.NewGray(image.Rect(0, 0, 1, 1))
	if png.Encode(&asPNG, dot) != nil || jpeg.Encode(&asJPEG, dot, nil) != nil {
		f.Fatal("no seeds")
	}
	f.Add(asPNG.Bytes())
	f.Add(asJPEG.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		size, format, err := image.DecodeConfig(bytes.NewReader(data))
		for _, mediaType := range []string{"image/png", "image/jpeg", "image/svg+xml"} {
			if IsPicture(mediaType, data) && (err != nil || mediaType != "image/"+format || float64(size.Width)*float64(size.Height) > maxPixels) {
				t.Errorf("shown as %s, though it is %q of %d by %d: %v", mediaType, format, size.Width, size.Height, err)
			}
		}
	})
}
