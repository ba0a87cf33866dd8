package blob_test

import (
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/vectors"
)

func TestVectors(t *testing.T) {
	for _, v := range vectors.Load[[]struct {
		ID     string
		Octets vectors.Hex `json:"octets_hex"`
	}](t, "ids.json") {
		if got := blob.ID(v.Octets); got != v.ID || !blob.ValidID(got) || blob.ValidID(got[:len(got)-1]) {
			t.Errorf("%x is %s", v.Octets, got)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	id := blob.ID(nil)
	f.Add(id+"=9", "Attachment-1", id+"; type=a/b; size=9; name=YQ; key=x")
	f.Fuzz(func(t *testing.T, blobs, name, attachment string) {
		m := article.Message{}.With("Blobs", blobs).With(name, attachment)
		refs, _ := blob.Refs(m)
		if len(refs) > blob.MaxPerArticle || blob.Total(refs) > blob.MaxTotal {
			t.Fatal(refs)
		}
		attachments, _ := blob.Attachments(m)
		for _, a := range attachments {
			refs = append(refs, a.Ref)
		}
		for _, ref := range refs {
			if !blob.ValidID(ref.ID) || ref.Size < 0 {
				t.Fatal(ref)
			}
		}
	})
}
