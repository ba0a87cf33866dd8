package peering

import (
	"context"
	"errors"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
)

const (
	// fetchBatch articles are judged together, and fetchAhead such batches are on
	// their way meanwhile: a thousand articles for each round trip.
	fetchBatch, fetchAhead = 64, 16
	// stretch is how many articles are fetched before those that were put off get what they lack.
	stretch = 8192
	// maxWaste is how many more useless answers than articles a pull puts up with.
	maxWaste = 4096
	// oversizeWaste is what an answer too large for any article counts as: it can take 16 MiB.
	oversizeWaste = 256
)

var errWasteful = errors.New("most of what the peer lists is missing, forged or cannot be taken")

// fetcher gets articles by Message-ID, and has them judged.
type fetcher struct {
	link
	refusals refusals
	// putOff is to be tried again at the next pull. What it had no room for sets overflowed.
	putOff     []putOff
	overflowed bool
	// doubtDates is set while the clocks differ, so that a refusal for the Date is not final.
	doubtDates bool
	// brokeAt is the article that was next when a connection last failed.
	brokeAt article.ID
	tally   tally
	// turn, cover and files are the sources', and nil for a peer.
	turn  *turn
	cover *cover
	files *blobFetcher
}

// tally counts one pull.
type tally struct{ accepted, refused, wasted int }

func (f *fetcher) seen(id article.ID) bool { return f.node.Store.Seen(id) && !f.cover.feigns(id) }

// wantedNow gives a test for articles that we have not seen, refused or put off.
func (f *fetcher) wantedNow() func(article.ID) bool {
	aside := map[article.ID]bool{}
	for _, item := range f.putOff {
		aside[item.ID] = true
	}
	return func(id article.ID) bool {
		return !aside[id] && !f.seen(id) && !f.node.Judge.LetGo(id) && !f.refusals.has(id)
	}
}

// fetch gets articles in order, and puts off those that cannot be taken yet.
func (f *fetcher) fetch(ctx context.Context, ids []article.ID) error {
	for part := range slices.Chunk(ids, stretch) {
		done := f.turn.take(ctx, len(part))
		left, err := f.fetchTwice(ctx, part)
		done()
		if broke, ok := errors.AsType[*breakError](err); ok {
			if broke.at == f.brokeAt {
				f.setAside(broke.at) // or it would stand before the rest for ever
			}
			f.brokeAt = broke.at
		}
		if err != nil {
			return err
		}
		for _, id := range left {
			f.setAside(id)
		}
	}
	return nil
}

func (f *fetcher) setAside(id article.ID) {
	if len(f.putOff) == maxPutOff {
		f.overflowed = true
	} else if !slices.ContainsFunc(f.putOff, func(item putOff) bool { return item.ID == id }) {
		f.putOff = append(f.putOff, putOff{id, f.node.Now().Unix()})
	}
}

// retryPutOff tries the articles that were put off, and gives up on those that have had their time.
func (f *fetcher) retryPutOff(ctx context.Context) error {
	ids := make([]article.ID, len(f.putOff))
	for i, item := range f.putOff {
		ids[i] = item.ID
	}
	left, err := f.fetchTwice(ctx, ids)
	now := f.node.Now()
	if broke, ok := errors.AsType[*breakError](err); ok {
		// It goes last, so that the others get their turn.
		i := slices.Index(ids, broke.at)
		item := f.putOff[i]
		if f.putOff = slices.Delete(f.putOff, i, i+1); item.age(now) > keepTrying {
			return errors.Join(err, f.refusals.note([]refusal{{id: item.ID}}))
		}
		f.putOff = append(f.putOff, item)
	}
	if err != nil {
		return err
	}
	var hopeless []refusal
	f.putOff = slices.DeleteFunc(f.putOff, func(item putOff) bool {
		if !slices.Contains(left, item.ID) {
			return true
		}
		if item.age(now) <= keepTrying || f.doubtDates {
			return false
		}
		hopeless = append(hopeless, refusal{id: item.ID})
		return true
	})
	return f.refusals.note(hopeless)
}

// fetchTwice gives the articles that were put off even after the manifests that they lack were fetched.
func (f *fetcher) fetchTwice(ctx context.Context, ids []article.ID) ([]article.ID, error) {
	before := f.tally.accepted
	first := unready{hopeful: true}
	if err := f.fetchOnce(ctx, ids, &first); err != nil || len(first.ids) == 0 {
		return nil, err
	}
	mended, err := f.fetchManifests(ctx, first.groups)
	if f.tally.accepted += mended; err != nil {
		return nil, err
	}
	if f.tally.accepted == before && !first.doubted {
		return first.ids, nil
	}
	var second unready
	err = f.fetchOnce(ctx, first.ids, &second)
	return second.ids, err
}

