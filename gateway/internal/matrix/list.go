package matrix

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"unseenet-box/gateway/internal/network"
)

const (
	cursorVersion = 1
	// listed are the messages, and the events that say whose they are and whether they may cross.
	listed = `{"lazy_load_members":true,"include_redundant_members":true,"types":["` + typeMessage + `","` + typeReaction + `","` +
		typeRedaction + `","` + typeMember + `","` + typeJoinRules + `","` + typeEncryption + `"]}`
	// maxSteps requests for events make a page, however few they bring.
	maxSteps = 10
)

// cursor is a place in a room's timeline. A sync only says where the timeline now ends, and all up to there
// is read in pages, so that a limited sync leaves no gap.
type cursor struct {
	V int
	// Room is pinned for good. Account is the one whose homeserver gave the tokens.
	Room, Account string
	// From is the next page's token, and To a sync token at which the stretch that is being read ends.
	From, To string `json:",omitzero"`
	// Back is set while the first listing looks backwards for its beginning, and Invited once that has passed the gateway's joining.
	Back, Invited bool `json:",omitzero"`
	// The first listing leaves out the events up to After, and the messages dated before Floor.
	After string    `json:",omitzero"`
	Floor time.Time `json:",omitzero"`
	// Out and Closed say that at this place the gateway was not in the room, or the room not public.
	Out, Closed bool `json:",omitzero"`
	// Untold is the gateway's joining, if no notice has followed it.
	Untold string `json:",omitzero"`
	// Read is when the timeline was last read to its end.
	Read time.Time `json:",omitzero"`
}

// Resume gives a cursor that pins a room, and lists it from a time on.
func Resume(room string, at time.Time) []byte { return cursor{Room: room, Floor: at}.bytes() }

func (c cursor) bytes() []byte {
	c.V = cursorVersion
	stored, _ := json.Marshal(c) // fails only for a year beyond 9999, and the listing then begins anew
	return stored
}

func parseCursor(stored []byte) (c cursor, err error) {
	if len(stored) > 0 && (json.Unmarshal(stored, &c) != nil || c.V != cursorVersion) {
		return c, fmt.Errorf("the place in the Matrix room is not stored in format %d; run the version of the gateway that stored it", cursorVersion)
	}
	return c, nil
}

// anew keeps the room, and begins a day before the last reading.
func (c cursor) anew(account string, since time.Time) cursor {
	floor := slices.MaxFunc([]time.Time{c.Floor, c.Read.Add(-24 * time.Hour), since}, time.Time.Compare)
	return cursor{Room: c.Room, Account: account, Back: true, Floor: floor}
}

// List accepts the invitation, checks the room, and reads on.
func (s *Source) List(ctx context.Context, stored []byte, since time.Time) (network.Page, error) {
	c, err := parseCursor(stored)
	if err != nil {
		return network.Page{}, err
	}
	s.remember(c.Room, "")
	if c.Room, err = s.enter(ctx); err != nil {
		return network.Page{}, err
	}
	if user := s.account.options.User; c.Account != user || s.lost {
		c = c.anew(user, since)
	}
	r := reading{cursor: c, names: map[string]string{}}
	err = s.read(ctx, &r)
	if err != nil {
		// A homeserver that was replaced knows none of the old one's tokens.
		s.lost = s.lost || statusOf(err) == http.StatusBadRequest
		return network.Page{}, err
	}
	s.lost = false
	page := network.Page{Messages: r.messages, More: r.To != ""}
	if !page.More {
		if r.Untold != "" && !s.portal {
			page.Notices = []network.Prepared{s.notice(r.Room, r.Untold, r.From)}
		}
		r.Untold, r.Read = "", s.account.options.Now().UTC().Truncate(time.Hour)
		s.remember(r.Room, r.From)
		s.watch(r.Room, r.From)
	}
	page.Cursor = r.bytes()
	return page, nil
}

func (s *Source) remember(room, position string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pinned, s.position = room, position
}

