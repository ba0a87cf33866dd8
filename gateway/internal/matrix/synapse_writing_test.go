//go:build slow

package matrix

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/interop/synapse"
)

func sendsOnceAcrossLogins(t *testing.T, w *world) {
	source := w.reader().Source
	p, err := source.Prepare(t.Context(), networktest.Outgoing("once"))
	must(t, err)
	w.Make(func(r synapse.Request, pass func(synapse.Request) synapse.Answer) synapse.Answer {
		pass(r) // a proxy repeats it
		return pass(r)
	})
	first, err := source.Send(t.Context(), p)
	must(t, err)
	w.Mend()

	o := w.options("ours")
	_, o.Token, err = Login(t.Context(), o, w.gateway("ours").Password)
	must(t, err)
	if again, err := w.source(o, w.room.Alias).Send(t.Context(), p); err != nil || again != first || len(w.Texts()) != 1 {
		t.Errorf("sent again, it is %+v, %v, and the room has %q", again, err, w.Texts())
	}
}

func answersInThreads(t *testing.T, w *world) {
	source, ours := w.reader().Source, w.gateway("ours")
	root := w.mod.Say(w.room, "a question")
	line := w.mod.InThread(w.room, root, "a guess")
	edit := w.mod.Edit(w.room, line, "a better guess")
	w.mod.Set(w.room, typePower, "", `{"users":{"`+ours.ID+`":100}}`) // as in a portal
	o := networktest.Outgoing("@room **listen** "+w.person.ID, network.Place{ID: edit})
	o.Markdown = true
	sent := networktest.Export(t, source, o)

	all := w.person.Messages(w.room)
	c := all[len(all)-1].Content
	if related(c, "m.thread") != root || c.Get(relationPath+"."+replyPath).Str != line || !strings.Contains(c.Get("formatted_body").Str, "@room <strong>listen</strong>") {
		t.Errorf("the answer is %s", c)
	}
	for user, want := range map[*synapse.User]bool{w.mod: true, w.person: false} {
		if got := strings.Contains(user.Do(http.MethodGet, "notifications?only=highlight", "").Raw, sent.ID); got != want {
			t.Errorf("that it calls out to %s is %t", user.ID, got)
		}
	}
	for account, want := range map[string]network.Membership{ours.ID: network.Member, "@nobody:example.org": network.Stranger} {
		if got, err := source.Member(t.Context(), account); err != nil || got != want {
			t.Errorf("%s is %d, %v", account, got, err)
		}
	}
}

func retractsVersions(t *testing.T, w *world) {
	p := w.Portal("")
	must(t, p.Found(t.Context(), network.Portal{Group: "dk.snak@aaaaaaaaaaaaaaaa", Name: "dk.snak"}))
	first := networktest.Export(t, p, networktest.Outgoing("my number is 1"))
	edit := func(text string) network.Outgoing {
		o := networktest.Outgoing(text)
		o.Edits = first
		return o
	}
	networktest.Export(t, p, edit("my number is 12"))
	// The group shows the last version alone, so that is the one that an operator names.
	last := networktest.Export(t, p, edit("my number is 123"))
	for err := p.Retract(t.Context(), last.ID); err != nil; err = p.Retract(t.Context(), last.ID) {
		later, limited := errors.AsType[network.Later](err)
		if !limited {
			t.Fatal(err)
		}
		time.Sleep(later.After)
	}
	if texts := w.Texts(); !slices.Equal(texts, []string{"", "", ""}) {
		t.Errorf("the room has %q", texts)
	}
	_, err := p.Prepare(t.Context(), edit("my number is 1234"))
	w.fails(err, true, "has been removed")
}

func keepsPortal(t *testing.T, w *world) {
	about := network.Portal{Group: "dk.snak@aaaaaaaaaaaaaaaa", Name: "dk.snak", Title: "Snak"}
	p := w.Portal(about.Group)
	must(t, p.Found(t.Context(), about))
	room := w.here()
	if w.person.State(room, typeMember, w.mod.ID).Get("membership").Str != "invite" || w.person.State(room, typePower, "").Get("users").Map()[w.mod.ID].Int() != adminPower ||
		w.person.Do(http.MethodGet, "directory/list/room/"+room.ID, "").Get("visibility").Str != "public" {
		t.Error("its admin is not invited or has no power, or it is not listed")
	}
	before := len(w.Requests())
	must(t, p.Found(t.Context(), about))
	if slices.ContainsFunc(w.Requests()[before:], func(r synapse.Request) bool { return r.Method != http.MethodGet }) {
		t.Error("it writes where nothing has changed")
	}
	about.Title = "Sludder"
	must(t, p.Found(t.Context(), about))
	if topic := w.person.State(room, typeTopic, "").Get("topic").Str; !strings.HasPrefix(topic, "Sludder") || w.notices(&networktest.Reader{Source: p}) != 0 || len(w.Texts()) != 0 {
		t.Errorf("its topic is %q, and it has %q", topic, w.Texts())
	}

	// After a restart it knows its room by the cursor alone.
	r := networktest.Reader{Source: p}
	r.Must(t)
	w.gateway("ours").Insist(http.MethodDelete, "directory/room/%23"+w.portal[1:], "")
	about.Cursor = r.Cursor
	w.fails(w.Portal(about.Group).Found(t.Context(), about), false, "no Matrix room has the address")
	if about.Cursor = nil; w.person.Find(w.portal).ID != "" {
		t.Error("it has made a second room")
	}

	taken, err := w.account(w.options("ours")).Portal("#"+w.id+":"+synapse.Name, nil)
	must(t, err)
	w.fails(taken.Found(t.Context(), about), true, "another account")
	w.gateway("ours").Join(w.mod.Find(taken.room.Address))
	w.fails(taken.Found(t.Context(), about), true, "another account")
}
