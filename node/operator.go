package node

import (
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
)

// DropGroup stops carrying a group on this node, and deletes its articles (UN-RFC 0013 section 3).
func (n *Node) DropGroup(group string) (articles int64, err error) {
	if err := checkGroupID(group); err != nil {
		return 0, err
	}
	return n.judge.DropGroup(group)
}

// UndropGroup lets a dropped group come back, and tells whether it was dropped.
func (n *Node) UndropGroup(group string) (was bool, err error) {
	if err := checkGroupID(group); err != nil {
		return false, err
	}
	return n.judge.UndropGroup(group)
}

func checkGroupID(group string) error {
	if _, _, ok := manifest.SplitID(group); !ok {
		return fmt.Errorf("%s is not a Group ID; give the name, an @ and all 16 characters of the fingerprint", article.Quote(group))
	}
	return nil
}

// RefuseBlob deletes a blob and never takes it again (UN-RFC 0027 section 7.3).
// The first 200 characters of reason are kept, on this node alone.
func (n *Node) RefuseBlob(id, reason string) error {
	if !blob.ValidID(id) {
		return fmt.Errorf(`%s is not a blob ID; give "blob1:" and its 52 characters`, article.Quote(id))
	}
	return n.judge.RefuseBlob(id, reason)
}

// ShutOut is what a node keeps out by name. The lists hold the first maxListed of as many as are counted.
type ShutOut struct {
	Groups                []string
	Blobs                 []RefusedBlob
	GroupCount, BlobCount int64
}

// RefusedBlob was refused by the operator, or by a list that the node follows.
type RefusedBlob struct{ ID, Reason string }

// maxListed keeps a followed list of refusals, which may be long, from filling an answer.
const maxListed = 1000

// ShutOut lists the dropped groups and the refused blobs.
func (n *Node) ShutOut() (ShutOut, error) {
	dropped, refused, err := n.judge.ShutOut()
	out := ShutOut{GroupCount: int64(len(dropped)), BlobCount: int64(len(refused))}
	for _, fact := range dropped[:min(len(dropped), maxListed)] {
		out.Groups = append(out.Groups, fact.Item)
	}
	for _, fact := range refused[:min(len(refused), maxListed)] {
		out.Blobs = append(out.Blobs, RefusedBlob{fact.Item, string(fact.Value)})
	}
	return out, err
}
