package keylist

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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

var separator = regexp.MustCompile(`(?m)^\s*--\s*$`)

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
	for i, part := range separator.Split(text, -1) {
		link, err := parseLink(part)
		if err != nil {
			return nil, fmt.Errorf("key list %d: %w", i+1, err)
		}
		if i > 0 && !link.follows(chain.Last()) {
			return nil, fmt.Errorf("key list %d does not follow from the one before it", i+1)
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

func parseLink(text string) (Link, error) {
	text = strings.TrimSpace(text)
	body, _, _ := strings.Cut(text, "\n")
	list, err := Parse(strings.TrimSpace(body))
	if err != nil {
		return Link{}, err
	}
	if strings.Contains(text[len(body):], "{") {
		return Link{}, errors.New(`another list follows it without a line "--" between them`)
	}
	votes, err := Vote.Parse(text[len(body):])
	return Link{list, votes}, err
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
