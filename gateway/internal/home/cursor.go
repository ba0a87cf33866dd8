package home

import (
	"encoding/json"
	"slices"

	"unseenet-box/internal/article"
)

const (
	cursorFormat = 1
	// maxAnchors outlasts the cancelling of a group's last few articles.
	maxAnchors = 16
	// maxNumber is beyond any node's, and leaves room to add to it.
	maxNumber = 1 << 60
)

// cursor is a place in one node's numbers. Those count only while the node still gives them to the same
// articles: it may be replaced, emptied or restored, and says nothing of that.
type cursor struct {
	V    int    `json:"v"`
	Node string `json:"node"`
	// Anchors are the last articles that were read, oldest first.
	Anchors []anchor `json:"anchors"`
}

type anchor struct {
	Number int64      `json:"n"`
	ID     article.ID `json:"id"`
}

// anchorsOf gives none for what is no cursor of this node's, so that reading begins again.
func anchorsOf(saved []byte, node string) []anchor {
	var c cursor
	if json.Unmarshal(saved, &c) != nil || c.V != cursorFormat || c.Node != node || len(c.Anchors) > maxAnchors {
		return nil
	}
	var last int64
	for _, a := range c.Anchors {
		if a.Number <= last || a.Number > maxNumber {
			return nil
		}
		last = a.Number
	}
	return c.Anchors
}

func cursorAt(node string, anchors []anchor) []byte {
	saved, _ := json.Marshal(cursor{cursorFormat, node, anchors[max(0, len(anchors)-maxAnchors):]}) // nothing in it can fail
	return saved
}

// confirmed gives what the node now lists in the anchors' range, or none if any of that is new.
func confirmed(anchors, listed []anchor) []anchor {
	if slices.ContainsFunc(listed, func(a anchor) bool { return !slices.Contains(anchors, a) }) {
		return nil
	}
	return listed
}
