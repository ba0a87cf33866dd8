//go:build slow

package matrix

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/synapse"
)

func outlastsRestart(t *testing.T, w *world) {
	r := w.reader()
	id := w.person.Say(w.room, "a mistake")
	w.expect(r, "a mistake")
	w.Stop()
	_, err := r.Pass(t)
	w.fails(err, false, "502")
	w.Restart(t)
	w.person.Redact(w.room, id)
	r.Source = w.Open("ours")
	w.expect(r, id)

	// Another homeserver's tokens mean nothing.
	c, err := parseCursor(r.Cursor)
	must(t, err)
	c.From = "another's"
	r.Cursor = c.bytes()
	_, err = r.Pass(t)
	w.fails(err, false, "400")
	r.Must(t, w.person.Say(w.room, "afterwards"))
}

func signsIn(t *testing.T, w *world) {
	o := w.options("ours")
	_, _, err := Login(t.Context(), o, "a wrong one")
	w.fails(err, false, "does not take that password")
	o.User, o.Token, err = Login(t.Context(), o, w.gateway("ours").Password)
	must(t, err)
	a, r := w.account(o), networktest.Reader{Source: w.source(o, w.room.Alias)}
	must(t, a.Check(t.Context()))
	r.Must(t)
	if presence := w.person.Do(http.MethodGet, "presence/"+o.User+"/status", ""); presence.Get("presence").Str != "offline" {
		t.Errorf("people see the gateway as %s", presence)
	}

	must(t, a.Logout(t.Context()))
	must(t, a.Logout(t.Context()))
	w.person.Say(w.room, "meanwhile")
	_, expired := r.Pass(t)
	o.Token = w.person.Token
	others := w.account(o).Check(t.Context())
	o.Token = ""
	for _, err := range []error{expired, others, w.account(o).Check(t.Context())} {
		if !errors.Is(err, ErrSignedOut) {
			t.Errorf("a useless token gives %v", err)
		}
	}
	r.Source = w.Open("ours")
	w.expect(&r, "meanwhile")
}

func leavesOutHistory(t *testing.T, w *world) {
	w.sayMany(12)
	late := networktest.Reader{Source: w.Open("late")}
	_, err := late.Pass(t)
	w.fails(err, false, "ask the room's moderators to invite")
	if w.mod.State(w.room, typeMember, w.gateway("late").ID).Get("membership").Exists() {
		t.Error("it has joined without an invitation")
	}
	w.mod.Invite(w.room, w.gateway("late"))
	w.person.Say(w.room, "welcome")
	w.Make(pagesOf(5))
	w.expect(&late, "welcome")

	at := late.Must(t, w.person.Say(w.room, "the first to be taken over"))[0].Time
	w.expect(&networktest.Reader{Source: w.Open("ours"), Cursor: Resume(w.room.ID, at)}, "the first to be taken over")
}

func fillsGap(t *testing.T, w *world) {
	r := w.reader()
	w.person.Set(w.room, typeMember, w.person.ID, `{"membership":"join","displayname":"Ann"}`)
	r.Must(t)
	want := w.sayMany(2*maxSteps + 5)
	w.Make(pagesOf(2))
	// The gateway starts anew after the first page, and the room goes on.
	page, err := r.Source.List(t.Context(), r.Cursor, time.Time{})
	if must(t, err); !page.More || len(page.Messages) != 2*maxSteps || page.Messages[0].From != "Ann" {
		t.Fatalf("the first page has %d messages, such as %+v", len(page.Messages), page.Messages[0])
	}
	w.person.Say(w.room, "meanwhile")
	w.expect(&networktest.Reader{Source: w.Open("ours"), Cursor: page.Cursor}, append(want[2*maxSteps:], "meanwhile")...)

	w.Make(func(r synapse.Request, pass func(synapse.Request) synapse.Answer) synapse.Answer {
		if strings.Contains(r.URI, "limit=100") {
			return synapse.Answer{Status: http.StatusOK, Body: make([]byte, maxAnswer+1)}
		}
		return pass(r)
	})
	w.expect(r, append(want, "meanwhile")...)
}

