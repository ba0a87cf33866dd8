package onntp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

var (
	// ErrWrongNode is a node that does not show the key that it should have.
	// Nothing more may be sent to it (UN-RFC 0016 section 4).
	ErrWrongNode = errors.New("it is not the node that was meant")
	// ErrNotPeer is a node that does not take us for one of its peers. It can still be read.
	ErrNotPeer = errors.New("it does not know this node as a peer")
)

// ProveKey authenticates as the node with key own to the node with key theirs (UN-RFC 0016 section 4).
func (c *Client) ProveKey(own keys.Private, theirs keys.Public) error {
	if _, ok := c.Capability("UNSEENET-PEERKEY"); !ok {
		return fmt.Errorf("%w: it has no node key", ErrWrongNode)
	}
	public := own.Public()
	answer, err := c.Ask("XUN-PEER "+public.String(), 383)
	if err != nil {
		return err
	}
	shown, nonce, err := parseChallenge(answer.Text)
	if err != nil {
		return err
	}
	if shown != theirs {
		return fmt.Errorf("%w: its key is %s", ErrWrongNode, shown)
	}
	proof := own.Sign(keys.ForPeerAuth, slices.Concat(nonce, theirs[:], public[:]))
	return authenticated(c.Ask("XUN-PEER-PROOF "+proof.String(), 281))
}

func parseChallenge(text string) (key keys.Public, nonce []byte, err error) {
	const nonceSize = 32
	if words := strings.Fields(text); len(words) >= 2 {
		key, keyErr := keys.ParsePublic(words[0])
		nonce, nonceErr := keys.FromB64(words[1])
		if keyErr == nil && nonceErr == nil && len(nonce) == nonceSize {
			return key, nonce, nil
		}
	}
	return key, nil, fmt.Errorf("the node's challenge is not a key and a nonce: %s", article.Quote(text))
}

// LogIn authenticates with a password (RFC 4643).
func (c *Client) LogIn(user, password string) error {
	if err := authenticated(c.Ask("AUTHINFO USER "+user, 381)); err != nil {
		return err
	}
	answer, err := c.Ask("AUTHINFO PASS "+password, 281)
	if err != nil && answer.Code == 0 {
		return errors.New("the node gave no proper answer to the password") // err may quote it
	}
	return authenticated(answer, err)
}

// authenticated leaves the node's words out, since they may repeat a password.
func authenticated(answer Answer, err error) error {
	switch {
	case err == nil || answer.Code == 0:
		return err
	case answer.Code == 400:
		return Answer{answer.Code, "(busy)"}
	}
	return fmt.Errorf("%w: it answered %d", ErrNotPeer, answer.Code)
}
