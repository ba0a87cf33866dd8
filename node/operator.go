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
