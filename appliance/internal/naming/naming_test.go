package naming_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/naming"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/internal/articletest"
)

func TestRFC0019Section6_3ANameIsRenewedOnceInItsWindow(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.Wait(335*day - time.Minute)
	h.dock(s).Says("@annabel", "lasts until <b>1 January 2028", "dock between 2 December 2027")
	h.Wait(time.Minute)
	h.Doubt.Store(true)
	h.dock(s).Says("has the expiry date 1 January 2028").Lacks("To be renewed")
	h.Doubt.Store(false)
	h.dock(s, "annabel").Says("The renewal of @annabel was sent", "A renewal was sent on 2 December 2027")
	if got := string(s.Look("naming", "pending").Canonical()); got != `[["annabel","renew","2027-12-02T12:00:00Z"]]` {
		t.Errorf("the vault notes %s", got)
	}
	renewed := h.certificate("replica", "annabel", "anna", 2)
	h.Wait(2 * day)
	h.dock(s).Says("Renewal sent")
	h.announce("name annabel", renewed)
	h.Wait(2 * day)
	h.dock(s).Says("@annabel is yours until 1 December 2028", "lasts until <b>1 December 2028")
	if seen := s.Look("naming", "seen", key("anna").String()).Items(); len(seen) != 1 || !seen[0].Is(renewed) {
		t.Errorf("the vault has %v", seen)
	}
}

func TestRFC0019Section6_3ANameIsRenewedInItsGraceAndAgainIfNoAnswerComes(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.Wait(391 * day)
	h.dock(s, "annabel").Says("It expired on <b>1 January 2028", "Until 31 January 2028 only you")
	h.Wait(4*day - time.Minute)
	h.dock(s, "annabel")
	h.answer("replica", "name annabel: issued", h.certificate("replica", "annabel", "anna", 2))
	h.dock(s).Says("lasts until <b>30 January 2029")
}

func TestAnOldCertificateAloneIsNoLapse(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.Wait(400 * day)
	h.dock(s, "annabel").Says("Another device may have renewed it", "will if it is still yours").Lacks("Lapsed")
	h.answer("replica", "name annabel: refused", "you do not hold this name; claim it instead")
	h.dock(s).Says("Lapsed", "claim it instead")
	h.Wait(340 * day)
	h.dock(s).Says("Lapsed", "@annabel has lapsed")
	h.Wait(30 * day)
	h.dock(s).Says("Lapsed").Lacks("has lapsed")
}

func TestRFC0019Section6_3AfterTheGraceTheRegistrarsGroupShowsALapse(t *testing.T) {
	h := newHome(t)
	s, old := h.named(), h.certificate("replica", "annabel", "anna", 1)
	h.Wait(395 * day)
	h.announce("name annabel", old) // as on a node that keeps posts for years
	h.dock(s).Says("Lapsed", "was not renewed in time", "@annabel has lapsed")
}

func TestAnAnswerThatWasNeverSeenCostsNoRenewal(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.Wait(340 * day)
	h.dock(s, "annabel")
	for year := 2028; year < 2031; year++ {
		h.Wait(200 * day)
		h.dock(s).Says("did not see the answer", fmt.Sprint(year, "</b>. Dock between")).Lacks("Lapsed")
		h.Wait(140 * day)
		h.dock(s, "annabel")
	}
}

func TestWhatTheKeeperHasSeenCounts(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.kept = &keeper.Status{Names: []keeper.NameStatus{{Name: "annabel", Expires: h.Now().Add(700 * day)}}}
	h.Wait(600 * day)
	h.dock(s).Says("lasts until <b>1 December 2028")
	h.Wait(71 * day)
	h.dock(s, "annabel")
}

