//go:build slow

package gateway_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"unseenet-box/internal/interop/synapse"
)

func defaultLimitsAreWaitedOut(s *scene, met func()) {
	var limited atomic.Bool
	s.room.Make(func(r synapse.Request, pass passOn) synapse.Answer {
		answer := pass(r)
		if answer.Status == http.StatusTooManyRequests {
			limited.Store(true)
			met()
		}
		return answer
	})
	if manyAreSubmittedAtOnce(s); !limited.Load() {
		s.t.Error("Synapse never said to wait, so its limits are not the defaults")
	}
}

// Two gateways with nodes of their own share the room, since filling it is what costs.
func historyStaysAndBacklogCrosses(s *scene) {
	away, texts := s.founder(0), numbered("in", 1100)
	delete(away.section, "start")
	away.once()
	s.room.fill(texts[:500])

	elsewhere := newScene(s.t, s.id+"-elsewhere").on(s.far, "matrix.example-org."+s.id)
	newcomer := elsewhere.newGateway(0).own()
	delete(newcomer.section, "start")
	newcomer.do("create-groups")
	newcomer.once()
	s.say(texts[500])
	newcomer.once()
	elsewhere.holds(texts[500:501], nil)

	s.room.fill(texts[501:])
	away.once()
	s.same("the node", s.onNode(), texts)
	s.inOrder(slices.Concat(texts[:eachWriter], texts[500:501+eachWriter]))
}

func repeatedEventCrossesOnce(s *scene) {
	g, r := s.founder(0), s.room
	g.once()
	event := r.person.Do(http.MethodGet, "rooms/"+url.PathEscape(r.ID)+"/event/"+url.PathEscape(s.say("again")), "")
	var syncs, pages atomic.Int32
	// It comes in every sync, and in every page of the timeline that follows one.
	r.Make(func(request synapse.Request, pass passOn) synapse.Answer {
		answer, path := pass(request), "chunk.-1"
		if request.Is("sync") && strings.Contains(request.URI, url.QueryEscape(r.ID)) {
			path = "rooms.join." + gjson.Escape(r.ID) + ".timeline.events.-1"
			syncs.Add(1)
		} else if request.Is("messages") && strings.Contains(request.URI, "&to=") {
			pages.Add(1)
		} else {
			return answer
		}
		answer.Body, _ = sjson.SetRawBytes(answer.Body, path, []byte(event.Raw)) // the path is sound
		return answer
	})
	p := g.run()
	s.comesToHold([]string{"again"}, nil)
	s.say("next")
	s.comesToHold([]string{"again", "next"}, nil)
	p.kill()
	before := min(syncs.Swap(0), pages.Swap(0))
	g.once()
	s.holds([]string{"again", "next"}, nil)
	if after := min(syncs.Load(), pages.Load()); before < 2 || after < 1 || g.tap.offers("again") != 1 {
		s.t.Errorf("it came %d times before the restart and %d after, and was offered to the node %d times", before, after, g.tap.offers("again"))
	}
}

func thirdOfTenIsToldToWait(s *scene) {
	const wait = 3 * time.Second
	g, texts := s.founder(0), numbered("out", 10)
	var told atomic.Pointer[time.Time]
	s.room.Make(func(r synapse.Request, pass passOn) synapse.Answer {
		switch at := told.Load(); {
		case !r.Is("send"):
		case at == nil && exportedText(gjson.ParseBytes(r.Body)) == texts[2]:
			told.Store(new(time.Now()))
			return synapse.Limited(wait)
		case at != nil && time.Since(*at) < wait:
			s.t.Errorf("it sends again after %v", time.Since(*at))
		}
		return pass(r)
	})
	s.submit(texts...)
	g.run()
	s.comesToHold(nil, texts)
	if s.exportedInOrder(texts); told.Load() == nil {
		s.t.Error("it was never told to wait")
	}
}

func limitOnJoiningIsWaitedOut(s *scene) {
	const window = 10 * time.Second
	g, scenes, aliases := s.newGateway(0).own(), []*scene{s}, []string{quote(s.room.Alias)}
	for i := range 4 {
		id, other := fmt.Sprint(s.id, "-", i), *s.room
		other.Room = s.room.person.Create(id, s.room.accounts[g.account])
		scenes, aliases = append(scenes, s.on(&other, "matrix.example-org."+id)), append(aliases, quote(other.Alias))
	}
	g.section["rooms"] = "[" + strings.Join(aliases, ", ") + "]"
	g.settings["interval"] = "15"

	// After two joins, the window begins with the next, however long a busy Synapse took over them.
	var mu sync.Mutex
	var joins int
	var barredUntil time.Time
	var refusals atomic.Int32
	s.room.Make(func(r synapse.Request, pass passOn) synapse.Answer {
		if !r.Is("join") {
			return pass(r)
		}
		mu.Lock()
		defer mu.Unlock()
		if joins == 2 {
			joins, barredUntil = 0, time.Now().Add(window)
		}
		if left := time.Until(barredUntil); left > 0 {
			refusals.Add(1)
			return synapse.Limited(left)
		}
		joins++
		return pass(r)
	})
	g.do("create-groups")
	g.run()
	for _, each := range scenes {
		each.say("in " + each.group)
		each.submit("out " + each.group)
	}
	for _, each := range scenes {
		each.comesToHold([]string{"in " + each.group}, []string{"out " + each.group})
	}
	if refusals.Load() == 0 {
		s.t.Error("no join was refused")
	}
}

func gapOfALimitedSyncIsFilled(s *scene) {
	g, texts := s.founder(0), numbered("in", 50)
	g.once()
	g.once() // past its own notice
	s.say(texts...)
	var limited atomic.Bool
	// The gateway asks for a shorter timeline than ten.
	s.room.Make(func(r synapse.Request, pass passOn) synapse.Answer {
		if !r.Is("sync") {
			return pass(r)
		}
		r.URI = strings.Replace(r.URI, url.QueryEscape(`"limit":1}`), url.QueryEscape(`"limit":10}`), 1)
		answer := pass(r)
		timeline := gjson.GetBytes(answer.Body, "rooms.join."+gjson.Escape(s.room.ID)+".timeline")
		if timeline.Get("limited").Bool() && timeline.Get("events.#").Int() == 10 && timeline.Get("events.0.content.body").Str == texts[40] {
			limited.Store(true)
		}
		return answer
	})
	g.once()
	if s.inOrder(texts); !limited.Load() {
		s.t.Error("no sync was limited to the last ten")
	}
}
