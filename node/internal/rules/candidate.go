package rules

import (
	"fmt"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/overview"
)

// candidate is an offer after the work that needs no writer. If that refused
// it, it is decided and has no Article.
type candidate struct {
	*offer
	*article.Article
	paid     int
	overview []byte
	// approver signed the Approval, and member the Member-Signature; nil if nobody did.
	approver, member *keys.Public
	// settles is set if taking it made a manifest hold that others may be waiting for.
	settles *article.ID
}

func (c *candidate) isChain() bool {
	return manifest.Is(c.Article) && manifest.KeyBoundName(c.Group) == manifest.RipeName
}

// stint is how many articles another core reads before it is let go. Go looks for connections
// with input only when a core has nothing to do, or else after 10 ms, and a reader would wait that long.
const stint = 12

// reading is the work on a round's articles that needs no writer.
type reading struct {
	judge      *Judge
	candidates []candidate
	// taken counts the candidates that somebody has begun to read, and finished brings their places.
	taken    atomic.Int64
	finished chan int
	helping  atomic.Int64
	helpers  sync.WaitGroup
}

// readAll gives candidates in order. The other cores check signatures while the caller
// stores those that are ready, and it joins them when there is none.
func (j *Judge) readAll(offers []*offer) iter.Seq[*candidate] {
	return func(yield func(*candidate) bool) {
		r := &reading{judge: j, candidates: make([]candidate, len(offers)), finished: make(chan int, len(offers))}
		for i, o := range offers {
			r.candidates[i].offer = o
		}
		defer r.helpers.Wait()
		ready, others := make([]bool, len(offers)), int64(min(len(offers), runtime.GOMAXPROCS(0))-1)
		for i := 0; i < len(offers); {
			r.callHelpers(others)
			if !ready[i] {
				if len(r.finished) == 0 {
					r.readNext()
				}
				ready[<-r.finished] = true
			} else if i++; !yield(&r.candidates[i-1]) {
				return
			}
		}
	}
}

func (r *reading) callHelpers(most int64) {
	for r.helping.Load() < min(most, int64(len(r.candidates))-r.taken.Load()) {
		r.helping.Add(1)
		r.helpers.Go(func() {
			defer r.helping.Add(-1)
			for range stint {
				r.readNext()
			}
		})
	}
}

// readNext does nothing once all are taken.
func (r *reading) readNext() {
	if i := r.taken.Add(1) - 1; i < int64(len(r.candidates)) {
		if err := r.judge.read(&r.candidates[i]); err != nil {
			r.candidates[i].decide(err)
		}
		r.finished <- int(i)
	}
}

// read applies steps 1 to 6 and 8 of UN-RFC 0002 section 5.
func (j *Judge) read(c *candidate) error {
	if len(c.raw) > j.settings.MaxSize {
		return article.Refuse(article.Size, fmt.Sprintf("this node takes articles of up to %d octets", j.settings.MaxSize))
	}
	a, err := article.ReadWith(j.signers, c.raw)
	if err != nil {
		return err
	}
	if a.Date.After(j.now().Add(article.MaxAhead)) {
		return article.Refuse(article.Date, "Date is over an hour in the future; check your clock")
	}
	c.Article, c.paid, c.overview, c.approver = a, a.Paid(), overview.Of(a), j.approverOf(a)
	if epoch, ok := encryptionEpoch(a); ok {
		if key, err := memberKey(j.store, a.Group, epoch); err == nil && j.signedByMember(a, key) {
			c.member = &key
		}
	}
	return nil
}

// approverOf checks an approval (UN-RFC 0004 section 5), whoever gave it.
func (j *Judge) approverOf(a *article.Article) *keys.Public {
	if !a.Has("Approval") {
		return nil
	}
	key, keyErr := keys.ParsePublic(a.Get("Approved-By"))
	sig, sigErr := keys.ParseSignature(a.Get("Approval"))
	if keyErr != nil || sigErr != nil || !j.signers.Verify(key, keys.ForApproval, []byte(a.Group+"\x00"+a.ID.String()), sig) {
		return nil
	}
	return &key
}
