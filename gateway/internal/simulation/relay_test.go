package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/network"
)

// likeness is the network that a relay behaves as.
type likeness int

const (
	likeNostr likeness = iota
	likeMatrix
	likeUsenet
)

// moderator may retract anything in a room.
const moderator = "moderator"

// relay is the other network. It echoes what gateways send, as real ones do.
type relay struct {
	w        *world
	like     likeness
	messages []*message
	pageSize int
	// backwards gives each listing's newest page first.
	backwards bool
	// empty serves nothing, though it answers.
	empty bool
	// notice is asked for by a first listing, and founded counts the times that a portal was set up.
	notice  string
	founded int
}

type message struct {
	network.Message
	arrived time.Time
	gone    bool
	// by is set for what a gateway sent.
	by *gateway
}

func (r *relay) add(m network.Message) *message {
	if m.ID == "" {
		m.ID = fmt.Sprint("m", len(r.messages))
	}
	if m.Time.IsZero() {
		m.Time = r.w.now
	}
	if m.Thread = "thread of " + m.ID; r.like == likeUsenet && m.Retracts == nil {
		m.Locks = []string{"server", lockOf(m.Author)}
	}
	r.messages = append(r.messages, &message{Message: m, arrived: r.w.now})
	return r.messages[len(r.messages)-1]
}

func (r *relay) say(author, text string, parents ...string) *message {
	return r.add(network.Message{Place: network.Place{Author: author}, From: author, Subject: "About " + text, Body: text, Parents: parents, Inherits: len(parents) > 0})
}

// retract is a request by anybody. The relay obeys the message's author.
func (r *relay) retract(author string, m *message) {
	request := network.Message{Place: network.Place{Author: author}, Retracts: []string{m.ID}}
	obeyed := author == m.Author || author == moderator
	switch m.gone = m.gone || obeyed; r.like {
	case likeMatrix:
		if request.Warrant = network.BySource; !obeyed {
			return
		}
	case likeUsenet: // anybody can write any name
		request.Author, request.Warrant, request.Locks = m.Author, network.ByKey, []string{lockOf(author)}
	case likeNostr:
	}
	r.add(request)
}

func lockOf(author string) string { return fmt.Sprintf("%x", author) }

func (r *relay) find(id string) *message {
	if i := slices.IndexFunc(r.messages, func(m *message) bool { return m.ID == id }); i >= 0 {
		return r.messages[i]
	}
	return nil
}

// exportsOf gives what gateways sent for a Message-ID.
func (r *relay) exportsOf(id fmt.Stringer) []*message {
	text := id.String()
	return slices.DeleteFunc(slices.Clone(r.messages), func(m *message) bool { return m.by == nil || m.Exported != text })
}

// source is a gateway's network.Source.
type source struct{ g *gateway }

func (s source) Profile() network.Profile {
	p := network.Profile{Network: "sim", Source: "there", Host: s.g.account}
	switch s.g.w.relay.like {
	case likeNostr:
		p.Authority = 7 * 24 * time.Hour
	case likeMatrix:
		p.EditHeader, p.Edits, p.Kinds = "Sim-Edit", true, []string{"chat"}
	case likeUsenet:
		p.KeepsIDs = true
	}
	return p
}

// room is a source with reactions.
type room struct{ source }

func (g *gateway) source() network.Source {
	if g.w.relay.like == likeMatrix {
		return room{source{g}}
	}
	return source{g}
}

func (s room) PrepareReaction(_ context.Context, r network.Reaction) (p network.Prepared, err error) {
	p.Bytes, err = json.Marshal(network.Message{
		Place: network.Place{ID: fmt.Sprint("x", s.g.w.random.Uint64()), Author: s.g.account},
		Time:  r.Now, Exported: r.ID.String(), Reaction: r.Emoji, Parents: []string{r.To.ID},
	})
	return p, err
}

func (s source) Found(context.Context, network.Portal) error {
	s.g.checkWriting()
	return s.g.call("found", func() error { s.g.w.relay.founded++; return nil })
}

func (s source) Person(text string) (string, error) { return strings.ToLower(text), nil }

func (s source) Describe(context.Context) (network.Description, error) {
	return network.Description{}, s.g.call("describe", func() error { return nil })
}

