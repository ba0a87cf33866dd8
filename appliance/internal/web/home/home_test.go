package home

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/history"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/hw"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/schedule"
	"unseenet-box/node"
)

const day = 24 * time.Hour

type nowhere struct{}

func (nowhere) Load() (history.Saved, error) { return history.Saved{}, nil }
func (nowhere) Save(history.Saved) error     { return nil }

// box is a healthy one, whose fields a test changes.
type box struct {
	t         *testing.T
	routes    *web.Routes
	now       time.Time
	seen      health.Observations
	facts     Facts
	news      News
	history   *history.History
	confirmed int
	failure   error
}

func newBox(t *testing.T) *box {
	b := &box{
		t: t, routes: web.NewRoutes(), now: time.Date(2030, 3, 31, 12, 30, 0, 0, time.UTC),
		facts: Facts{Name: "box", Ways: Ways{Here: "127.0.0.1:1119"}}, history: history.Open(nowhere{}, slog.New(slog.DiscardHandler)),
	}
	b.seen = health.Observations{Phase: health.NodeRunning, For: time.Hour, Joined: true, Node: &control.Answer{Clock: clock.Status{Now: b.now, Machine: b.now}}}
	Add(b.routes, Options{
		Look: func(context.Context) health.Report { return health.Judge(b.seen) }, History: b.history,
		News: func(time.Time) News { return b.news }, Facts: func() Facts { return b.facts }, Now: func() time.Time { return b.now },
		ConfirmClock: func(context.Context) error { b.confirmed++; return b.failure },
		SetLAN:       func(context.Context, bool) error { return b.failure },
	})
	return b
}

func (b *box) serve(r *http.Request, status int) string {
	b.t.Helper()
	answer := httptest.NewRecorder()
	if b.routes.ServeHTTP(answer, r); answer.Code != status {
		b.t.Fatalf("%s: %d\n%s", r.URL, answer.Code, answer.Body)
	}
	return answer.Body.String()
}

func (b *box) get(path string) string {
	b.t.Helper()
	return b.serve(httptest.NewRequest(http.MethodGet, path, nil), http.StatusOK)
}

