package keylist

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

const (
	// MaxText is the longest chain, in octets.
	MaxText  = 512 << 10
	maxLists = 100
)

// Link is a list with the votes for it.
type Link struct {
	List
	Votes []Block
}

// Chain is lists, oldest first, each of which names the one before it. It is never empty.
type Chain []Link

// ParseChain reads the form of UN-RFC 0062 section 3.2, with or without the first list in front.
// One public key stands for a first list of that key alone. It does not count the votes.
func ParseChain(data []byte) (Chain, error) {
	if len(data) > MaxText {
		return nil, fmt.Errorf("key lists take %d KiB at most, so this is some other file", MaxText>>10)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(data))
	if !strings.HasPrefix(text, "{") {
		return ofOneKey(text)
	}
	var chain Chain
	for text != "" {
		var link Link
		if link, text, err = cutLink(text); err != nil {
			return nil, fmt.Errorf("key list %d: %w", len(chain)+1, err)
		}
		if chain != nil && !link.follows(chain.Last()) {
			return nil, fmt.Errorf("key list %d does not follow from the one before it", len(chain)+1)
		}
		chain = append(chain, link)
	}
	return chain, nil
}

// ErrNoFirst is a chain that begins with a later list.
var ErrNoFirst = errors.New("the key lists do not begin with the first; get all of them from the publisher")

// ParseWhole is ParseChain for a chain that must begin with the first list.
func ParseWhole(data []byte) (Chain, error) {
	chain, err := ParseChain(data)
	if err == nil && chain[0].Seq > 1 {
		return nil, ErrNoFirst
	}
	return chain, err
}

func ofOneKey(text string) (Chain, error) {
	key, err := keys.ParsePublic(text)
	if err != nil {
		return nil, errors.New(`this is neither a key list, which begins with "{", nor one whole public key, which begins with "ed25519:"`)
	}
	list, err := New(List{}, []keys.Public{key}, 1)
	return Chain{{List: list}}, err
}

// cutLink goes by braces and not by lines, which seldom survive pasting. What is hashed is the canonical form all the same.
func cutLink(text string) (link Link, rest string, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	var body json.RawMessage
	if err := decoder.Decode(&body); err != nil {
		return Link{}, "", fmt.Errorf("it is cut short or was changed: %w", err)
	}
	value, err := canon.Parse(body)
	if err != nil {
		return Link{}, "", err
	}
	if link.List, err = Parse(string(value.Canonical())); err != nil {
		return Link{}, "", err
	}
	rest = text[decoder.InputOffset():]
	votes, _, _ := strings.Cut(rest, "{")
	link.Votes, err = Vote.Parse(votes)
	return link, rest[len(votes):], err
}

func (l List) follows(before List) bool { return l.Seq == before.Seq+1 && l.prev == before.Hash() }

// Missing is how many more votes of the list before it this one needs to count.
func (l Link) Missing(before List) int {
	return max(0, before.Threshold-len(Vote.Signers(before, l.Votes, []byte(l.Body))))
}

// Last is the newest list.
func (c Chain) Last() List { return c[len(c)-1].List }

// Counted is the chain as far as each list was voted in by the one before it.
func (c Chain) Counted() Chain {
	for i := 1; i < len(c); i++ {
		if c[i].Missing(c[i-1].List) > 0 {
			return c[:i]
		}
	}
	return c
}

// Text is what ParseChain reads.
func (c Chain) Text() []byte {
	var parts []string
	for _, link := range c {
		part := link.Body + "\n"
		if len(link.Votes) > 0 {
			part += "\n" + Vote.Text(link.Votes)
		}
		parts = append(parts, part)
	}
	return []byte(strings.Join(parts, "--\n"))
}