func (s source) List(_ context.Context, cursor []byte, since time.Time) (page network.Page, err error) {
	err = s.g.call("list", func() error {
		r := s.g.w.relay
		// A listing runs from done to end, and has got as far as at. The first one ended at first.
		var done, at, end, first int
		if _, _ = fmt.Sscan(string(cursor), &done, &at, &end, &first); done == end {
			at, end = 0, len(r.messages)
		}
		if cursor == nil {
			first = end
		}
		if cursor == nil && r.notice != "" {
			notice, _ := json.Marshal(network.Message{Place: network.Place{ID: fmt.Sprint("x", r.w.random.Uint64())}, Time: r.w.now, Exported: "notice", Body: r.notice})
			page.Notices = []network.Prepared{{Bytes: notice}}
		}
		from, to := done+at, min(done+at+r.pageSize, end)
		if r.backwards {
			from, to = max(done, end-at-r.pageSize), end-at
		}
		for i := max(0, from-1); i < to; i++ { // one comes again
			if m := r.messages[i]; !m.gone && !r.empty && (i >= first || !m.Time.Before(since)) {
				page.Messages = append(page.Messages, m.Message)
			}
		}
		if at += r.pageSize; done+at >= end {
			done = end
		}
		page.Cursor, page.More = fmt.Append(nil, done, at, end, first), done < end
		return nil
	})
	return page, err
}

func (s source) Changed() <-chan struct{} { return nil }

func (s source) Serves(_ context.Context, ids []string) (served []string, err error) {
	err = s.g.call("serves", func() error {
		for _, m := range s.g.w.relay.messages {
			if !m.gone && !s.g.w.relay.empty && slices.Contains(ids, m.ID) {
				served = append(served, m.ID)
			}
		}
		if s.Profile().KeepsIDs {
			s.g.saw.exports = s.g.w.now
		}
		return nil
	})
	return served, err
}

func (s source) Join(context.Context) error { return s.g.call("join", func() error { return nil }) }

func (s source) Prepare(_ context.Context, o network.Outgoing) (p network.Prepared, err error) {
	s.g.checkSigning()
	err = s.g.call("prepare", func() (err error) {
		m := network.Message{
			Place: network.Place{ID: fmt.Sprint("x", s.g.w.random.Uint64()), Author: s.g.account},
			Time:  o.Now, Exported: o.ID.String(), Body: strings.ReplaceAll(o.Body, "\r", "") + "\n— on Unseenet",
		}
		if m.Edits = o.Edits.ID; s.Profile().KeepsIDs {
			m.ID = m.Exported
		}
		for _, parent := range o.Parents {
			m.Parents = append(m.Parents, parent.ID)
		}
		p.Bytes, err = json.Marshal(m)
		return err
	})
	return p, err
}

func (s source) Send(_ context.Context, p network.Prepared) (place network.Place, err error) {
	var m network.Message
	if err := json.Unmarshal(p.Bytes, &m); err != nil {
		return place, err
	}
	g, r := s.g, s.g.w.relay
	if p.Untried {
		g.w.counts["untried"]++
	}
	saw := g.checkWriting()
	err = g.call("send", func() error {
		if r.find(m.ID) == nil {
			if g.clock().Sub(m.Time) > 30*time.Minute {
				return network.Stale{Why: "too old"}
			}
			if m.Reaction == "" && m.Exported != "notice" {
				g.checkExport(m, saw)
			}
			r.add(m).by = g
		}
		place = r.find(m.ID).Place
		return nil
	})
	return place, err
}

func (s source) Exports(_ context.Context, since time.Time) (found []network.Message, err error) {
	err = s.g.call("exports", func() error {
		for _, m := range s.g.w.relay.messages {
			if m.Exported != "" && !m.gone && !m.Time.Before(since) {
				found = append(found, m.Message)
			}
		}
		s.g.saw.exports = s.g.w.now
		return nil
	})
	return found, err
}

func (s source) Retract(_ context.Context, id string) error {
	s.g.checkWriting()
	return s.g.call("retract", func() error {
		s.g.w.relay.retract(s.g.account, s.g.w.relay.find(id))
		return nil
	})
}

func (s source) Member(context.Context, string) (network.Membership, error) {
	return network.Unknown, nil
}
