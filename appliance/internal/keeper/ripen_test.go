package keeper

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
	"unseenet-box/internal/vault"
)

// ripened is a key with the four segments of level 0, which take a prover a third of an hour.
type ripened struct {
	keys.Private
	chain ripen.Chain
}

func ripeKey() ripened {
	sample := must(canon.Parse(must(os.ReadFile("../dock/testdata/ripe-key.json"))))
	seed, _ := sample.Get("seed").Str()
	return ripened{keys.FromSeed([32]byte(must(hex.DecodeString(seed)))), must(ripen.ParseSegments(sample.Get("segments")))}
}

func (w *world) publishChain(key keys.Private, serial int, chain ripen.Chain) {
	w.Helper()
	w.publish(key, "ripe", fmt.Sprintf(`"serial":%d,"ripening":%s`, serial, chain.Value().Canonical()))
}

// chainOf gives the chain that the prover is handed.
func (w *world) chainOf(key keys.Private) (chain ripen.Chain) {
	w.live(time.Hour)
	w.turn = func(_ context.Context, of ripening.Chains, _ keys.Public, _ ripen.Level) (err error) {
		chain, err = of.Chain(key.Public())
		return err
	}
	w.giveTurn(w.Context(), w.all()[0])
	return chain
}

// extend gives chain with a short segment added.
func extend(key keys.Public, chain ripen.Chain, length uint64) ripen.Chain {
	p := must(ripen.NewProver(context.Background(), key, chain, length))
	for !p.Finished() && p.Step(context.Background()) == nil {
	}
	return append(slices.Clone(chain), must(p.Segment(context.Background())))
}

func TestRFC0025Section3_3TheChainGoesOnFromThePublishedOne(t *testing.T) {
	simulate(t, func(w *world) {
		anna := ripeKey()
		visit := Visit{Key: anna.Public(), Chain: anna.chain[:3], Groups: map[string]time.Time{"ripe": w.now().Add(day)}}
		w.publishChain(anna.Private, 1, anna.chain[:1])
		w.must(w.Keep(w.Context(), visit, ""))
		w.publishChain(anna.Private, 2, anna.chain[:2])
		if !slices.Equal(w.chainOf(anna.Private), anna.chain[:3]) {
			w.Error("the stick's unpublished work was not taken, or was lost")
		}
		apart := extend(anna.Public(), anna.chain[:2], 10)
		w.publishChain(anna.Private, 3, apart)
		if !slices.Equal(w.chainOf(anna.Private), apart) {
			w.Error("what another device has published was not taken")
		}
		w.must(w.docked(w.Context(), visit))
		visit.Chain = append(slices.Clone(apart), anna.chain[3])
		w.must(w.docked(w.Context(), visit))
		if !slices.Equal(w.chainOf(anna.Private), apart) {
			w.Error("it goes on from a chain that nodes would refuse")
		}
	})
}

func TestAVaultTakesNoChainThatIsFalseShorterOrApartFromThePublished(t *testing.T) {
	t.Parallel()
	anna := ripeKey()
	apart := extend(anna.Public(), anna.chain[:1], 10)
	for name, c := range map[string]struct {
		held, published, offered, want ripen.Chain
	}{
		"longer":             {anna.chain[:1], anna.chain[:1], anna.chain[:2], anna.chain[:2]},
		"apart, unpublished": {apart, anna.chain[:1], anna.chain[:2], anna.chain[:2]},
		"apart, published":   {apart, apart, anna.chain[:2], apart},
		"shorter":            {anna.chain[:2], anna.chain[:1], apart, anna.chain[:2]},
		"false":              {anna.chain[:1], anna.chain[:1], ripen.Chain{anna.chain[0], anna.chain[2]}, anna.chain[:1]},
	} {
		v := must(vault.Parse(fmt.Appendf(nil, `{"identities":{},"ripening":{%q:{"segments":%s,"published":%d}}}`,
			anna.Public(), c.held.Value().Get("segments").Canonical(), c.published.End().T)))
		err := takeChain(t.Context(), v, func(edit func(*vault.Vault) error) error { return edit(v) }, anna.Public(), c.offered)
		if !slices.Equal(v.Chain(anna.Public()), c.want) || (err != nil) != (name == "false") ||
			!strings.Contains(string(v.Plaintext()), fmt.Sprint(c.published.End().T, "}")) {
			t.Errorf("%s: %d segments, %v", name, len(v.Chain(anna.Public())), err)
		}
	}
}

func TestKeysTakeTurnsAndAForgottenOneIsStopped(t *testing.T) {
	simulate(t, func(w *world) {
		anna, bo, failing := w.keep("anna").Public(), w.keep("bo").Public(), w.keep("failing").Public()
		var mu sync.Mutex
		had, working := map[keys.Public]int{}, keys.Public{}
		w.turn = func(ctx context.Context, _ ripening.Chains, key keys.Public, _ ripen.Level) error {
			mu.Lock()
			had[key], working = had[key]+1, key
			mu.Unlock()
			if key == failing {
				return errors.New("the prover crashed")
			}
			select {
			case <-ctx.Done():
			case <-time.After(30 * time.Minute):
			}
			return ctx.Err()
		}
		look := func() (int, int, int, keys.Public) {
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			return had[anna], had[bo], had[failing], working
		}
		w.run()
		time.Sleep(6*time.Hour - time.Minute)
		a, b, f, first := look()
		if a != 6 || b != 6 || f > 7 {
			w.Errorf("%d, %d and %d turns", a, b, f)
		}
		w.must(w.forgetKey(first))
		_, _, _, second := look()
		if second == first || second == failing {
			w.Fatal("the turn did not pass on")
		}
		w.must(w.forgetKey(second))
		time.Sleep(time.Hour)
		if _, _, later, _ := look(); later > f+7 || len(must(os.ReadDir(w.o.Dir))) != 1 {
			w.Errorf("%d more turns for a key that fails, or a folder has come back", later-f)
		}
	})
}