// read moves the cursor on by about a page. To is empty afterwards only if it has reached the present.
func (s *Source) read(ctx context.Context, r *reading) error {
	fresh := r.To == ""
	if fresh {
		now, err := s.account.sync(ctx, r.Room, r.From, 0)
		if err != nil {
			return err
		}
		if r.To = now.next; r.Back {
			r.From = now.next
		}
	}
	for range maxSteps {
		part := stretch{room: r.Room, from: r.From, to: r.To, filter: listed}
		if r.Back {
			part.to, part.backwards = "", true
		}
		c, err := s.account.messages(ctx, part)
		if err != nil {
			return err
		}
		if r.From = c.end; r.Back {
			r.seek(c)
			continue
		}
		last, err := s.account.isLast(ctx, part, c)
		if err != nil {
			return err
		}
		if r.take(c); last {
			r.From, r.To, r.After, r.Floor = r.To, "", "", time.Time{}
			if !fresh { // more may have come while the backlog was read
				return s.read(ctx, r)
			}
			// The room was checked within this stretch. Its state can change without an event, when servers settle a conflict.
			if !r.turned {
				r.Out, r.Closed = false, false
			}
			return nil
		}
		if r.count >= pageSize {
			break
		}
	}
	return nil
}

// reading is one page in the making.
type reading struct {
	cursor
	messages []network.Message
	// names are the senders' display names.
	names map[string]string
	count int
	// turned is set once an event has borne on Out or Closed.
	turned bool
}

// seek goes backwards through a chunk, to the invitation or to the floor (UN-RFC 0037 section 4.1).
func (r *reading) seek(c chunk) {
	for _, raw := range c.events {
		e := parseEvent(raw)
		own, before := e.membershipOf(r.Account), raw.Get("unsigned.prev_content")
		if own == "invite" || r.Invited && e.seenAs != "invite" {
			r.After, r.Back = strings.Clone(e.id), false
			break
		}
		r.Invited = r.Invited || e.joins(r.Account)
		if e.isState(typeJoinRules) {
			r.Closed = !isPublic(before)
		}
	}
	if c.end == "" || allBefore(c.events, r.Floor) {
		r.Back = false
	}
	r.Invited = r.Invited && r.Back
}

// allBefore asks for all, since any one server's clock may be wrong.
func allBefore(events []gjson.Result, t time.Time) bool {
	return len(events) > 0 && !slices.ContainsFunc(events, func(e gjson.Result) bool { return !dateOf(e).Before(t) })
}

// take goes forwards through a chunk.
func (r *reading) take(c chunk) {
	for _, raw := range c.members {
		r.name(parseEvent(raw))
	}
	for _, raw := range c.events {
		e := parseEvent(raw)
		r.count++
		if r.name(e); r.After != "" {
			if e.id == r.After {
				r.After = ""
			}
			continue
		}
		r.follow(e)
		m, ok := convert(e, r.Room, r.Account, r.names[e.sender])
		consented := !r.Out && !r.Closed && e.seenAs != "leave" && e.seenAs != "ban" && !e.time.Before(r.Floor)
		// A removal needs nobody's consent.
		if ok && (consented || len(m.Retracts) > 0) {
			r.messages = append(r.messages, m)
		}
	}
}

func (r *reading) name(e roomEvent) {
	// Whoever leaves has no name, but keeps it on what they wrote.
	if e.kind == typeMember && e.content.Get("membership").Str == "join" {
		r.names[e.stateKey.Str] = e.content.Get("displayname").Str
	}
}

// follow keeps track of what the room has agreed to (UN-RFC 0037 section 6).
func (r *reading) follow(e roomEvent) {
	switch own := e.membershipOf(r.Account); {
	case own != "":
		r.Out, r.turned = own != "join" && own != "invite", true
		if r.Out {
			r.messages = slices.DeleteFunc(r.messages, func(m network.Message) bool { return len(m.Retracts) == 0 && m.Exported == "" })
		} else if e.joins(r.Account) {
			r.Untold = e.id
		}
	case e.isState(typeJoinRules):
		r.Closed, r.turned = !isPublic(e.content), true
	case e.isState(typeEncryption):
		r.Closed, r.turned = true, true
	case e.sender == r.Account && e.content.Get(noticePath).Exists():
		r.Untold = ""
	}
}
