//go:build slow

package matrix

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/interop/synapse"
)

func reportsLimit(t *testing.T, w *world) {
	w.Make(func(r synapse.Request, pass func(synapse.Request) synapse.Answer) synapse.Answer {
		if r.Is("join") {
			return synapse.Limited(5 * time.Second)
		}
		return pass(r)
	})
	_, err := w.Open("ours").List(t.Context(), nil, time.Time{})
	if later, _ := errors.AsType[network.Later](err); later.After != 5*time.Second {
		t.Errorf("a limit on joining gives %v", err)
	}
	w.Mend()

	source, want := w.reader().Source, []string{}
	for limited := false; !limited; {
		o := networktest.Outgoing(fmt.Sprint("line ", len(want)))
		p, err := source.Prepare(t.Context(), o)
		must(t, err)
		_, err = source.Send(t.Context(), p)
		var later network.Later
		if limited = errors.As(err, &later); limited {
			time.Sleep(later.After) // which must be enough
			_, err = source.Send(t.Context(), p)
		}
		must(t, err)
		want = append(want, o.ID.String())
		if exports, err := source.Exports(t.Context(), o.Date); err != nil || len(exports) != len(want) {
			t.Fatalf("it finds %d of %d exports: %v", len(exports), len(want), err)
		}
	}
	if got := w.person.Messages(w.room); !slices.EqualFunc(got, want, func(e synapse.Event, id string) bool { return e.Marker == id }) {
		t.Errorf("of %d, the room has %+v", len(want), got)
	}
}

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

	taken, err := w.account(w.options("ours")).Portal("#"+w.id+":"+synapse.Name, nil)
	must(t, err)
	w.fails(taken.Found(t.Context(), about), true, "another account")
	w.gateway("ours").Join(w.mod.Find(taken.room.Address))
	w.fails(taken.Found(t.Context(), about), true, "another account")
}
