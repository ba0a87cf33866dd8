package rules

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/ripen"
)

// A proof costs a thousand signatures, so all connections share one budget for
// them. Strangers get half the cores and a short queue; configured peers wait.
const (
	maxStrangersQueued = 32
	strangersPatience  = 30 * time.Second
	maxVerdicts        = 4096
)

// claim is a chain that must be checked before its article can be judged. As an
// error it ends the transaction, so that the check holds up no other article.
type claim struct {
	key   keys.Public
	chain ripen.Chain
	// known segments are those of the chain that the node holds.
	known int
	offer *offer
}

func (*claim) Error() string { return "a ripening proof is yet to be checked" }

func (c *claim) id() [32]byte {
	return keys.Hash("UNSEENET-BOX-CLAIM-1", c.key[:], c.chain.Value().Canonical())
}

type proofs struct {
	// verdicts has the bad ones too, so that sending one again costs us nothing.
	verdicts                            *lru.Cache[[32]byte, error]
	cores, strangerCores, strangerQueue *semaphore.Weighted
}

func newProofs() *proofs {
	verdicts, _ := lru.New[[32]byte, error](maxVerdicts)
	cores := int64(machine.Cores())
	return &proofs{
		verdicts:      verdicts,
		cores:         semaphore.NewWeighted(cores),
		strangerCores: semaphore.NewWeighted(max(1, cores/2)),
		strangerQueue: semaphore.NewWeighted(maxStrangersQueued),
	}
}

// verdict gives nil, a refusal, or the claim itself if it is not settled.
func (p *proofs) verdict(c *claim) error {
	if verdict, ok := p.verdicts.Get(c.id()); ok {
		return verdict
	}
	return c
}

// settle checks claims side by side. The offer of one that gets no turn is put off.
func (p *proofs) settle(ctx context.Context, claims []*claim) {
	var checks sync.WaitGroup
	for _, c := range claims {
		checks.Go(func() {
			if !p.check(ctx, c) {
				c.offer.decide(article.Refuse(article.Later, "this node is busy checking ripening proofs; try again"))
			}
		})
	}
	checks.Wait()
}

func (p *proofs) check(ctx context.Context, c *claim) (settled bool) {
	if c.offer.from.Name == "" {
		if !p.strangerQueue.TryAcquire(1) {
			return false
		}
		defer p.strangerQueue.Release(1)
		turn, cancel := context.WithTimeout(ctx, strangersPatience)
		defer cancel()
		if p.strangerCores.Acquire(turn, 1) != nil {
			return false
		}
		defer p.strangerCores.Release(1)
	}
	if p.cores.Acquire(ctx, 1) != nil {
		return false
	}
	defer p.cores.Release(1)
	if p.verdicts.Contains(c.id()) { // another connection brought it meanwhile
		return true
	}
	switch err := ripen.Verify(ctx, c.key, c.chain, c.known); {
	case ctx.Err() != nil:
		return false
	case err != nil:
		p.verdicts.Add(c.id(), unripe(err.Error()))
	default:
		p.verdicts.Add(c.id(), nil)
	}
	return true
}
