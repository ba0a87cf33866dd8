package home

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
)

// pageSize articles are 4 MiB at most, and take one round trip.
const pageSize = 64

// Read costs one short command while the group is quiet.
func (c *Client) Read(ctx context.Context, group string, cursor []byte) (Page, error) {
	var f fetched
	err := c.reading.ask(ctx, func(s *session) (err error) {
		f, err = s.fetch(group, cursor)
		return err
	})
	if err != nil {
		return Page{}, err
	}
	page := Page{Cursor: f.cursor, More: f.more, listed: f.listed}
	for _, raw := range f.articles {
		if a, err := c.verified(raw); err == nil && a.Group == group {
			page.Articles = append(page.Articles, a)
		}
	}
	if len(page.Articles) < len(f.articles) {
		c.o.Log.Warn("the node serves articles that are forged or damaged, and they are left out; use another node")
	}
	return page, nil
}

// verified does not check a signature again on the very octets that Sign has checked. Every import is read back.
func (c *Client) verified(raw []byte) (*article.Article, error) {
	if c.signed.Remove(sha256.Sum256(raw)) {
		return article.Reread(raw)
	}
	return article.Read(raw)
}

// fetched is a Page that has not been verified.
type fetched struct {
	articles [][]byte
	listed   []anchor
	cursor   []byte
	more     bool
}

func (s *session) fetch(group string, cursor []byte) (f fetched, err error) {
	numbers, err := s.enter(group)
	if was, ok := s.quiet[group+string(cursor)]; err != nil || ok && was == numbers {
		return fetched{cursor: cursor}, err
	}
	if err := s.identify(); err != nil {
		return f, err
	}
	anchors, from := anchorsOf(cursor, s.node), max(numbers.Low, 1)
	if len(anchors) > 0 {
		listed, err := s.list(anchors[0].Number, anchors[len(anchors)-1].Number, maxAnchors+1)
		if err != nil {
			return f, err
		}
		if anchors = confirmed(anchors, listed); len(anchors) > 0 {
			from = anchors[len(anchors)-1].Number + 1
		}
	}
	// The range doubles across a gap, so that no claim of the node's makes for many rounds.
	var next []anchor
	high := min(numbers.High, maxNumber)
	for width := int64(pageSize); len(next) == 0 && from <= high; from, width = from+width, 2*width {
		if next, err = s.list(from, min(from+width-1, high), pageSize); err != nil {
			return f, err
		}
	}
	if f.articles, err = s.articles(next); err != nil {
		return f, err
	}
	f.listed = next
	f.cursor, f.more = cursorAt(s.node, append(anchors, next...)), len(next) > 0 && next[len(next)-1].Number < high
	if !f.more {
		noteIn(s.quiet, group+string(f.cursor), numbers)
	}
	return f, nil
}

// identify names the node by its key (UN-RFC 0011). One that tells none is known by its anchors alone.
func (s *session) identify() error {
	if s.node != "" {
		return nil
	}
	var key string
	err := s.List("LIST UNSEENET.NODEINFO", 215, 1, func(line string) error {
		info, _ := canon.Parse([]byte(line))
		key, _ = info.Get("node_key").Str()
		return nil
	})
	if answer, _ := errors.AsType[onntp.Answer](err); err != nil && answer.Code < 500 {
		return err
	}
	sum := keys.Hash("unseenet-box cursor 1", []byte(key))
	s.node = keys.B32(sum[:10])
	return nil
}

// list gives the first articles in a range.
func (s *session) list(from, to int64, most int) (listed []anchor, err error) {
	err = s.Headers("Message-ID", from, to, func(number int64, value string) {
		if id, ok := article.ParseID(value); ok && len(listed) < most {
			listed = append(listed, anchor{number, id})
		}
	})
	return listed, err
}

// articles asks for all before it reads any. Those that have gone meanwhile are left out.
func (s *session) articles(wanted []anchor) (found [][]byte, err error) {
	sent := make(chan error, 1)
	go func() {
		var err error
		for _, a := range wanted {
			err = cmp.Or(err, s.Send(fmt.Sprintf("ARTICLE %d", a.Number)))
		}
		sent <- cmp.Or(err, s.Flush())
	}()
	for range wanted {
		raw, err := s.ReadArticle()
		if err == nil {
			found = append(found, raw)
		} else if !errors.Is(err, onntp.ErrNoArticle) {
			s.hangUp()
			<-sent
			return nil, err
		}
	}
	return found, <-sent
}

// Holds asks for no text.
func (c *Client) Holds(ctx context.Context, id article.ID) (held bool, err error) {
	err = c.reading.ask(ctx, func(s *session) error {
		answer, err := s.Ask("STAT "+id.String(), 223)
		if held = err == nil; answer.Code == 430 {
			return nil
		}
		return err
	})
	return held, err
}
