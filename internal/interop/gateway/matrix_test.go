//go:build slow

package gateway_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"unseenet-box/internal/interop/synapse"
)

// room is the far side on Synapse. The person has made it, and is its moderator.
type room struct {
	*synapse.Server
	synapse.Room
	t      *testing.T
	person *synapse.User
	// accounts are the gateways', by their ids.
	accounts map[string]*synapse.User
}

func (s *scene) onMatrix(shared *synapse.Server) *scene {
	r := &room{Server: shared.Apart(s.t), t: s.t, person: shared.Person(s.t, s.id), accounts: map[string]*synapse.User{}}
	r.Room = r.person.Create(s.id)
	// So every story shows it on the wire (UN-RFC 0037 section 8).
	s.t.Cleanup(func() {
		if signals := r.Signals(); len(signals) > 0 {
			s.t.Errorf("a gateway has shown when it is active: %v", signals)
		}
	})
	s = s.on(r, "matrix.example-org."+s.id)
	s.room = r
	return s
}

func (r *room) enrol(g *gateway) {
	account := r.Gateway(r.t, g.name)
	r.accounts[account.ID] = account
	r.person.Invite(r.Room, account)
	must(r.t, os.WriteFile(filepath.Join(g.dir, "matrix.token"), []byte(account.Token+"\n"), 0o600))
	g.network, g.account, g.ownGroups = "matrix", account.ID, map[string]string{"rooms": fmt.Sprintf("[%q]", r.Alias)}
	g.settings["interval"] = "5" // a pass costs Synapse more than a message does
	g.section = map[string]string{
		"homeserver": quote(r.URL), "user": quote(account.ID), "rooms": fmt.Sprintf("[{room = %q, group = %q}]", r.Alias, g.s.group),
		"direction": `"both"`, "start": `"all"`,
	}
}

func (r *room) write(lines ...line) (ids []string) {
	r.t.Helper()
	for _, l := range lines {
		relation := ""
		if len(l.parents) > 0 {
			relation = fmt.Sprintf(`,"m.relates_to":{"rel_type":"m.thread","event_id":%q,"m.in_reply_to":{"event_id":%q}}`, l.parents[0], l.parents[len(l.parents)-1])
		}
		ids = append(ids, r.person.Send(r.Room, "m.room.message", `{"msgtype":"m.text","body":`+synapse.Quote(l.text)+relation+`}`))
	}
	return ids
}

const eachWriter = 25

// fill has many write at once, which costs Synapse half as much. Only each writer's lines have an order.
func (r *room) fill(texts []string) {
	var writers sync.WaitGroup
	for some := range slices.Chunk(texts, eachWriter) {
		writers.Go(func() {
			for _, text := range some {
				r.person.Say(r.Room, text)
			}
		})
	}
	writers.Wait()
}

// exportedText leaves out the line that names the author.
func exportedText(content gjson.Result) string {
	_, text, _ := strings.Cut(content.Get("body").Str, "\n")
	return firstLine(text)
}

func (r *room) exports() (all []line) {
	r.t.Helper()
	for _, e := range r.person.Messages(r.Room) {
		if r.accounts[e.Sender] == nil || e.Notice {
			continue
		}
		l := line{id: e.ID, text: exportedText(e.Content)}
		for _, path := range []string{`m\.relates_to.event_id`, `m\.relates_to.m\.in_reply_to.event_id`} {
			if parent := e.Content.Get(path); parent.Exists() {
				l.parents = append(l.parents, parent.Str)
			}
		}
		all = append(all, l)
	}
	return all
}

// passOn is what a trouble is given to reach the server.
type passOn = func(synapse.Request) synapse.Answer

func (r *room) intercept(hook func(parcel) bool) {
	r.Make(func(request synapse.Request, pass passOn) synapse.Answer {
		deliver := func() {
			for _, account := range r.accounts {
				if strings.HasSuffix(request.Header.Get("Authorization"), account.Token) {
					account.Insist(request.Method, request.URI, string(request.Body))
				}
			}
		}
		if hook != nil && request.Is("send") && hook(parcel{exportedText(gjson.ParseBytes(request.Body)), deliver}) {
			return synapse.Answer{}
		}
		return pass(request)
	})
}

// rename has nothing to do: a message keeps the name under which it was sent.
func (*room) rename() {}

// standing gives a gateway's membership of a room, and the reason for it.
func (r *room) standing(in synapse.Room, g *gateway) (membership, reason string) {
	member := r.person.State(in, "m.room.member", g.account)
	return member.Get("membership").Str, member.Get("reason").Str
}

func (r *room) encrypt(which synapse.Room) {
	r.person.Set(which, "m.room.encryption", "", `{"algorithm":"m.megolm.v1.aes-sha2"}`)
}
