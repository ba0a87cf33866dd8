package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
)

// Handles tells whether a POST goes through Post, and not straight to the rules.
func (u *Upstream) Handles() bool { return u.handsOn() || u.partial() }

// Post takes a client's article. Where posts are handed on, nil means that a source
// has it: a queued one would be too old within the hour (UN-RFC 0049 section 3.2).
func (u *Upstream) Post(ctx context.Context, from rules.Origin, raw []byte) error {
	ctx, cancel := context.WithTimeout(ctx, clientWait)
	defer cancel()
	t := u.o.Judge.Try(ctx, from, raw)
	// Its group may be news to this node, and then its author's chain.
	for asked := ""; t.Lacks != "" && t.Lacks != asked; t = u.o.Judge.Try(ctx, from, raw) {
		asked = t.Lacks
		if err := await(ctx, u.search(keyCircuit(t.Article.Author.Fingerprint()), []string{asked})); err != nil && u.handsOnIn(t.Article.Group) {
			return u.putOff(err)
		}
		u.awaitArticles(ctx, asked) // a comment is judged by its thread
	}
	switch {
	case t.Local || !u.handsOn() || t.Article != nil && !u.handsOnIn(t.Article.Group):
		return u.o.Judge.Accept(ctx, from, raw)[0]
	case !t.Fit:
		return t.Verdict
	}
	err := u.handOver(ctx, parcel{t.Article, from.Staged})
	switch duplicate := article.ReasonOf(err) == article.Duplicate; {
	case duplicate && article.ReasonOf(t.Verdict) == article.Duplicate, err != nil && !duplicate:
		return err
	case t.Verdict == nil:
		// The post has left, so nothing here may make its author write it again. A pull may
		// have been quicker, and one brings it back if the card is full or the power fails.
		from.Posted = false
		u.o.Judge.Accept(u.ctx, from, raw)
	}
	return nil
}

func (u *Upstream) putOff(cause error) error {
	cause = outOfReach(cause)
	if u.complaints.take() {
		u.o.Log.Warn("a post was put off, for no source took it; check the connection and [network] sources", "error", cause)
	}
	return article.Refuse(article.Later, fmt.Sprintf("the post cannot be passed on, for %v; try again in a few minutes", cause))
}

// parcel is an article with the files that its poster sent.
type parcel struct {
	*article.Article
	staged map[string][]byte
}

// handOver gives nil, the words of the source that settled the matter, or Later.
func (u *Upstream) handOver(ctx context.Context, p parcel) error {
	leave, err := u.enter(ctx)
	if err != nil {
		return u.putOff(err)
	}
	defer leave()
	ctx = onntp.WithCircuit(ctx, keyCircuit(p.Author.Fingerprint()))
	var refusal, failure error
	// A stranger may say 240 and drop the post, or refuse it to silence the author. So the others are still tried.
	var hearsay *outcome
	// First each source as it is. Then those that lacked the group, with its manifest ahead.
	others := u.sourcesFor(p.Group, chainGroup(p.Article))
	for _, talk := range []func(context.Context, *visit) error{p.deliver, p.deliverWithManifest} {
		var lacking []other
		for o, err := range u.race(ctx, others, slow, talk) {
			switch reason := article.ReasonOf(err); {
			case settles(err) && (!o.stranger || errors.Is(err, errOvertaken)):
				return u.conclude(p, outcome{o, err})
			case settles(err):
				if hearsay == nil || hearsay.err != nil && err == nil {
					hearsay = &outcome{o, err}
				}
			case reason == "":
				failure = cmp.Or(failure, err)
			case reason == article.Group && !manifest.Is(p.Article) && strings.Contains(err.Error(), "not carried"):
				lacking = append(lacking, o)
				fallthrough
			default:
				refusal = cmp.Or(refusal, err)
			}
		}
		others = lacking
	}
	switch {
	case hearsay != nil:
		return u.conclude(p, *hearsay)
	case refusal != nil:
		return refusal
	}
	return u.putOff(cmp.Or(failure, errNobody))
}