// unready are articles that were put off, and groups whose manifests might help.
type unready struct {
	ids    []article.ID
	groups []string
	// hopeful takes in those refused for what a longer chain may mend; doubted tells that there were some.
	hopeful, doubted bool
}

// breakError is a connection that failed while an article was awaited.
type breakError struct {
	error
	at article.ID
}

func (e *breakError) Unwrap() error { return e.error }

func (f *fetcher) fetchOnce(ctx context.Context, ids []article.ID, left *unready) error {
	if len(ids) == 0 {
		return nil
	}
	c, err := f.connect(ctx)
	if err != nil {
		return err
	}
	err = pipeline(c, fetchAhead, func(expect func([]article.ID) error) error {
		for batch := range slices.Chunk(ids, fetchBatch) {
			// Another peer may have brought some meanwhile.
			batch = slices.DeleteFunc(slices.Clone(batch), f.seen)
			err := expect(batch)
			for _, id := range batch {
				if err == nil {
					err = c.Send("ARTICLE " + id.String())
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, func(batch []article.ID) error {
		got, raws, readErr := f.read(c, batch, left)
		if err := f.judge(ctx, got, raws, left); err != nil {
			return err
		}
		return readErr
	})
	if err != nil {
		f.hangUp()
	}
	return err
}

// read gives the articles that came, even with an error.
func (f *fetcher) read(c *onntp.Client, batch []article.ID, left *unready) (got []article.ID, raws [][]byte, err error) {
	for _, id := range batch {
		raw, err := c.ReadArticle()
		answer, isAnswer := errors.AsType[onntp.Answer](err)
		switch {
		case err == nil:
			got, raws = append(got, id), append(raws, raw)
		case errors.Is(err, onntp.ErrNoArticle):
			f.tally.wasted++
		case errors.Is(err, onntp.ErrTooLarge):
			f.tally.wasted += oversizeWaste
			got, raws = append(got, id), append(raws, nil) // which is refused, and so noted
		case isAnswer && answer.Code == 400:
			return got, raws, err
		case isAnswer && answer.Code > 400:
			f.tally.wasted++
			left.ids = append(left.ids, id)
		default:
			return got, raws, &breakError{err, id}
		}
	}
	return got, raws, nil
}

func (f *fetcher) judge(ctx context.Context, ids []article.ID, raws [][]byte, left *unready) error {
	var refused []refusal
	putOff, before := false, f.tally
	for i, err := range f.node.Judge.Accept(ctx, f.origin(), raws...) {
		switch reason := article.ReasonOf(err); {
		case left.hopeful && chainMayHelp(err, raws[i]):
			left.doubted = true
			fallthrough
		case reason == article.Later, reason == article.Date && f.doubtDates:
			if reason == article.Date {
				f.tally.wasted++ // or a wrong clock has everything fetched at every pull
			}
			putOff = true
			left.ids, left.groups = append(left.ids, ids[i]), append(left.groups, f.lacking(raws[i])...)
		case err == nil && f.node.Store.Seen(ids[i]):
			f.tally.accepted++
			f.turn.progress()
		case reason == article.Duplicate && f.node.Store.Seen(ids[i]):
			if f.cover.fetched(ids[i]) {
				f.files.feignFiles(raws[i])
			}
		case f.node.Judge.LetGo(ids[i]):
			f.tally.refused++ // and not noted: in a fill of many times its size, the notes would fill the card
		case err == nil, reason == article.Duplicate, reason == article.Syntax, reason == article.Signature, f.refusals.exhausted():
			f.tally.wasted++ // it is not the article that was asked for, or costs nothing to make
			refused = append(refused, refusal{id: ids[i]})
		default:
			f.tally.refused++
			refused = append(refused, f.refusals.describe(ids[i], raws[i], reason))
		}
	}
	f.node.Monitor.judged(f.tally.accepted + f.tally.refused - before.accepted - before.refused)
	if f.source != nil && f.tally.accepted > before.accepted {
		f.node.Sources.Delivering(*f.source)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !f.node.Clock.Believed():
		return errDoubt // and no verdict is final
	case putOff && f.node.Store.Stats().Full:
		return errFull
	}
	if err := f.refusals.note(refused); err != nil || f.tally.wasted <= maxWaste+f.tally.accepted {
		return err
	}
	return errWasteful
}
