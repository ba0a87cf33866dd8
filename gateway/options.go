package gateway

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"time"
)

// Options are all that a gateway works with. Only Config and Keys are needed. The fields
// that are data go through JSON, to a child process.
type Options struct {
	Config Config
	Keys   Keys
	// Only is the one network to serve, or "" for all.
	Only string `json:",omitzero"`
	// GroupKey stays at hand, for auto_create.
	GroupKey Key `json:",omitzero"`
	// JournalKey is derived from the gateway key if it is zero.
	JournalKey Key `json:",omitzero"`
	// Saved is an Answer.Saved from a backup. What it holds is added to the journal.
	Saved json.RawMessage `json:",omitzero"`
	// KeepTally keeps the counts in a file, which ReadTally reads without a key.
	KeepTally bool `json:",omitzero"`

	// DialNode and DialOut, which reaches the other networks or their proxies, connect directly if they are nil.
	DialNode, DialOut func(ctx context.Context, address string) (net.Conn, error) `json:"-"`
	Now               func() time.Time                                            `json:"-"`
	// Clock says why the time cannot be trusted.
	Clock  func() error `json:"-"`
	Random io.Reader    `json:"-"`
	Log    *slog.Logger `json:"-"`
}