func (u *Upstream) conclude(p parcel, last outcome) error {
	u.settle(p.Group, last.other)
	if article.ReasonOf(last.err) == article.Ripening {
		u.settle(chainGroup(p.Article), last.other) // the client's chain comes next
	}
	return last.err
}

// settles tells whether an outcome would be the same at any source, or is the client's to mend.
func settles(err error) bool {
	switch article.ReasonOf(err) {
	case "":
		return err == nil
	case article.Group:
		return strings.Contains(err.Error(), "removed by its owner")
	case article.Later:
		return errors.Is(err, errOvertaken)
	case article.Postage:
		bits, _ := onntp.PostageNeeded(err)
		return bits <= mostPaid
	case article.Size, article.Blobs, article.Quota, article.Syntax: // the last from one that knows no newer forms
		return false
	}
	return true
}

var errOvertaken = article.Refuse(article.Later, "another device has published a newer version, which this node has only now fetched; read it, and try again")

func (p parcel) deliver(ctx context.Context, v *visit) error {
	if err := v.checkNotOvertaken(ctx, p.Article); err != nil {
		return err
	}
	refs, _ := blob.Refs(p.Message) // the rules have read them
	for _, ref := range refs {
		if err := v.stage(ctx, ref.ID, p.staged[ref.ID]); err != nil {
			return err
		}
	}
	return v.post(p.Article)
}

func (p parcel) deliverWithManifest(ctx context.Context, v *visit) error {
	if m := v.current(p.Group); m != nil {
		if err := v.post(m); err != nil && article.ReasonOf(err) == "" {
			return err
		}
	}
	return p.deliver(ctx, v)
}

// checkNotOvertaken stops a key's manifest that was made from this node's stale copy, and
// would undo another device's. It tells the source nothing that the post would not.
func (v *visit) checkNotOvertaken(ctx context.Context, a *article.Article) error {
	if name := manifest.KeyBoundName(a.Group); !manifest.Is(a) || name == "" || name == manifest.RipeName {
		return nil // a chain only grows, and a source sees to that
	}
	ours, err := manifest.Parse(a)
	if err != nil {
		return err
	}
	overtaken := false
	err = v.fetchManifests(ctx, []string{a.Group}, func(theirs fetched) {
		overtaken = overtaken || theirs.isNew && theirs.ID != a.ID && theirs.Serial >= ours.Serial
	})
	if overtaken {
		return errOvertaken
	}
	return err
}

// stage sends a file that the poster staged, or was spared staging because this node holds it.
func (v *visit) stage(ctx context.Context, id string, data []byte) error {
	if data == nil {
		info, err := v.o.Store.BlobInfo(id)
		if err != nil {
			return nil // the source may have it, and says so if not
		}
		if err := v.reading.Acquire(ctx, info.Size); err != nil {
			return err
		}
		defer v.reading.Release(info.Size)
		if data, err = v.o.Judge.Blob(id); err != nil {
			return nil
		}
	}
	return v.client.PostBlob(id, data)
}

// post sends an article, and its author's chain if the source lacks that and takes this node's copy.
func (v *visit) post(a *article.Article) error {
	err := v.client.Post(a.Raw)
	if article.ReasonOf(err) != article.Ripening || a.Group == chainGroup(a) {
		return err
	}
	if chain := v.current(chainGroup(a)); chain == nil || v.isLocal(chain.Group) || v.client.Post(chain.Raw) != nil {
		return err
	}
	return v.client.Post(a.Raw)
}

func chainGroup(a *article.Article) string { return manifest.GroupID(manifest.RipeName, a.Author) }

// current gives the manifest that this node holds of a group, or nil.
func (u *Upstream) current(group string) *article.Article {
	g, err := u.o.Store.Group(group)
	if err != nil {
		return nil
	}
	stored, _ := u.o.Store.Article(g.Manifest)
	a, _ := article.Reread(stored.Raw)
	return a
}

func (u *Upstream) need(group string) {
	if err := u.o.Judge.Need(group); err != nil {
		u.o.Log.Warn("a group that a client needs cannot be noted, and may not be kept; check the disk", "error", err)
	}
}
