package keeper_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/web"
	keeperscreens "unseenet-box/appliance/internal/web/keeper"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keybound"
)

// see asks one of the household's screens, and expects it to have words, or after "!" to lack them.
func (h *home) see(method, address string, words ...string) string {
	h.Helper()
	routes, w := web.NewRoutes(), httptest.NewRecorder()
	keeperscreens.Add(routes, h.keeper)
	path, form, _ := strings.Cut(address, "?")
	r := httptest.NewRequest(method, path+"?"+form, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	routes.ServeHTTP(w, r)
	for _, word := range words {
		if word, unwanted := strings.CutPrefix(word, "!"); strings.Contains(w.Body.String(), word) == unwanted {
			h.Fatalf("%s (%d), as to %q:\n%s", address, w.Code, word, w.Body)
		}
	}
	return w.Body.String()
}

func TestNobodyIsKeptUnasked(t *testing.T) {
	h, anna := newHome(t), articletest.Key("anna")
	h.makeInbox(anna)
	b := h.Open(h.Stick(desktest.Identity("anna") + "," + desktest.Identity("work")))
	b.Get("/me/").Lacks("keeper could", "Problem")
	b.Get("/me/keeper").Says("Not kept").Lacks("calendar")
	b.Get("/me/keeper/on?identity=1").Says("What the box then knows", "several identities")
	switchOn(b, anna, strings.Repeat("x", 41)).Says("at most 40 characters", strings.Repeat("x", 41))
	switchOn(b, articletest.Key("stranger"), "").Says("another stick")
	if b.Get("/me/keeper/calendar").Status != http.StatusNotFound || len(h.keeper.Household()) > 0 {
		t.Fatal("somebody is kept")
	}
	if timers := keeperscreens.News(h.keeper).Timers; len(timers) > 0 {
		t.Errorf("the timers are %v", timers)
	}
	h.see("GET", "/reminders", "keeps nobody")
	h.see("GET", "/settings/keeper", "Nobody is kept yet")

	switchOn(b, anna, " <b>Anna ").Says("Kept", "Not kept", "31 December 2028", "“<bdi><b>Anna</bdi>”").Lacks("<b>Anna")
	if page := b.Get("/me/keeper/calendar").Says("BEGIN:VCALENDAR"); page.Header.Get("Content-Type") != keeper.CalendarType {
		t.Error(page.Header)
	}
	h.write(anna, "one")
	h.pass(time.Hour)
	b.Get("/me/keeper/off?identity=1").Says("still holds 1 private post")
	b.Post("/me/keeper/off", "identity", anna.Public().Fingerprint()).Says("has forgotten").Lacks(">Kept<")
	if len(h.keeper.Household()) > 0 {
		t.Error("it is still kept")
	}
}

func TestTheHouseholdSeesNothingThatTheNetworkKnowsAnIdentityBy(t *testing.T) {
	h, anna := newHome(t), articletest.Key("nightowl")
	h.Wait(9 * day)
	h.makeInbox(anna)
	h.publish(registrar(), "unseenet.names", `"type":"channel"`)
	b := h.Open(h.Stick(desktest.Identity("nightowl"), naming(h.certify("annabel", anna, 1))))
	switchOn(b, anna, "Red").Says("@annabel", "10 January 2028", "only from 11 December 2027")
	b.Eject()
	h.see("GET", "/reminders", "No stick needs")
	if text, _ := keeperscreens.Notice(h.keeper, web.Viewer{Reader: true}); text != "" || keeperscreens.News(h.keeper).Urgent() {
		t.Errorf("too early: %q", text)
	}
	timers := keeperscreens.News(h.keeper).Timers
	if len(timers) != 2 || !timers[0].Due.After(h.Now()) || timers[0].Due.After(h.Now().Add(time.Hour)) || timers[1].Due.Format(time.DateTime) != "2027-12-15 00:00:00" {
		t.Errorf("the timers are %v", timers)
	}

	h.pass(340 * day)
	private := []string{"!annabel", "!nightowl", "!" + anna.Public().Fingerprint(), "!10 January", "!20280110"}
	h.see("GET", "/reminders", append(private, "The stick “Red” should be plugged in by 1 January 2028.", "registered name")...)
	h.see("GET", "/settings/keeper", append(private, "Red")...)
	h.see("GET", "/reminders/calendar", append(private, "!Red", "20271215")...)
	toReader, _ := keeperscreens.Notice(h.keeper, web.Viewer{Reader: true})
	toStranger, link := keeperscreens.Notice(h.keeper, web.Viewer{})
	if !strings.Contains(toReader, "Red") || toStranger == "" || strings.ContainsAny(toStranger, "R0123456789") || link.To != "" || !keeperscreens.News(h.keeper).Urgent() {
		t.Errorf("%q, and to a stranger %q", toReader, toStranger)
	}
	h.Doubt.Store(true)
	h.see("GET", "/reminders", "not sure of today", "!Red", "!No stick needs")

	routes := web.NewRoutes()
	keeperscreens.Add(routes, h.keeper)
	for pattern, route := range routes.All() {
		if strings.Contains(pattern, "/keeper") && route.Access != web.Owner || strings.Contains(pattern, "/reminders") && route.Access != web.Reader {
			t.Errorf("%s is open to %v", pattern, route.Access)
		}
	}
}

func TestTheOwnerIsToldOfTroubleAndCanForget(t *testing.T) {
	h, anna := newHome(t), articletest.Key("anna")
	h.makeInbox(anna)
	b := h.Open(h.Stick(desktest.Identity("anna")))
	switchOn(b, anna, "")
	h.keeper.SetRoom(4096, math.MaxInt64)
	h.write(anna, "one")
	h.write(anna, "two")
	h.pass(time.Hour)
	if h.see("GET", "/settings/keeper", "card is full"); len(keeperscreens.News(h.keeper).Notices) != 1 {
		t.Error("the home page does not tell")
	}
	h.keeper.SetRoom(4096, 0)
	h.pass(time.Hour)
	b.Get("/me/keeper").Says("1 post", "The room is full")
	h.see("GET", "/reminders", "Somebody&#39;s stick", "is full")

	kept := "/settings/keeper/forget?kept=" + url.QueryEscape(h.keeper.Household()[0].Handle)
	h.see("GET", kept, "lost for good")
	h.see("POST", "/settings/keeper/forget?kept=..")
	h.see("GET", "/settings/keeper", "Without a label")
	h.see("POST", kept)
	h.see("GET", "/settings/keeper", "Nobody is kept yet")
	b.Get("/me/keeper").Says("Not kept")
}

func TestADockingPublishesTheGainAndSaysWhatItSaves(t *testing.T) {
	h := newHome(t)
	anna, chain := keeper.RipeKey()
	s := h.Stick(fmt.Sprintf(`"anna":{"seed":"%x","in_use":true}`, anna.Seed()))
	b := h.Open(s)
	switchOn(b, anna, "").Says("not ripe yet", "0% of the way to level 0")
	h.Must(h.keeper.Ripened(t.Context(), anna.Public(), chain))
	b.Get("/me/keeper").Says("ripened it to level 0, which the next docking publishes", "12% of the way to level 1. That cuts its postage to 1/4.")
	b.Eject()
	s.Pull()
	h.pass(day)

	b = h.Open(s)
	b.Get("/me/").Says("Its key has ripened to level 0. That lets it post")
	b.Get("/me/keeper").Says("level 0</b> of 4", "since the box began").Lacks("next docking publishes")
	b.Eject()
	published, _ := s.Look("ripening", anna.Public().String(), "published").Int64()
	if !slices.Equal(keybound.ChainIn(h.served(anna, "ripe").Fields), chain) || uint64(published) != chain.End().T {
		t.Errorf("the network lacks the chain, or the stick says that %d is published", published)
	}
}

func TestRFC0025Section4Savings(t *testing.T) {
	if got := keeper.Saving(0, 4) + keeper.Saving(-1, 2); !strings.Contains(got, "1/256.") || !strings.HasSuffix(got, "1/16.") {
		t.Error(got)
	}
}
