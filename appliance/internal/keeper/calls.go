package keeper

import (
	"context"
	"errors"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

// Posts names some of an identity's held posts.
type Posts struct {
	Key keys.Public
	IDs []article.ID
}

// Wish asks for an identity to be kept.
type Wish struct {
	Visit
	Label string
}

// What a desk can ask about the identities in its vault. There is no other way to a held post.
// For one that is not kept, the answer is empty and no error.
const (
	// ListCall looks at the inbox once more, and gives what is held, oldest first.
	ListCall desk.Call[keys.Public, []Held] = "keeper-list"
	// FetchCall gives the first MaxFetched of the posts as they were posted, without those that are no longer held.
	FetchCall desk.Call[Posts, [][]byte] = "keeper-fetch"
	// ReleaseCall deletes posts. It is for when they are safe on the stick, or the person has deleted them.
	ReleaseCall desk.Call[Posts, struct{}] = "keeper-release"

	KeepCall     desk.Call[Wish, struct{}]        = "keeper-keep"
	ForgetCall   desk.Call[keys.Public, struct{}] = "keeper-forget"
	StatusCall   desk.Call[keys.Public, *Status]  = "keeper-status"
	CalendarCall desk.Call[[]keys.Public, []byte] = "keeper-calendar"

	chainCall  desk.Call[keys.Public, ripen.Chain] = "keeper-chain"
	dockedCall desk.Call[Visit, struct{}]          = "keeper-docked"
)

// Answer has the keeper answer desks.
func (k *Keeper) Answer(calls *desk.Calls) {
	answer(calls, ListCall, k.list)
	answer(calls, FetchCall, func(ctx context.Context, p Posts) ([][]byte, error) { return k.fetch(ctx, p.Key, p.IDs) })
	obey(calls, ReleaseCall, func(ctx context.Context, p Posts) error { return k.release(ctx, p.Key, p.IDs) })
	obey(calls, KeepCall, func(ctx context.Context, w Wish) error { return k.Keep(ctx, w.Visit, w.Label) })
	obey(calls, ForgetCall, func(_ context.Context, key keys.Public) error { return k.forgetKey(key) })
	answer(calls, StatusCall, func(_ context.Context, key keys.Public) (*Status, error) { return k.status(key) })
	answer(calls, CalendarCall, func(_ context.Context, of []keys.Public) ([]byte, error) {
		if len(of) == 0 {
			return nil, nil // and not everybody's
		}
		return k.Calendar(of...), nil
	})
	answer(calls, chainCall, k.chain)
	obey(calls, dockedCall, k.docked)
}

func answer[Q, A any](calls *desk.Calls, call desk.Call[Q, A], give func(context.Context, Q) (A, error)) {
	call.Answer(calls, func(ctx context.Context, question Q) (A, error) {
		reply, err := give(ctx, question)
		if errors.Is(err, ErrNotKept) {
			err = nil
		}
		return reply, err
	})
}

func obey[Q any](calls *desk.Calls, call desk.Call[Q, struct{}], do func(context.Context, Q) error) {
	answer(calls, call, func(ctx context.Context, question Q) (struct{}, error) { return struct{}{}, do(ctx, question) })
}
