package rules_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/postage"
	"unseenet-box/node/internal/nodetest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

func TestAcceptedMeansSynced(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", ""))
	if got := f.Store.LastSeq(); got != 1 {
		t.Fatalf("synced up to %d", got)
	}
	f.from = rules.Origin{Peer: true, Pulled: true}
	pulled := f.take(f.post("author"))
	f.from = rules.Origin{Peer: true}
	f.want(article.Duplicate, pulled)
	if got := f.Store.LastSeq(); got != 2 {
		t.Fatalf("a sender was told that we have an article, with the store synced up to %d", got)
	}
}

func TestEachArticleIsTakenOnce(t *testing.T) {
	f := newFixture(t)
	raws := [][]byte{f.manifest("alt.test", "").Raw}
	for range 40 { // more than one round holds
		raws = append(raws, f.post("author", "X-Filler: "+strings.Repeat("x", 20000)).Raw)
	}
	var taken atomic.Int64
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			for _, err := range f.Judge.Accept(t.Context(), rules.Origin{}, raws...) {
				if err == nil {
					taken.Add(1)
				} else if article.ReasonOf(err) != article.Duplicate {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	if g, err := f.Store.Group(f.group); taken.Load() != 41 || g.High != 41 {
		t.Errorf("took %d, and the group is %+v, %v", taken.Load(), g, err)
	}
}

func TestNodesOwnSizeLimit(t *testing.T) {
	f := newFixture(t, func(s *settings.Settings) { s.MaxSize = article.MinLimit })
	f.take(f.manifest("alt.test", ""))
	f.take(f.post("author", "X-Filler: "+strings.Repeat("x", article.MinLimit-1000)))
	f.want(article.Size, f.post("author", "X-Filler: "+strings.Repeat("x", article.MinLimit)))
}

// The fuzzer writes the headers and the body, and they are signed for it, so
// that it gets past the signature to the rules.
func FuzzAccept(f *testing.F) {
	for _, seed := range [][2]string{
		{"Control: pin TARGET\nSupersedes: TARGET", "note"},
		{"Control: cancel TARGET", ""},
		{"Control: key-update 1", `{"envelopes":{},"epoch":1,"member_key":` + keyOf("member") + `,"v":1}`},
		{"From: a\nSubject: b\nPage: index\nSupersedes: TARGET", "text"},
		{"From: a\nSubject:\nMessage-Kind: reaction\nReaction: 👍\nReferences: TARGET", "👍"},
		{"Encrypted: xchacha20poly1305; epoch=1\nBlobs: x=1\nKey-Ripening: vdf-cg1; t=1; y=AA", "AAAA"},
	} {
		f.Add(seed[0], seed[1], false)
		f.Add(seed[0], seed[1], true)
	}
	f.Fuzz(func(t *testing.T, headers, body string, closed bool) {
		x := newFixture(t, func(s *settings.Settings) { s.Sites, s.Blobs.Enabled, s.HonourBlocks = settings.Accept, true, true })
		target := x.take(x.manifest("alt.test", map[bool]string{
			true: `"type":"closed"`, false: `"type":"channel","view":"pages","reactions":"any","attachments":{"max_size":9}`,
		}[closed]))
		if !closed {
			target = x.take(x.post("owner"))
		}
		draft := articletest.Draft(x.group, x.now(), body, strings.Split(strings.ReplaceAll(headers, "TARGET", target.ID.String()), "\n")...)
		a, err := article.Sign(t.Context(), draft, articletest.Key("owner"), postage.Floor)
		if err != nil {
			return
		}
		err = x.Judge.Accept(t.Context(), x.from, a.Raw)[0]
		if err != nil && (article.ReasonOf(err) == "" || strings.ContainsAny(err.Error(), "\r\n") || strings.Contains(err.Error(), "cannot store")) {
			t.Fatalf("%q is no verdict", err)
		}
		if x.Store.Seen(a.ID) != (err == nil || article.ReasonOf(err) == article.Duplicate) {
			t.Fatalf("after %v the history says otherwise", err)
		}
		x.maintain()
	})
}

// BenchmarkFeed is the whole way in, beside the signature check that bounds it.
func BenchmarkFeed(b *testing.B) {
	const batch = 64
	now, author := time.Now(), articletest.Key("author")
	group := articletest.Manifest(b, author, "alt.test", now, "")
	var raws [][]byte
	for i := range 32 * batch {
		raws = append(raws, articletest.Post(b, author, group.Group, now, fmt.Sprint(i, strings.Repeat(" text", 240))).Raw)
	}
	b.Run("signatures", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if _, err := article.Read(raws[i%len(raws)]); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("accept", func(b *testing.B) {
		var n *nodetest.Node
		for i := 0; i < b.N; i += batch {
			if i%len(raws) == 0 {
				b.StopTimer()
				n = nodetest.New(b, nodetest.Cheap(), time.Now)
				n.Take(b, group)
				b.StartTimer()
			}
			if err := n.Judge.Accept(b.Context(), rules.Origin{Peer: true}, raws[i%len(raws):][:batch]...)[0]; err != nil {
				b.Fatal(err)
			}
		}
	})
}