func (b *box) post(path, form string, status int) string {
	b.t.Helper()
	r := httptest.NewRequest(http.MethodPost, path, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return b.serve(r, status)
}

// holds wants the words in their order.
func (b *box) holds(page string, words ...string) {
	b.t.Helper()
	rest := page
	for _, w := range words {
		var found bool
		if _, rest, found = strings.Cut(rest, w); !found {
			b.t.Fatalf("%q is not in its place in:\n%s", w, page)
		}
	}
}

func (b *box) lacks(page string, words ...string) {
	b.t.Helper()
	for _, w := range words {
		if strings.Contains(page, w) {
			b.t.Errorf("%q is in:\n%s", w, page)
		}
	}
}

func TestOnlyTheOwnerSeesTheseScreens(t *testing.T) {
	frame := web.NewRoutes().All()
	for pattern, route := range newBox(t).routes.All() {
		if _, framing := frame[pattern]; !framing && pattern != "GET "+style && route.Access != web.Owner {
			t.Errorf("%s: %+v", pattern, route)
		}
	}
}

// live.js loads the whole page anew if a live part has gone.
func TestEveryPhaseHasEveryLivePart(t *testing.T) {
	b := newBox(t)
	parts := strings.Count(b.get("/"), "data-live")
	for _, phase := range []health.Phase{health.NodeStarting, health.NodeEnded, health.NodeRunning} {
		b.seen = health.Observations{Phase: phase, For: time.Minute}
		if page := b.get("/"); strings.Count(page, "data-live") != parts || strings.Contains(page, "All is well") {
			t.Errorf("in phase %d:\n%s", phase, page)
		}
	}
}

func TestOthersWordsStayText(t *testing.T) {
	const hostile = `<b onclick="x">`
	b := newBox(t)
	n := b.seen.Node
	b.facts.Name, b.seen.Ended, b.seen.Tor = hostile, hostile, &tor.Status{Cause: tor.Blocked, Detail: hostile}
	n.Sources, n.Peers = []node.SourceStatus{{Title: hostile}}, []node.PeerStatus{{Name: hostile}}
	n.Timers, b.news.Notices = []schedule.Entry{{Name: hostile, Failure: hostile}}, []Notice{{Text: hostile}}
	page := b.get("/")
	b.holds(page, "This network seems to block Tor.", "&lt;b onclick", `href="/settings/tor"`)
	b.lacks(page, hostile)
}

func TestEveryTimerStandsByItsDate(t *testing.T) {
	b := newBox(t)
	b.seen.Node.Timers = []schedule.Entry{{Name: "announce"}, {Name: "upkeep", Due: b.now.Add(time.Hour)}, {Name: "renew", Due: b.now.Add(90 * day), Failure: "no source"}}
	b.news = News{Timers: []Timer{{Name: "an inbox expires", Due: b.now.Add(day)}}, Notices: []Notice{{Text: "Dock a stick.", Link: web.Link{To: "/reminders", Text: "See"}}}}
	b.holds(b.get("/"), `Dock a stick. <a href="/reminders">See</a>`, "upkeep", "31 Mar 2030, 13:30 UTC", "an inbox expires", "1 Apr 2030",
		"renew", "The last try failed: no source", "29 Jun 2030", "announce", "when needed")
}

func TestNoticesEndByThemselves(t *testing.T) {
	b := newBox(t)
	b.history.Add(history.Sample{At: b.now, Believed: true, Repairs: 1})
	b.seen.Ended, b.seen.EndedAt = "the node was killed", b.now.Add(-time.Hour)
	peer := node.PeerStatus{Name: "friend", State: node.PeerFailing}
	peer.Failure.Since = b.now
	b.seen.Node.Peers = []node.PeerStatus{{State: node.PeerWorking}, peer}
	page := b.get("/")
	b.holds(page, "All is well.", "after a stop 1 hour ago. The node was killed.", "On 31 March 2030 the box found damage", "left out what could not be read")
	b.lacks(page, "has been failing")

	b.seen.For, b.seen.Node.Clock.Now = 8*day, b.now.Add(8*day)
	page = b.get("/")
	b.holds(page, "All is well.", "“friend” has been failing since 31 March 2030")
	b.lacks(page, "after a stop", "damage")
}

func TestChartsAndTheirTable(t *testing.T) {
	b := newBox(t)
	b.holds(b.get("/"), "The charts begin once")
	for _, s := range []history.Sample{
		{At: b.now.Add(-29 * day)}, {At: b.now.Add(-29 * day), Taken: 4000, Written: 8e6, Used: 1e6},
		{At: b.now.Add(-23 * time.Hour), Taken: 4050, Written: 9e6, Used: 2e6}, {At: b.now.Add(-time.Hour), Taken: 4050, Written: 9e6, Used: 2e6},
		{At: b.now, Taken: 4075, Written: 9e6, Used: 4e6},
	} {
		s.Believed = true
		b.history.Add(s)
	}
	b.holds(b.get("/"), `aria-label="New posts: 75 in 24 hours, and at most 50 an hour.`,
		`d="M0 100v-100h8v100zM220 100v-2h8v2zM230 100v-50h8v50z"`, "4.0 MB now", "1.0 MB in 24 hours",
		"31 Mar 2030, 12:00 UTC", "<td>25</td><td>4.0 MB</td><td>0 B</td>", "30 Mar 2030, 13:00 UTC", "<td>50</td>")
	b.holds(b.get("/?span=month"), "4,075 in 30 days", "4,000 a day", "2 March", "9.0 MB in 30 days", "2 March 2030</th><td>4,000</td>")
}

func TestOnlyTheTimeThatWasShownIsConfirmed(t *testing.T) {
	b := newBox(t)
	shown := fmt.Sprint("shown=", b.now.Unix())
	b.post("/clock", shown, http.StatusSeeOther) // it is not in doubt
	b.seen.Node.Clock.Doubt = clock.BeforeBuild
	b.post("/clock", shown, http.StatusSeeOther)
	b.seen.Node.Clock = clock.Status{Doubt: clock.Jumped, Machine: b.now.AddDate(10, 0, 0)}
	b.holds(b.post("/clock", shown, http.StatusUnprocessableEntity), "nothing was confirmed", "31 Mar 2040")
	b.post("/clock", "", http.StatusUnprocessableEntity)
	if b.confirmed > 0 {
		t.Fatal("the clock was confirmed")
	}
	b.seen.Node.Clock.Machine = b.now.Add(5 * time.Minute)
	if b.post("/clock", shown, http.StatusSeeOther); b.confirmed != 1 {
		t.Error("the clock was not confirmed")
	}
	b.failure = errors.New("the disk is full")
	b.holds(b.post("/clock", shown, http.StatusUnprocessableEntity), "The disk is full.")
}

func TestConnectShowsOnlyTheWaysThatAreOpen(t *testing.T) {
	b := newBox(t)
	w := &b.facts.Ways
	for _, a := range []string{"127.0.0.1", "fd00::5", "203.0.113.9", "192.168.1.5", "172.17.0.1"} {
		w.Machine = append(w.Machine, netip.MustParseAddr(a))
	}
	page := b.get("/connect")
	b.holds(page, "Set up the tunnel", "no onion address", "a guest’s too", `value="on"`, "node-add 127.0.0.1:1119", "Ctrl", "set use_metamail 0")
	b.lacks(page, "192.168", "<svg")

	w.Shared, w.Onion, w.Tunnel = true, "abc.onion", "10.9.0.1:119"
	page = b.get("/connect")
	b.holds(page, "QR code of 10.9.0.1:119", "Show the onion address", "QR code of abc.onion", "QR code of 192.168.1.5:1119", "[fd00::5]:1119", `value="off"`)
	b.lacks(page, "203.0.113.9")

	r := httptest.NewRequest(http.MethodGet, "/connect", nil)
	page = b.serve(r.WithContext(context.WithValue(r.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP("192.168.1.5")})), http.StatusOK)
	b.holds(page, "192.168.1.5:1119")
	b.lacks(page, "172.17.0.1")

	b.facts.Community, w.Fixed, w.Here = true, true, "203.0.113.9:119"
	page = b.get("/connect")
	b.holds(page, "is public", "QR code of 203.0.113.9:119", "cannot be turned off here")
	b.lacks(page, "Show the onion address", "/connect/lan")
}

func TestASwitchThatDidNothingSaysSo(t *testing.T) {
	b := newBox(t)
	b.holds(b.post("/connect/lan", "lan=on", http.StatusUnprocessableEntity), "has not opened its port")
	b.facts.Ways.Shared = true
	b.holds(b.post("/connect/lan", "lan=off", http.StatusUnprocessableEntity), "still open")
	b.failure = errors.New("nothing was saved")
	b.holds(b.post("/connect/lan", "lan=on", http.StatusUnprocessableEntity), "Nothing was saved.")
}

func TestASwitchThatWaitsForASlowNodeIsNoFault(t *testing.T) {
	b := newBox(t)
	b.failure = ErrNotYet
	b.post("/connect/lan", "lan=on", http.StatusSeeOther)
}

func TestTheDetailsSayWhenTheSupplyIsNotWatched(t *testing.T) {
	const words = "cannot tell if this board"
	b := newBox(t)
	b.seen.Board = &hw.Reading{Celsius: 50}
	b.lacks(b.get("/"), words)
	b.seen.Board.VoltageUnknown = true
	b.holds(b.get("/"), "50 °C", words)
}
