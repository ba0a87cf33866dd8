//go:build slow

package matrix

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/synapse"
	"unseenet-box/internal/onntp"
)

func TestMain(m *testing.M) {
	synapse.Install()
	rig.Isolate(m)
}

func TestSynapse(t *testing.T) {
	server := synapse.Start(t)
	mod, person := server.Person(t, "mod"), server.Person(t, "person")
	create := func(t *testing.T) *world { return newWorld(t, server.Apart(t), mod.In(t), person.In(t)) }
	t.Run("outlasts the server's restart", func(t *testing.T) { outlastsRestart(t, create(t)) })
	can := networktest.Abilities{Pages: true, Edits: true, Reactions: true, Moderated: true, Closes: true, Portals: true}
	networktest.Run(t, can, func(t *testing.T) networktest.World {
		t.Parallel()
		w := create(t)
		w.mod.Invite(w.room, w.gateway("theirs"))
		return w
	})
	for name, run := range map[string]func(*testing.T, *world){
		"signs in and out":                          signsIn,
		"leaves out the history":                    leavesOutHistory,
		"reads no history again after a late event": skipsReplay,
		"outlasts a flood of invitations":           outlastsInvitations,
		"retracts every version":                    retractsVersions,
		"fills a gap":                               fillsGap,
		"sets aside what is malformed":              setsAside,
		"stops while kicked or private":             heedsConsent,
		"stops at an upgrade":                       stopsAtUpgrade,
		"lists and declines invitations":            listsInvitations,
		"sends once under a new login":              sendsOnceAcrossLogins,
		"answers in threads, and notifies no crowd": answersInThreads,
		"keeps a portal":                            keepsPortal,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, create(t))
		})
	}
}

// world is a room with a moderator and a person in it, to which the gateway "ours" is invited.
type world struct {
	*synapse.Server
	t           *testing.T
	id          string
	room        synapse.Room
	mod, person *synapse.User
	gateways    map[string]*synapse.User
	// portal is the alias of one that has been asked for.
	portal  string
	hurried bool
}

func (w *world) Hurry() { w.hurried = true }

func newWorld(t *testing.T, server *synapse.Server, mod, person *synapse.User) *world {
	w := &world{Server: server, t: t, mod: mod, person: person, id: strings.ToLower(rand.Text()), gateways: map[string]*synapse.User{}}
	w.room = w.mod.Create(w.id, w.gateway("ours"))
	w.person.Join(w.room)
	// So every case shows it on the wire (UN-RFC 0037 section 8).
	t.Cleanup(func() {
		if signals := w.Signals(); len(signals) > 0 {
			t.Errorf("the gateway has shown that it is active: %v", signals)
		}
	})
	return w
}

func (w *world) gateway(name string) *synapse.User {
	if w.gateways[name] == nil {
		w.gateways[name] = w.Gateway(w.t, name+"-"+w.id)
	}
	return w.gateways[name]
}

func (w *world) options(name string) Options {
	return Options{Homeserver: w.URL, User: w.gateway(name).ID, Token: w.gateway(name).Token, Dial: onntp.Direct, Patience: 4 * time.Second}
}

func (w *world) account(o Options) *Account {
	a, err := NewAccount(o)
	must(w.t, err)
	w.t.Cleanup(a.Close)
	if !w.hurried {
		a.client.Client.Timeout = 2 * time.Minute
	}
	return a
}

func (w *world) source(o Options, address string) *Source {
	s, err := w.account(o).Source(Room{Address: address, Name: "garden", Operator: "@operator:example.org", BothWays: true})
	must(w.t, err)
	return s
}

func (w *world) Open(gateway string) network.Source {
	return w.source(w.options(gateway), w.room.Alias)
}

// reader has joined, and read to the end.
func (w *world) reader() *networktest.Reader {
	r := &networktest.Reader{Source: w.Open("ours")}
	r.Must(w.t)
	return r
}

// expect lists on, and compares the texts that come.
func (w *world) expect(r *networktest.Reader, want ...string) {
	w.t.Helper()
	var got []string
	for _, m := range r.Must(w.t) {
		got = append(got, m.Body+m.Fault+strings.Join(m.Retracts, " "))
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("it lists %.60q, not %.60q", got, want)
	}
}

func (w *world) fails(err error, refused bool, words string) {
	w.t.Helper()
	if err == nil || isRefused(err) != refused || !strings.Contains(err.Error(), words) {
		w.t.Errorf("the error is %#v, and should say %q", err, words)
	}
}

func (w *world) Portal(string) network.Counterpart {
	w.portal = "#portal-" + w.id + ":" + synapse.Name
	p, err := w.account(w.options("ours")).Portal(w.portal, []string{w.mod.ID})
	must(w.t, err)
	return p
}

// here moves the person to the portal, once there is one.
func (w *world) here() synapse.Room {
	if w.portal != "" && w.room.Alias != w.portal {
		w.room = w.person.Find(w.portal)
		w.person.Join(w.room)
	}
	return w.room
}

func (w *world) Say(lines ...networktest.Line) (ids []string) {
	for _, line := range lines {
		switch {
		case line.Reaction:
			ids = append(ids, w.person.React(w.here(), line.Parent, line.Text))
		case line.Edits != "":
			ids = append(ids, w.person.Edit(w.here(), line.Edits, line.Text))
		case line.Parent != "":
			ids = append(ids, w.person.Reply(w.here(), line.Parent, line.Text))
		default:
			ids = append(ids, w.person.Say(w.here(), line.Text))
		}
	}
	return ids
}

// sayMany gives the texts.
func (w *world) sayMany(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint("line ", i))
		w.person.Say(w.room, texts[i])
	}
	return texts
}

func (w *world) TakeBack(id string) { w.person.Redact(w.room, id) }
func (w *world) Moderate(id string) { w.mod.Redact(w.room, id) }
func (w *world) Drop(string)        { w.t.Fatal("a room drops nothing") }
func (w *world) Close() {
	w.mod.Set(w.room, typeEncryption, "", `{"algorithm":"m.megolm.v1.aes-sha2"}`)
}

func (w *world) Texts() (texts []string) {
	for _, e := range w.person.Messages(w.here()) {
		texts = append(texts, e.Body)
	}
	return texts
}

func (w *world) Trouble(kind networktest.Trouble) {
	w.Mend()
	switch kind {
	case networktest.Down:
		w.Cut()
	case networktest.Silent:
		w.Stall()
	case networktest.ShortPages:
		w.Make(pagesOf(networktest.PageCap))
	case networktest.RateLimit, networktest.LostAnswer:
		w.Make(func(r synapse.Request, pass func(synapse.Request) synapse.Answer) synapse.Answer {
			if !r.Is("send") {
				return pass(r)
			} else if kind == networktest.RateLimit {
				return synapse.Limited(3 * time.Second)
			}
			pass(r)
			return synapse.Answer{}
		})
	case networktest.None:
	}
}

func pagesOf(n int) synapse.Trouble {
	return func(r synapse.Request, pass func(synapse.Request) synapse.Answer) synapse.Answer {
		r.URI = strings.Replace(r.URI, fmt.Sprint("limit=", pageSize), fmt.Sprint("limit=", n), 1)
		return pass(r)
	}
}
