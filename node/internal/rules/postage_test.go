package rules_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vectors"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

// ripeKey has a chain of four segments that ends at level 0.
func ripeKey(t *testing.T) (keys.Private, ripen.Chain) {
	sample := vectors.Load[struct {
		Seed     vectors.Hex `json:"seed_hex"`
		Ripening json.RawMessage
	}](t, "ripe-key.json")
	v, _ := canon.Parse(sample.Ripening)
	chain, err := ripen.ParseChain(v)
	if err != nil {
		t.Fatal(err)
	}
	return keys.FromSeed([32]byte(sample.Seed)), chain
}

func (f *fixture) chain(key keys.Private, chain ripen.Chain) *article.Article {
	f.serial++
	a := articletest.Manifest(f.t, key, "ripe", f.now(), fmt.Sprintf(`"serial":%d,"ripening":%s`, f.serial, chain.Value().Canonical()))
	return f.adding(a, ripen.Header, chain.End().String())
}

func TestPostageNamesItsPrice(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", `"min_pow":8`))
	post := f.post("author")
	if err := f.Judge.Accept(t.Context(), f.from, post.Raw)[0]; err == nil || err.Error() != "postage: need 14 bits" {
		t.Fatal(err)
	}
	paid, err := article.Sign(t.Context(), post.Message, articletest.Key("author"), 14)
	if err != nil {
		t.Fatal(err)
	}
	f.take(paid)
	f.take(f.manifest("alt.test", `"min_pow":40`)) // the group's price is not for manifests
	f.take(f.control("owner", "rmgroup", nil))
}

func TestMinimumRipeness(t *testing.T) {
	f := newFixture(t)
	f.take(f.inbox(day))
	letter := f.letter()
	f.take(f.manifest("alt.waived", `"min_ripe":"-"`))
	waived := f.post("author")
	f.take(f.manifest("alt.demanding", `"min_ripe":1`))
	demanding := f.group
	f.take(f.manifest("alt.test", ""))
	f.Settings.MinRipe = 0
	f.Take(t, letter, waived)

	key, chain := ripeKey(t)
	post := func(group string, at ripen.Chain) *article.Article {
		return articletest.Post(t, key, group, f.now(), "text", ripen.Header+": "+at.End().String())
	}
	f.want(article.Ripening, f.post("author"))
	f.want(article.Ripening, post(f.group, chain))
	f.from = rules.Origin{Peer: true, Name: "peer"}
	f.want(article.Later, post(f.group, chain))
	f.Take(t, f.chain(key, chain), post(f.group, chain)) // in one batch
	f.pass(time.Hour)
	f.want(article.Ripening, post(f.group, chain[:3]))
	f.want(article.Ripening, post(demanding, chain))
}

func TestChainOnlyGrows(t *testing.T) {
	f := newFixture(t)
	key, chain := ripeKey(t)
	f.take(f.chain(key, chain[:2]))
	f.want(article.Ripening, f.chain(key, chain[:1]))
	forged := append(chain.UpTo(chain[:3].End().T), ripen.Segment{T: 1 << 40, Y: chain[3].Y, Pi: chain[3].Pi})
	f.want(article.Ripening, f.chain(key, forged))
	f.want(article.Ripening, f.chain(articletest.Key("thief"), chain))
	f.take(f.chain(key, chain))
}

// Strangers' proofs share a short queue. What does not fit is put off, not
// refused, and a configured peer is never put off.
func TestProofsHaveOneBudget(t *testing.T) {
	f := newFixture(t, func(s *settings.Settings) { s.Peers = []settings.Peer{{Name: "peer", Accept: "*"}} })
	key, chain := ripeKey(t)
	f.take(f.manifest("alt.test", ""))
	var flood [][]byte
	for i := range 100 {
		flood = append(flood, f.chain(articletest.Key(fmt.Sprint(i)), chain[:1]).Raw)
	}
	ctx, stop := context.WithCancel(t.Context())
	var flooding sync.WaitGroup
	putOff := make(chan struct{}, len(flood))
	for _, raw := range flood {
		flooding.Go(func() {
			switch err := f.Judge.Accept(ctx, rules.Origin{}, raw)[0]; article.ReasonOf(err) {
			case article.Later:
				putOff <- struct{}{}
			case article.Ripening:
			default:
				t.Errorf("a forged chain: %v", err)
			}
		})
	}
	flooding.Go(func() {
		defer stop()
		<-putOff
		for _, err := range f.Judge.Accept(ctx, rules.Origin{Peer: true, Name: "peer"}, f.post("author").Raw, f.chain(key, chain).Raw) {
			if err != nil {
				t.Error(err)
			}
		}
	})
	flooding.Wait()
}
