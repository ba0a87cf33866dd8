// Package home is the gateway's side in Unseenet, where it is a client like any other (UN-RFC 0023 section 6.3).
package home

import (
	"context"
	"errors"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Node is Unseenet as the gateway's key sees it. It is safe for several goroutines.
type Node interface {
	Key() keys.Public
	// Manifest is the group's current one, or gives ErrNoGroup.
	Manifest(ctx context.Context, group string) (*manifest.Manifest, error)
	// Read gives the next articles of a group after a cursor, which is nil at first. They come in the node's order
	// and are verified. One may come again, and none is missed, even if the node is replaced by another.
	Read(ctx context.Context, group string, cursor []byte) (Page, error)
	// Holds says whether the node serves an article.
	Holds(ctx context.Context, id article.ID) (bool, error)
	// Letters is Read for the gateway's inbox, opened. Each reader keeps its own cursor.
	Letters(ctx context.Context, cursor []byte) (Post, error)

	// Sign signs with the gateway's key, and pays what the node and the draft's group want.
	Sign(ctx context.Context, draft article.Message) (*article.Article, error)
	// Approve gives a submission as its moderator posts it, with the same Message-ID (UN-RFC 0004 section 5).
	Approve(ctx context.Context, submission *article.Article) ([]byte, error)
	// Seal makes a private post from the gateway to an inbox, signed and paid for.
	Seal(ctx context.Context, inbox string, inner article.Message) (*article.Article, error)
	// Post takes what Sign, Approve or Seal gave, which they have verified.
	// It returns nil once the node has the article, also if it had it before. It pays again, with the
	// same Message-ID, if the node wants more. A no is an article.Refusal; any other error leaves it open.
	Post(ctx context.Context, raw []byte) error
}

// ErrNoGroup is a group that the node does not carry.
var ErrNoGroup = errors.New("the node does not carry the group")

// Page is some of a group.
type Page struct {
	Articles []*article.Article
	Cursor   []byte
	More     bool
	listed   []anchor
}

// Post is some of the inbox.
type Post struct {
	Letters []Letter
	Cursor  []byte
	More    bool
}

// Letter is a private post to the gateway.
type Letter struct {
	// Outer is the sealed article, whose postage the sender paid.
	Outer *article.Article
	Inner article.Message
	// Number is that of Outer in the inbox, on this node.
	Number int64
	// Sender is nil unless it was proved (UN-RFC 0009 section 2.3).
	Sender *keys.Public
	// Submission is set, and verified, if that is what the letter holds (UN-RFC 0009 section 3).
	Submission *article.Article
	// ReplyInbox is where its writer can be answered, if anywhere.
	ReplyInbox string
}