// skipsReplay gives a new event the place that one from a server which was long away has: deep in the history.
func skipsReplay(t *testing.T, w *world) {
	r := w.reader()
	w.mod.Set(w.room, typeJoinRules, "", `{"join_rule":"invite"}`)
	deep := w.mod.Do(http.MethodGet, "rooms/"+w.room.ID+"/context/"+w.person.Say(w.room, "among ourselves")+"?limit=0", "").Get("start").Str
	w.mod.Set(w.room, typeJoinRules, "", `{"join_rule":"public"}`)
	w.expect(r)
	w.person.Say(w.room, "late")
	var moved atomic.Bool
	w.Make(func(r synapse.Request, pass func(synapse.Request) synapse.Answer) synapse.Answer {
		answer := pass(r)
		if r.Is("messages") && !moved.Swap(true) {
			answer.Body, _ = sjson.SetBytes(answer.Body, "end", deep)
		}
		return answer
	})
	w.expect(r, "late")
}

// outlastsInvitations has one stand for the many that would make every sync too long.
func outlastsInvitations(t *testing.T, w *world) {
	r, ours := w.reader(), w.gateway("ours")
	flood := w.mod.Create("flood-"+w.id, ours)
	w.Make(func(r synapse.Request, pass func(synapse.Request) synapse.Answer) synapse.Answer {
		answer := pass(r)
		if r.Is("sync") && gjson.GetBytes(answer.Body, "rooms.invite").Exists() {
			answer.Body = bytes.Replace(answer.Body, []byte("All about"), bytes.Repeat([]byte("a"), maxAnswer), 1)
		}
		return answer
	})
	w.person.Say(w.room, "all the same")
	w.expect(r, "all the same")
	a := w.account(w.options("ours"))
	open, err := a.Invitations(t.Context())
	if err != nil || len(open) != 1 || !strings.Contains(open[0].Unfit, "more than it can read") {
		t.Fatalf("the invitations are %+v, %v", open, err)
	}
	must(t, a.Decline(t.Context(), open[0].ID, open[0].Unfit))
	if is := w.mod.State(flood, typeMember, ours.ID).Get("membership").Str; is != "leave" {
		t.Errorf("in the flood's room the gateway is %q", is)
	}
}

func setsAside(t *testing.T, w *world) {
	r := w.reader()
	first := w.person.Say(w.room, "before")
	w.person.Send(w.room, typeMessage, `{"msgtype":"m.text","body":"x","m.new_content":7,"m.relates_to":{"rel_type":"m.replace","event_id":"`+first+`"}}`)
	w.person.Send(w.room, typeJoinRules, `{"join_rule":"invite"}`) // which is no state
	w.person.Send(w.room, "m.room.encrypted", `{"ciphertext":"x"}`)
	w.person.Say(w.room, "after")
	w.expect(r, "before", "it is an edit without a message to edit, or without a new text", "after")
}

// notices lists on, and sends what notices are due, each twice.
func (w *world) notices(r *networktest.Reader) (n int) {
	for more := true; more; {
		page, err := r.Source.List(w.t.Context(), r.Cursor, time.Time{})
		must(w.t, err)
		for _, notice := range slices.Repeat(page.Notices, 2) {
			_, err := r.Source.Send(w.t.Context(), notice)
			must(w.t, err)
		}
		r.Cursor, more = page.Cursor, page.More
	}
	return len(slices.DeleteFunc(w.person.Messages(w.room), func(e synapse.Event) bool {
		return !e.Notice || !strings.Contains(e.Body, "matrix.garden") || !strings.Contains(e.Body, "@operator:example.org")
	}))
}

func heedsConsent(t *testing.T, w *world) {
	r, ours := &networktest.Reader{Source: w.Open("ours")}, w.gateway("ours")
	if first, lost := w.notices(r), w.notices(&networktest.Reader{Source: w.Open("ours")}); first != 1 || lost != 1 {
		t.Errorf("the room has %d notices, and %d after the cursor is lost", first, lost)
	}
	carried := w.person.Say(w.room, "carried")
	w.expect(r, "carried")
	p, err := r.Source.Prepare(t.Context(), networktest.Outgoing("held back"))
	must(t, err)
	stopped := func(refused bool, words string) {
		t.Helper()
		_, err := r.Pass(t)
		w.fails(err, refused, words)
		_, err = r.Source.Send(t.Context(), p)
		w.fails(err, false, w.room.Alias)
	}

	w.person.Say(w.room, "just before the kick")
	w.mod.Kick(w.room, ours)
	w.person.Say(w.room, "behind its back")
	w.person.Redact(w.room, carried)
	stopped(false, "has been removed")
	w.mod.Invite(w.room, ours)
	w.person.Say(w.room, "welcome back")
	before := *r
	w.expect(r, carried, "welcome back")
	if n := w.notices(&before); n != 2 {
		t.Errorf("after the second joining the room has %d notices", n)
	}

	w.mod.Set(w.room, typeJoinRules, "", `{"join_rule":"invite"}`)
	w.person.Say(w.room, "among ourselves")
	stopped(true, "not public")
	w.mod.Set(w.room, typeJoinRules, "", `{"join_rule":"public"}`)
	w.person.Say(w.room, "in public")
	w.expect(r, "in public")
	w.expect(&networktest.Reader{Source: w.Open("ours")}, "welcome back", "in public")

	w.Close()
	stopped(true, "encrypted")
	if w.mod.State(w.room, typeMember, ours.ID).Get("membership").Str != "join" {
		t.Error("it has left the room")
	}
}

