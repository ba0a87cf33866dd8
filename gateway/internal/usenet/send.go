package usenet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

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
		switch fields := strings.Fields(active); {
		case err != nil || len(fields) < 3 || fields[2] == "y":
			return err
		case fields[2] == "m":
			return fmt.Errorf(`%s is moderated there, so nothing is passed on; set direction = "import"`, s.newsgroup)
		}
		return fmt.Errorf(`%s is read-only there, so nothing is passed on; set direction = "import", or ask the server's administrator`, s.newsgroup)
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
	return place, err
}

// head gives an article's headers, or nil if the server lacks it.
func (c *conn) head(id string) (mail.Header, error) {
	var got fetched
	switch err := c.fetch("HEAD", []string{id}, func(f fetched) { got = f }); {
	case err != nil || got.missing():
		return nil, err
	case got.code/100 != 2:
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
		place.Author = cmp.Or(network.OneLine(path[len(path)-2], maxFrom), "unknown")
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
		err := c.offer("IHAVE "+id, raw)
		if a, _ := errors.AsType[answer](err); a.code != needsLogin && a.code != needsTLS {
			return err
		} else if err := s.logIn(ctx, c); err != nil {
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
	return verdict(a)
}

// verdict says what follows from the answer to an article. POST has one code for every no, so that goes by the text.
func verdict(a answer) error {
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(a.text), word) })
	}
	switch posted := a.code == 441; {
	case a.code == 240, a.code == 235, a.code == 435, posted && (strings.HasPrefix(a.text, "435") || mentions("duplicate message-id")):
		return nil
	case a.code == 440 || a.code >= unknownVerb || mentions("injection-info"):
		return fmt.Errorf("it does not let the gateway write; check the login and the setting ihave: %w", a)
	case !posted && a.code != 437:
		return a
	case mentions("too long", "too large", "too big", "bytes", "too old", "too many newsgroups"):
	case posted && (strings.HasPrefix(a.text, "400") || strings.HasPrefix(a.text, "436") ||
		mentions("later", "try again", "temporar", "throttl", "paused", "no space", "can't connect", "can't send")):
		return a
	case mentions("too many", "rate limit", "posting limit", "quota", "flood", "backoff"):
		return network.Later{Why: a.Error(), After: 10 * time.Minute}
	case mentions("in the future"):
		return fmt.Errorf("its clock and this machine's disagree; check both: %w", a)
	case mentions("permission", "not allowed", "denied", "banned", "suspended", "moderated", "no valid newsgroups"):
		return fmt.Errorf("it does not let the gateway write there; ask its administrator: %w", a)
	}
	return network.Refused{Why: fmt.Sprintf("the news server refuses it: %.200s", a.text)}
}

// Retract cancels an export with the key to its lock (UN-RFC 0024 section 5.4). One that is gone needs nothing.
func (s *Source) Retract(ctx context.Context, id string) error {
	o := s.server.options
	if !isMessageID(id) {
		return network.Refused{Why: article.Quote(id) + " is no Message-ID"}
	}
	if err := CheckExport(o.Host, o.Abuse); err != nil {
		return err
	}
	return s.server.withNewIf(ctx, func(*conn) bool { return true }, func(c *conn) error {
		h, err := c.head(id)
		if err != nil || h == nil {
			return err
		} else if !s.isOurs(h) {
			return network.Refused{Why: "another gateway sent that article to Usenet, and only it can cancel the article"}
		}
		// Nobody else can foresee this Message-ID and use it up.
		sum := keys.Hash("UNSEENET-BOX-USENET-CANCEL-1", o.Secret[:], []byte(id))
		own := "<cancel." + keys.B32(sum[:20]) + "@unseenet.invalid>"
		_, address := sender(h.Get("From"))
		account, _, _ := strings.Cut(address, "@")
		if !madeOf(account, "") {
			return errors.New("it has changed the article's From")
		}
		return s.server.inject(ctx, c, own, s.compose(own, account, article.Rounded(o.Now()), []string{
			"From: " + account + "@unseenet.invalid",
			"Subject: cancel of " + id,
			"Control: cancel " + id,
			"Cancel-Key: " + cancelKey(o.Secret[:], id),
		}, "Cancelled by the gateway that sent it."))
	})
}
