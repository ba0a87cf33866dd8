package usenet

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
)

// Join checks that the group takes posts (RFC 3977 section 7.6.3, RFC 6048 section 3.1). For a moderated one a server
// answers 240 and mails the moderator, so that the article would be approved here without being there.
func (s *Source) Join(ctx context.Context) error {
	if err := CheckExport(s.server.options.Host, s.server.options.Abuse); err != nil {
		return err
	}
	return s.server.with(ctx, s.selected(func(c *conn, _ bounds) error {
		active, err := c.listed("ACTIVE", s.newsgroup)
		switch status := append(strings.Fields(active), "", "", "")[2]; {
		case status == "m":
			return network.ReadOnly{Why: s.newsgroup + " is moderated on Usenet. Post there with a newsreader"}
		case status == "n", status == "x", status == "j", strings.HasPrefix(status, "="):
			return network.ReadOnly{Why: s.newsgroup + " is read-only on the gateway's news server"}
		}
		return err // an unknown status says nothing
	}))
}

// Send relies on Usenet to keep one article of each Message-ID (UN-RFC 0024 section 5.2).
func (s *Source) Send(ctx context.Context, p network.Prepared) (place network.Place, err error) {
	m, err := parse(p.Bytes)
	if err != nil {
		return place, network.Stale{Why: err.Error()}
	}
	place = s.exportPlace(m.Header)
	err = s.server.with(ctx, func(c *conn) error {
		switch there, err := c.head(place.ID); {
		case err != nil:
			return err
		case there != nil:
			place = s.exportPlace(there)
			return nil
		case s.server.options.IHave != (m.Header.Get("Injection-Info") != ""):
			return network.Stale{Why: "it was prepared before ihave was changed"}
		}
		return s.server.inject(ctx, c, place.ID, p.Bytes)
	})
	if !errors.Is(err, errSeen) {
		return place, err
	}
	// It has just come, or was rejected or cancelled. After a send of ours, a provider may be slow to show it.
	err = s.server.withNewIf(ctx, always, func(c *conn) error {
		there, err := c.head(place.ID)
		if there != nil {
			place = s.exportPlace(there)
		} else if err == nil && p.Untried {
			return network.Refused{Why: "the news server was offered it before, and has rejected or removed it"}
		}
		return err
	})
	return place, err
}

func always(*conn) bool { return true }

// head gives an article's headers, or nil if the server lacks it.
func (c *conn) head(id string) (mail.Header, error) {
	var got fetched
	switch err := c.fetch("HEAD", []string{id}, func(f fetched) { got = f }); {
	case err != nil || got.missing():
		return nil, err
	case got.withheld():
		return nil, got.answer
	}
	m, err := parse(got.raw)
	if err != nil {
		return nil, fmt.Errorf("it has %s, but %w", id, err)
	}
	return m.Header, nil
}

// exportPlace names the gateway that sent an export. Some servers rewrite Path, but the lock shows our own.
func (s *Source) exportPlace(h mail.Header) network.Place {
	place := network.Place{ID: strings.Clone(h.Get("Message-ID")), Author: s.server.options.Host}
	if !s.isOurs(h) {
		path := strings.Split("!"+h.Get("Path"), "!")
		if named := network.OneLine(path[len(path)-2], network.MaxFrom); named != "" && named != place.Author {
			place.Author = named
		} else { // anybody can write our name there
			place.Author = "unknown"
		}
	}
	return place
}

func (s *Source) isOurs(h mail.Header) bool {
	return slices.Contains(locksIn(h.Get("Cancel-Lock")), cancelLock(s.server.options.Secret[:], h.Get("Message-ID")))
}

// inject follows RFC 3977 section 6.3. A server hears a peer only before MODE READER, and mostly knows it by its address.
func (s *Server) inject(ctx context.Context, reader *conn, id string, raw []byte) error {
	if !s.options.IHave {
		return reader.offer("POST", raw)
	}
	peer, err := s.dial(ctx, func(ctx context.Context, c *conn) error {
		if err := s.startTLS(ctx, c); err != nil {
			return err
		}
		err := c.offer("IHAVE "+id, raw)
		if a, _ := errors.AsType[answer](err); a.code != needsLogin {
			return err
		} else if err := s.logIn(c); err != nil {
			return err
		}
		return c.offer("IHAVE "+id, raw)
	})
	if err == nil {
		peer.close()
	}
	return err
}

func (c *conn) offer(command string, raw []byte) error {
	a, err := c.ask(command)
	if err == nil && a.code/100 == 3 {
		if err = c.broken(onntp.WriteBlock(c.w, raw)); err == nil {
			a, err = c.answer()
		}
	}
	if err != nil {
		return err
	}
	if err := verdict(a); err != nil {
		return network.Declined{Err: err}
	}
	return nil
}

// Retract cancels an export with the key to its lock (UN-RFC 0024 section 5.4).
// Other servers may keep one that this server has dropped, so that is cancelled too.
func (s *Source) Retract(ctx context.Context, id string) error {
	o := s.server.options
	if !isMessageID(id) || !strings.HasSuffix(id, fromUnseenet) {
		return network.Refused{Why: article.Quote(id) + " is not the Message-ID of an export"}
	}
	if err := CheckExport(o.Host, o.Abuse); err != nil {
		return err
	}
	err := s.server.withNewIf(ctx, always, func(c *conn) error {
		h, err := c.head(id)
		if err != nil {
			return err
		} else if h != nil && !s.isOurs(h) {
			return network.Refused{Why: "another gateway sent that article to Usenet, and only it can cancel the article"}
		}
		// Nobody else can foresee this Message-ID and use it up.
		sum := keys.Hash("UNSEENET-BOX-USENET-CANCEL-1", o.Secret[:], []byte(id))
		own := "<cancel." + keys.B32(sum[:20]) + "@unseenet.invalid>"
		_, address := sender(h.Get("From"))
		account, _, _ := strings.Cut(address, "@")
		if !madeOf(account, "") {
			account = "gateway"
		}
		return s.server.inject(ctx, c, own, s.compose(own, account, article.Rounded(o.Now()), []string{
			"From: " + account + "@unseenet.invalid",
			"Subject: cancel of " + id,
			"Control: cancel " + id,
			"Cancel-Key: " + cancelKey(o.Secret[:], id),
		}, "Cancelled by the gateway that sent it."))
	})
	if errors.Is(err, errSeen) {
		return nil
	}
	return err
}