func stopsAtUpgrade(t *testing.T, w *world) {
	r, byID := w.reader(), w.source(w.options("ours"), w.room.ID)
	next := synapse.Room{ID: w.mod.Do(http.MethodPost, "rooms/"+w.room.ID+"/upgrade", `{"new_version":"12"}`).Get("replacement_room").Str}
	w.mod.Invite(next, w.gateway("ours"))
	r.Source = w.Open("ours")
	_, err := r.Pass(t)
	w.fails(err, true, "now names another room")
	w.fails(byID.Join(t.Context()), true, "replaced by "+next.ID)
	if is := w.mod.State(next, typeMember, w.gateway("ours").ID).Get("membership").Str; is != "invite" {
		t.Errorf("in the new room the gateway is %q", is)
	}
}

func listsInvitations(t *testing.T, w *world) {
	a, ours := w.account(w.options("ours")), w.gateway("ours")
	open := func() []network.Invitation {
		all, err := a.Invitations(t.Context())
		must(t, err)
		return all
	}
	want := network.Invitation{ID: w.room.ID, Source: w.room.Alias, Group: "matrix.example-org." + w.id, Title: w.id, By: w.mod.ID}
	if d, err := w.Open("ours").Describe(t.Context()); err != nil || d.About != "All about "+w.id || !slices.Equal(open(), []network.Invitation{want}) {
		t.Errorf("it is described as %+v, %v, and the invitations are %+v", d, err, open())
	}
	must(t, a.Decline(t.Context(), w.room.ID, "no room on the card"))
	if reason := w.mod.State(w.room, typeMember, ours.ID).Get("reason").Str; reason != "no room on the card" || len(open()) != 0 {
		t.Errorf("the moderators read %q, and the invitations are %+v", reason, open())
	}
	rig.Eventually(t, "it is described without an invitation", time.Minute, func() bool { // Synapse sums rooms up in the background
		d, err := w.Open("ours").Describe(t.Context())
		return err == nil && d == network.Description{Title: w.id, About: "All about " + w.id}
	})
	w.fails(w.Open("ours").Join(t.Context()), false, "ask the room's moderators to invite "+ours.ID)
	w.mod.Invite(w.room, ours)
	must(t, w.Open("ours").Join(t.Context()))
	must(t, a.Leave(t.Context(), w.room.Alias, "the club has closed"))
	must(t, a.Leave(t.Context(), w.room.ID, "once more"))
	if member := w.mod.State(w.room, typeMember, ours.ID); member.Get("membership").Str != "leave" || member.Get("reason").Str != "the club has closed" {
		t.Errorf("after leaving, the moderators see %s", member)
	}

	w.mod.Do(http.MethodDelete, "directory/room/%23"+w.room.Alias[1:], "")
	w.Close()
	rig.Eventually(t, "it is refused without an invitation", time.Minute, func() bool {
		_, err := w.source(w.options("ours"), w.room.ID).Describe(t.Context())
		return errors.As(err, new(network.Refused)) && strings.Contains(err.Error(), "encrypted")
	})
	w.mod.Invite(w.room, ours)
	if all := open(); len(all) != 1 || all[0].Source != w.room.ID || !strings.Contains(all[0].Unfit, "encrypted") {
		t.Errorf("the invitations are %+v", all)
	}
	source := w.source(w.options("ours"), w.room.ID)
	for range 2 {
		w.fails(source.Join(t.Context()), true, "encrypted")
	}
	if member := w.mod.State(w.room, typeMember, ours.ID); member.Get("membership").Str != "leave" || !strings.Contains(member.Get("reason").Str, "encrypted") {
		t.Errorf("the moderators see %s", member)
	}
}