func TestARefusalIsShownAndTriedAgainLater(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.Wait(340 * day)
	h.dock(s, "annabel")
	h.answer("stranger", "name annabel: refused", "pay me")
	h.answer("stranger", "late", "")
	h.dock(s).Says("Renewal sent").Lacks("pay me")
	h.answer("replica", "name annabel: refused", "<b>try</b> again later")
	h.dock(s).Says("The registrar refused to renew @annabel: “<b>try</b> again later”", "Refused").Lacks("<b>try")

	b := h.Open(s)
	b.Post("/me/you/names/again", "identity", "nobody", "name", "annabel").Says("No such identity")
	for range 2 {
		b.Post("/me/you/names/again", "identity", "anna", "name", "annabel")
		b.Settle().Get("/me/you/names").Says("Renewal sent").Lacks("again later")
	}
	b.Eject()
	s.Pull()
	h.wasAsked("anna", "annabel")

	h.answer("replica", "name annabel: refused", "not yet")
	h.Wait(3 * day)
	h.dock(s, "annabel")
}

func TestRFC0019Section6_8ALateRequestIsSentAgain(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.Wait(394 * day)
	h.dock(s, "annabel")
	h.answer("replica", "late", "Your claim arrived late; send it again.")
	h.dock(s, "annabel")
	h.dock(s)
}

func TestRFC0019Section5_3AForgedCertificatePutsNoRenewalOff(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.Wait(340 * day)
	for _, forged := range []string{
		h.certificate("stranger", "annabel", "anna", 2), h.certificate("stranger", "annabel", "stranger", 2),
		strings.Replace(h.certificate("replica", "annabel", "anna", 1), `"serial":1`, `"serial":2`, 1),
	} {
		h.announce("name annabel", forged)
		h.answer("replica", "name annabel: issued", forged)
	}
	h.dock(s, "annabel").Says("lasts until <b>1 January 2028")
}

func TestRFC0019Section6_5ANameThatWasPassedOnOrRevokedIsLeftAlone(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.announce("name second", h.certificate("replica", "second", "anna", 1))
	h.dock(s).Says("@second is yours until 1 January 2028")
	h.Wait(10 * day)
	h.announce("name annabel", h.certificate("replica", "annabel", "heir", 2))
	h.announce("revoked", `{"revoked":[{"name":"second","serial":1}],"v":1}`)
	h.dock(s).Says("@annabel is no longer yours", "@second is no longer yours")
	h.Wait(330 * day)
	h.dock(s).Says("No longer yours")
}

func TestRFC0019Section12TrustFollowsTheCurrentManifest(t *testing.T) {
	h := newHome(t)
	s := h.named()
	h.Wait(340 * day)
	h.publish("project", "unseenet.names", fmt.Sprintf(`"type":"channel","serial":2,"claims":%q`, claims()))
	h.dock(s).Says("The key that certified @annabel is not one of the registrar's now", "no registered name")
	h.openRegistrar(`,"serial":3`)
	h.dock(s, "annabel")
}

func TestAStickLearnsItsNamesAndNobodyElses(t *testing.T) {
	h := newHome(t)
	h.openRegistrar("")
	h.publish("box owner", "unseenet.names", `"type":"channel"`)
	h.Post(articletest.Post(h, articletest.Key("box owner"), "unseenet.names@"+key("box owner").Fingerprint(), h.Now(),
		h.certificate("box owner", "planted", "anna", 1), "Subject: name planted"))
	h.announce("name others", h.certificate("replica", "others", "bo", 1))
	s := h.Stick(desktest.Identity("anna"))
	if h.dock(s).Says("no registered name"); s.Look("naming").Exists() {
		t.Errorf("a vault without names was given %s", s.Look("naming").Canonical())
	}
	h.publish("anna", "inbox", `"type":"inbox","retention_days":30,"serial":9`)
	h.announce("name annabel", h.certificate("replica", "annabel", "anna", 1))
	h.Wait(day)
	h.answer("replica", "name second: issued", h.certificate("replica", "second", "anna", 1))
	h.dock(s).Says("@annabel", "@second").Lacks("others", "planted")
	h.Wait(340 * day)
	h.dock(s, "annabel", "second")
}

func TestANameThatCannotBeRenewedHereIsAProblem(t *testing.T) {
	h := newHome(t)
	s := h.Stick(desktest.Identity("anna"), articletest.Naming(key("replica"), h.certificate("replica", "annabel", "anna", 1)))
	h.Wait(340 * day)
	h.dock(s).Says("@annabel was not renewed", "does not have the registrar's group", "until 31 January 2028", "To be renewed")
	h.publish("project", "unseenet.names", fmt.Sprintf(`"type":"channel","posters":[%q],"claims":%q`, key("replica"), claims()))
	h.dock(s).Says("cannot reach the registrar's inbox")
	h.publish("inbox key", "claims", `"type":"inbox","min_pow":25`)
	h.dock(s).Says("31 bits of postage")
}

