package onntp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/ripen"
)

// MaxServed is the largest article with the headers that a node adds for readers.
const MaxServed = article.MaxSize + 2*MaxLine

// UsualSize is room for most articles.
const UsualSize = 2 << 10

// Post hands an article to the node. A 441 comes back as an *article.Refusal.
func (c *Client) Post(raw []byte) error {
	if _, err := c.Ask("POST", 340); err != nil {
		return err
	}
	if err := c.SendBlock(raw); err != nil {
		return err
	}
	answer, err := c.Expect(240)
	if answer.Code != 441 {
		return err
	}
	// The first implementation says "rate: too soon" (UN-RFC 0044 section 7.1).
	text := answer.Text
	if strings.HasPrefix(text, "rate: "+string(article.TooSoon)) {
		text = strings.TrimPrefix(text, "rate: ")
	}
	reason, detail, _ := strings.Cut(text, ":")
	return article.Refuse(article.Reason(reason), strings.TrimSpace(detail))
}

// Offer hands an article of any age to a node that takes the caller for a peer (UN-RFC 0049 section 3.3).
func (c *Client) Offer(a *article.Article) error {
	if _, err := c.Ask("IHAVE "+a.ID.String(), 335); err != nil {
		return err
	}
	if err := c.SendBlock(a.Raw); err != nil {
		return err
	}
	_, err := c.Expect(235)
	return err
}

// Terms are the least postage and ripening that the node asks for (UN-RFC 0025 section 5).
func (c *Client) Terms() (minPow int, minRipe ripen.Level) {
	minRipe, err := ripen.ParseLevel(c.capabilities["UNSEENET-MINRIPE"])
	if err != nil {
		minRipe = ripen.Unripe
	}
	return c.Number("UNSEENET-MINPOW", 0), minRipe
}

// PostageNeeded reads the price in a refusal for postage (UN-RFC 0005 section 4).
func PostageNeeded(refusal error) (bits int, ok bool) {
	_, rest, _ := strings.Cut(refusal.Error(), "need ")
	if _, err := fmt.Sscanf(rest, "%4d bits", &bits); err != nil || bits < 0 {
		return 0, false
	}
	return bits, true
}

// ErrNoArticle is a node's word that it does not hold an article.
var ErrNoArticle = errors.New("the node has no such article")

// Article fetches an article by Message-ID or by number, as it was posted and unchecked.
func (c *Client) Article(which string) ([]byte, error) {
	if err := cmp.Or(c.Send("ARTICLE "+which), c.Flush()); err != nil {
		return nil, err
	}
	return c.ReadArticle()
}

// ReadArticle reads the answer to an ARTICLE that was sent earlier.
func (c *Client) ReadArticle() ([]byte, error) {
	switch answer, err := c.ReadAnswer(); {
	case err != nil:
		return nil, err
	case answer.Code == 423 || answer.Code == 430:
		return nil, ErrNoArticle
	case answer.Code != 220:
		return nil, answer
	}
	raw, err := ReadBlock(c.r, make([]byte, 0, UsualSize), MaxServed)
	return withoutReaderHeaders(raw), err
}

// withoutReaderHeaders removes Path and Xref, in place (UN-RFC 0005 section 3).
func withoutReaderHeaders(raw []byte) []byte {
	kept, rest := raw[:0], raw
	for line := range bytes.Lines(raw) {
		if len(line) <= len("\r\n") {
			break
		}
		rest = rest[len(line):]
		name, _, _ := bytes.Cut(line, []byte(":"))
		if !bytes.EqualFold(name, []byte("Path")) && !bytes.EqualFold(name, []byte("Xref")) {
			kept = append(kept, line...)
		}
	}
	return append(kept, rest...)
}
