package home

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
)

// Options are what a Client works with.
type Options struct {
	// Address is the node's host and port.
	Address string
	// Dial, if set, is the only way to the node. Otherwise that is a direct connection.
	Dial onntp.Dialer

	Key keys.Private
	// ChainFile is KEYFILE.state.json. Without one the key cannot ripen, and no manifest is remembered past Close.
	ChainFile string
	// Floor is the least postage that is paid.
	Floor int
	// Name is the sender of private posts. It and About go into the profile.
	Name, About string

	Now    func() time.Time
	Random io.Reader
	Log    *slog.Logger
}

// Signer is a key, with the file that keeps its chain.
type Signer struct {
	Key       keys.Private
	ChainFile string
}

// Client is a Node over ONNTP.
type Client struct {
	o     Options
	self  Signer
	inbox string
	// A box answers a post only once it has passed it on, and reading must not wait for that.
	reading, posting *link
	// renewing is held while a chain is published, and keeping during Upkeep: two at once would sign one serial twice.
	renewing, keeping turn
	// verifier is for what is signed here. Others' keys would fill it with megabytes.
	verifier *keys.Verifier
	// signed has the digests of what Sign gave, until it is read back.
	signed *lru.Cache[[sha256.Size]byte, struct{}]

	mu       sync.Mutex
	groups   map[string]known
	demands  map[demandKey]demand
	standing Standing
}

var _ Node = (*Client)(nil)

// Standing is how the gateway's key stands with the node, as last seen.
type Standing struct {
	// Unreachable is why the last exchange with the node failed, or "".
	Unreachable string `json:"unreachable,omitempty"`
	// Level is the ripening that the node knows of, and Postage the bits that the last article took.
	Level   ripen.Level `json:"level"`
	Postage int         `json:"postage"`
	// Ripening says how far a key has come, while one is ripened. Awaited is set if posts wait for it.
	Ripening string `json:"ripening,omitempty"`
	Awaited  bool   `json:"awaited,omitempty"`
	// InboxUntil is zero until the inbox has been seen on the node. Upkeep is why it or the profile is not renewed.
	InboxUntil time.Time `json:"inbox_until,omitzero"`
	Upkeep     string    `json:"upkeep,omitempty"`
}

// Connect dials nothing: a connection is made when one is needed, and again when it has broken.
func Connect(o Options) (*Client, error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Random, o.Log = cmp.Or(o.Random, rand.Reader), cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.Name = cmp.Or(o.Name, "Unseenet gateway")
	if o.Floor > MaxPostage {
		return nil, fmt.Errorf("pow_bits is %d, and the gateway pays %d bits at most; lower it", o.Floor, MaxPostage)
	}
	var err error
	switch {
	case o.Dial != nil:
	case onntp.IsOnion(o.Address):
		err = errors.New("the node has an onion address, which only Tor reaches; set socks_port in [unseenet], usually to 9050")
	default:
		o.Dial = onntp.Direct
		if _, _, bad := net.SplitHostPort(o.Address); bad != nil {
			err = fmt.Errorf("the node's address %q is not a host and a port; write it like 127.0.0.1:1119", o.Address)
		}
	}
	if err != nil {
		return nil, err
	}
	c := &Client{
		o: o, self: Signer{o.Key, o.ChainFile}, inbox: manifest.GroupID(manifest.InboxName, o.Key.Public()),
		renewing: make(turn, 1), keeping: make(turn, 1), verifier: keys.NewVerifier(),
		groups: map[string]known{}, demands: map[demandKey]demand{}, standing: Standing{Level: ripen.Unripe},
	}
	c.signed, _ = lru.New[[sha256.Size]byte, struct{}](maxNoted)
	c.reading, c.posting = c.newLink(), c.newLink()
	return c, nil
}

// Close hangs up for good.
func (c *Client) Close() {
	c.reading.close()
	c.posting.close()
}

// Key is the gateway's.
func (c *Client) Key() keys.Public { return c.o.Key.Public() }

// Standing does no I/O.
func (c *Client) Standing() Standing {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.standing
}

func (c *Client) note(change func(*Standing)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.standing)
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
