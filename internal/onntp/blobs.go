package onntp

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
)

// PostBlob stages a blob for the next Post (UN-RFC 0027 section 6.2). A node that
// does not take it, or takes none, gives an *article.Refusal.
func (c *Client) PostBlob(id string, data []byte) error {
	answer, err := Answer{445, "unsupported"}, error(nil)
	if _, ok := c.Capability("UNSEENET-BLOB"); ok {
		answer, err = c.Ask(fmt.Sprintf("BLOBPOST %s %d", id, len(data)), 345)
	}
	if answer.Code == 345 {
		if _, err := c.w.Write(data); err != nil {
			return err
		}
		answer, err = c.Expect(245)
	}
	switch answer.Code {
	case 245:
		return nil
	case 445:
		return article.Refuse(article.Blobs, "the node that the post goes to does not take a file: "+answer.Text)
	}
	return err
}

// ErrNoBlob is a node's word that it does not hold a blob, or not yet.
var ErrNoBlob = errors.New("the node has no such blob")

// Blob fetches a blob, and checks it against its ID (UN-RFC 0027 section 6.4).
// After any error but ErrNoBlob the connection is out of step.
func (c *Client) Blob(ref blob.Ref) ([]byte, error) {
	if _, ok := c.Capability("UNSEENET-BLOB"); !ok {
		return nil, ErrNoBlob
	}
	answer, err := c.Ask("BLOB "+ref.ID, 226)
	if answer.Code == 430 || answer.Code == 436 {
		return nil, ErrNoBlob
	} else if err != nil {
		return nil, err
	}
	sizeText, _, _ := strings.Cut(answer.Text, " ")
	size, err := strconv.ParseInt(sizeText, 10, 64)
	if err != nil || size != ref.Size || size < 0 || size > blob.MaxSize {
		return nil, fmt.Errorf("the node's blob does not have the %d octets that its article says", ref.Size)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(c.r, data); err != nil {
		return nil, unexpected(err)
	}
	if blob.ID(data) != ref.ID {
		return nil, errors.New("the node's blob does not match its ID")
	}
	return data, nil
}
