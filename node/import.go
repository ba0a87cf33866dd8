package node

import (
	"context"

	"unseenet-box/node/internal/takeover"
)

// Progress is how far Import has come with one kind of thing, such as "articles".
type Progress struct {
	What        string
	Done, Total int64
}

// Imported says what Import took over.
type Imported struct {
	Articles, Groups, Blobs int64
	// Skipped says in plain words what was left out, and why.
	Skipped []string
}

// Import fills a new node from the data folder of an unseenet-node, which it
// leaves unchanged. It does not read the key files. After an error, remove the
// new node's folder.
func (n *Node) Import(ctx context.Context, from string, progress func(Progress)) (Imported, error) {
	result, err := takeover.Run(ctx, takeover.Options{
		From: from, Scratch: n.options.Dir, Store: n.store, Judge: n.judge,
		Progress: func(what string, done, total int64) { progress(Progress{what, done, total}) },
	})
	return Imported(result), err
}