func TestRFC0019Section6_8ARequestIsDatedAnewWhileItsPostageIsSought(t *testing.T) {
	var h *home
	h = newHome(t, func(d *desk.Desk) { naming.Hook(d).RunOut(16, h.Wait) })
	s := h.named()
	h.Wait(340 * day)
	progress, _ := h.Open(s).Desk.Progress(1)
	if a := h.wasAsked("anna", "annabel"); !a.Date.Equal(time.Date(2027, 12, 7, 13, 20, 0, 0, time.UTC)) {
		t.Errorf("at %v it was dated %v", h.Now(), a.Date)
	}
	if steps := strings.Join(progress.Steps, "\n"); !strings.Contains(steps, "Still renewing @annabel, after 80 minutes. It takes an estimated 10 minutes") {
		t.Error(steps)
	}
}

func TestRFC0054Section14ACouncilsCertificatesCountAndItsRenewalsAreLeftToTheClient(t *testing.T) {
	h := newHome(t)
	s := h.named()
	council := articletest.NewCouncil(t, "unseenet.names", h.Now(), "", "one", "two", "three")
	h.Post(council.Copies(h.Now(), "one", "two", "three")...)
	h.council = council.Group
	h.publish("project", "unseenet.names", fmt.Sprintf(`"type":"channel","serial":2,"posters":[%q],"claims":%q,"moved_to":%q`, key("replica"), claims(), council.Group))
	h.Wait(340 * day)
	h.dock(s).Says("run by a council", "until 31 January 2028")
	h.Post(articletest.Post(h, articletest.Key("two"), council.Group, h.Now(), h.certificate("two", "annabel", "anna", 2), "Subject: name annabel"))
	h.dock(s).Says("lasts until <b>6 December 2028").Lacks("council")
}

func TestRFC0029Section11TwoIdentitiesRenewAtMomentsOfTheirOwnWithinTheGrace(t *testing.T) {
	h := newHome(t)
	h.openRegistrar("")
	first := h.certificate("replica", "annabel", "anna", 1)
	h.Wait(20 * day)
	s := h.Stick(desktest.Identity("anna", `"state":"local"`)+","+desktest.Identity("work"), articletest.Naming(key("replica"), first, h.certificate("replica", "works", "work", 1)))
	h.Wait(373 * day)
	b := h.Open(s)
	b.Get("/me/").Says("How shall they go out?")
	b.Post("/me/stay", "hours", "720")
	s.Becomes(sticks.Staying)
	h.wasAsked("anna")
	moment := func(name string) time.Time {
		seconds, _ := s.Look("identities", name, "renew_at").Float64()
		return time.Unix(int64(seconds), 0)
	}
	if anna, work := moment("anna").Sub(h.Now()), moment("work").Sub(h.Now()); anna <= 0 || anna > day || work <= 0 || work > 11*day {
		t.Fatalf("the moments are in %v and %v", anna, work)
	}
	order := [][2]string{{"anna", "annabel"}, {"work", "works"}}
	if moment("work").Before(moment("anna")) {
		order[0], order[1] = order[1], order[0]
	}
	for i, next := range order {
		h.Wait(moment(next[0]).Sub(h.Now()))
		// A moment that comes while the last desk still runs is put off by a pause, which this clock never gets past.
		h.Until("the renewal is over", func() bool { return s.Look("naming", "pending").Len() > i && s.View().State != sticks.Open })
		h.wasAsked(next[0], next[1])
	}
}

func TestAPairedStickIsRenewedWithNobodyThere(t *testing.T) {
	h := newHome(t)
	s := h.named()
	b := h.Open(s)
	b.Post("/me/pairing", "name", "the blue one")
	b.Eject()
	s.Pull()
	h.Wait(350 * day)
	s.Plug()
	h.Until("the renewal is noted", func() bool { return s.Look("naming", "pending").Len() > 0 })
	h.wasAsked("anna", "annabel")
}
