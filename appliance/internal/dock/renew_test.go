package dock

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

func keyA() keys.Private { return articletest.Key("a") }
func keyB() keys.Private { return articletest.Key("b") }

func TestAnOverdueIdentityIsRenewedWithAllItsGroups(t *testing.T) {
	w := newWorld(t)
	inbox := w.inbox(keyA())
	w.wait(690 * days)
	path := w.stick(identity("a", inUse, `"renew_at":1.9e9`), inbox, w.profile(keyA(), 1, "hello"), w.publishState(keyA(), 4, `"starter":1`))
	w.wait(10 * days)
	r := w.dock(path, "a: inbox renewed, profile renewed, state renewed")
	w.expires(path, keyA(), "inbox", 2, 730*days)
	w.expires(path, keyA(), "profile", 2, 730*days)
	w.expires(path, keyA(), "state", 5, 730*days)
	w.is(w.served(keyA(), "inbox").Fields.Get("later"), `[1.5]`)
	w.is(w.look(path, "identities", "a", "renew_at"), ``)
	w.is(w.look(path, "state_written"), fmt.Sprint(w.now().Unix()))
	w.says(r, "Renewed: inbox, profile and state.", "Expires on 1 December 2030, in 730 days", "saved and checked")
	w.rest(path)
}

func TestEachIdentityThatIsDueGetsAMomentOfItsOwn(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a", inUse, local)+","+identity("b", inUse), w.inbox(keyA()), w.inbox(keyB()))
	w.wait(185 * days)
	w.rest(path) // 545 days are left
	w.wait(time.Hour)
	r := w.dock(path, "a: inbox current; b: inbox current")
	a, b := *r.Identities[0].RenewAt, *r.Identities[1].RenewAt
	for _, at := range []time.Time{a, b} {
		if a.Equal(b) || !at.After(w.now()) || at.Sub(w.now()) > 30*days {
			t.Fatalf("the moments are %v and %v", a, b)
		}
	}
	w.is(w.look(path, "identities", "b", "renew_at"), fmt.Sprint(b.Unix()))
	w.says(r, "at the first docking after "+day(a)+". That day is random")

	first, want := a, "a: inbox renewed; b: inbox current"
	if b.Before(a) {
		first, want = b, "a: inbox current; b: inbox renewed"
	}
	w.wait(first.Sub(w.now()) - time.Second)
	w.rest(path)
	w.wait(time.Second)
	if r := w.dock(path, want); len(r.Linked) > 0 {
		t.Errorf("linked %v", r.Linked)
	}
}

func TestUnder515DaysNoMomentIsWaitedForAndTheLinkIsTold(t *testing.T) {
	w := newWorld(t)
	later := fmt.Sprintf(`"renew_at":%d`, w.now().Add(220*days).Unix())
	path := w.stick(identity("a", inUse, local, later)+","+identity("b", inUse, later), w.inbox(keyA()), w.inbox(keyB()))
	w.wait(215 * days)
	w.rest(path)
	w.wait(time.Hour)
	w.says(w.dock(path, "a: inbox renewed; b: inbox renewed"), `"a" and "b" published at the same time. That links them`)
	for i, key := range []keys.Private{keyA(), keyB()} {
		for _, name := range manifest.KeyBoundNames() {
			if len(w.asked) != 2 || !slices.Contains(w.asked[i], manifest.GroupID(name, key.Public())) ||
				strings.Count(fmt.Sprint(w.asked[i]), key.Public().Fingerprint()) != len(w.asked[i]) {
				t.Fatalf("each identity must ask for every name, on a connection of its own: %v", w.asked)
			}
		}
	}
}

func TestTheDayToldIsTheFirstOnWhichADockingRenews(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a", inUse, local, fmt.Sprintf(`"renew_at":%d`, w.now().Add(235*days).Unix())), w.inbox(keyA()))
	w.wait(210 * days)
	w.says(w.rest(path), "at the first docking after "+day(w.now().Add(5*days))+".")
	w.wait(5*days + time.Second)
	w.dock(path, "a: inbox renewed")
}

func TestASerialIsReadAsTheNetworkReadsIt(t *testing.T) {
	for text, want := range map[string]int64{`7`: 7, `"7"`: 7, `7.9`: 7, `1.5e16`: 15e15, `true`: 1, `-1`: 0, `null`: 0} {
		body, err := canon.Parse([]byte(`{"serial":` + text + `}`))
		if got := serialOf(body); err != nil || got != want {
			t.Errorf("%s gives %d, want %d (%v)", text, got, want, err)
		}
	}
}

func TestAMomentIsDroppedOnceAnotherDeviceHasRenewed(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a", inUse, local, `"renew_at":1.8e9`), w.inbox(keyA()))
	w.wait(200 * days)
	w.publish(keyA(), "inbox", `"type":"inbox","serial":2`)
	w.says(w.dock(path, "a: inbox current"), "Fetched: inbox.")
	w.is(w.look(path, "identities", "a", "renew_at"), ``)
	w.expires(path, keyA(), "inbox", 2, 730*days)
}

func TestANewIdentityGetsSixtyDaysUntilItsThirdDay(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a"), w.publish(keyA(), "inbox", fmt.Sprintf(`"type":"inbox","expires":%q`, manifest.FormatExpires(w.now().Add(60*days)))))
	w.says(w.dock(path, "a: inbox current, state published"), "It is new")
	w.expires(path, keyA(), "state", 1, 60*days)
	w.rest(path)
	w.wait(31 * days)
	w.dock(path, "a: inbox renewed, state renewed")
	w.expires(path, keyA(), "inbox", 2, 60*days)
	w.wait(days)
	w.dock(path, "a: inbox renewed, state renewed")
	w.expires(path, keyA(), "inbox", 3, 730*days)
	w.is(w.look(path, "identities", "a").Without("seed"), `{"in_use":true}`)
}

func TestTheNewestManifestIsRenewedWhoeverWroteIt(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a", inUse, local), w.profile(keyA(), 1, "old"))
	w.profile(keyA(), 7, "edited elsewhere")
	w.wait(300 * days)
	w.dock(path, "a: profile renewed")
	w.expires(path, keyA(), "profile", 8, 730*days)
	w.is(w.served(keyA(), "profile").Fields.Get("profile").Get("about"), `"edited elsewhere"`)
}

func TestANodeThatIsBehindGetsTheVaultsManifests(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a", inUse, local), w.inbox(keyA()), w.profile(keyA(), 5, "new"))
	for _, c := range []struct {
		after, left time.Duration
		outcome     Outcome
		serial      int64
	}{{10 * days, 720 * days, Restored, 5}, {300 * days, 730 * days, Renewed, 6}} {
		w.wait(c.after)
		w.newNode(articletest.CheapNode)
		w.profile(keyA(), 2, "old")
		w.dock(path, fmt.Sprintf("a: inbox %s, profile %[1]s", c.outcome))
		w.expires(path, keyA(), "profile", c.serial, c.left)
		w.is(w.served(keyA(), "profile").Fields.Get("profile").Get("about"), `"new"`)
		w.rest(path)
	}
}

func TestTheSeedAloneFindsAndRenewsEveryGroup(t *testing.T) {
	w := newWorld(t)
	w.inbox(keyA())
	w.profile(keyA(), 3, "hello")
	w.publish(keyA(), "feed", `"type":"channel","view":"feed"`)
	w.publish(keyA(), "names", `"type":"channel"`)
	w.publishState(keyA(), 9, `"contacts":{"k":{"name":"Sonia","at":""}}`)
	w.wait(700 * days)
	path := w.stick("")
	w.save(path, w.value(`{"identities":{`+identity("a")+`}}`))
	w.says(w.dock(path, "a: inbox renewed, names renewed, profile renewed, feed renewed, state renewed"), "Changed on your other devices: 1 contact.")
	w.expires(path, keyA(), "profile", 4, 730*days)
	w.is(w.look(path, "contacts"), `{"k":{"name":"Sonia"}}`)
}

func TestAStickDockedEveryYearLosesNothing(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a"), w.inbox(keyA()), w.publishState(keyA(), 1, `"subscribed":{"g":""},"later":1`))
	for year := range int64(10) {
		w.wait(365 * days)
		if w.served(keyA(), "inbox").Serial != year+1 {
			t.Fatalf("the inbox had lapsed in year %d", year)
		}
		w.dock(path, "a: inbox renewed, state renewed")
	}
	w.is(w.state(keyA()).Get("later"), `1`)
	w.is(w.state(keyA()).Get("subscribed"), `{"g":""}`)
}

// ripeStick makes a vault whose key has ripened to level 0.
func ripeStick(w *world) (path string, key keys.Private, chain ripen.Chain) {
	file := w.value(string(w.bytes("testdata/ripe-key.json")))
	text, _ := file.Get("seed").Str()
	seed, _ := hex.DecodeString(text)
	key = keys.FromSeed([32]byte(seed))
	chain, err := ripen.ParseSegments(file.Get("segments"))
	w.must(err)
	path = w.stick(fmt.Sprintf(`"a":{"seed":%q,"in_use":true}`, text), w.inbox(key))
	w.edit(path, fmt.Sprintf(`"ripening":{%q:{"segments":%s,"published":0}}`, key.Public(), file.Get("segments").Ordered()))
	return path, key, chain
}

func TestExpiredGroupsComeBackAfterRipeAndWithKeyRipening(t *testing.T) {
	w := newWorld(t)
	path, key, chain := ripeStick(w)
	w.newNode("[node]\nmin_pow = 6\n")
	w.dock(path, "a: ripe published, inbox restored, state published")
	w.is(w.look(path, "ripening", key.Public().String(), "published"), `67108864`)
	w.wait(800 * days)
	w.dock(path, "a: ripe renewed, inbox renewed, state renewed")
	for i, a := range w.posted {
		if a.Get(ripen.Header) != chain.End().String() || strings.HasPrefix(a.Group, "ripe@") != (i == 0) {
			t.Errorf("post %d is %s with %q", i, a.Group, a.Get(ripen.Header))
		}
		w.expires(path, key, manifest.KeyBoundName(a.Group), 2, 730*days)
	}
}

func TestAChainThatIsLongerOnTheNodeIsKept(t *testing.T) {
	w := newWorld(t)
	path, key, chain := ripeStick(w)
	ripe := func(serial int, c ripen.Chain) string {
		return w.publish(key, "ripe", fmt.Sprintf(`"type":"channel","serial":%d,"ripening":%s`, serial, c.Value().Canonical()))
	}
	w.edit(path, fmt.Sprintf(`"groups":{%s},"ripening":{}`, ripe(5, chain[:1])))
	w.newNode(articletest.CheapNode)
	ripe(2, chain[:3])
	w.wait(300 * days)
	w.dock(path, "a: ripe published, state published")
	w.expires(path, key, "ripe", 6, 730*days)
	w.is(w.look(path, "ripening", key.Public().String()), string(canon.Object().
		With("segments", chain[:3].Value().Get("segments")).With("published", canon.Int(3<<24)).Canonical()))
}

func TestAnUnripeKeyIsToldWhatToDo(t *testing.T) {
	w := newWorld(t)
	w.newNode("[node]\nmin_pow = 6\n")
	r := w.dock(w.stick(identity("a", inUse)), "a: state failed!refused")
	if w.says(r, "until the key has ripened"); r.Written {
		t.Error("the vault was written, though nothing was fetched or published")
	}
}

func TestAGroupThatTheNodeDoesNotCarryStopsNothing(t *testing.T) {
	w := newWorld(t)
	w.newNode(articletest.CheapNode + `avatars = "accept"`)
	path := w.stick(identity("a", inUse, local), w.inbox(keyA()), w.publish(keyA(), "avatar", `"type":"channel"`), w.publish(keyA(), "feed", `"type":"channel","view":"feed"`))
	w.newNode(articletest.CheapNode)
	w.says(w.dock(path, "a: inbox restored, avatar not_carried, feed restored"), "Not kept by this node: picture.")
	w.wait(300 * days)
	w.says(w.dock(path, "a: inbox renewed, avatar failed!refused, feed renewed"), "Problem with the picture: the node refused it", "in 430 days")
	w.wait(days)
	if w.dock(path, "a: inbox current, avatar failed!refused, feed current").Written {
		t.Error("the vault was written")
	}
}

func TestARemovedGroupIsReportedAndNotTried(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a", inUse), w.inbox(keyA()), w.publish(keyA(), "feed", `"type":"channel","view":"feed"`))
	w.publishState(keyA(), 1, `"starter":1`)
	c := w.client()
	defer c.Close()
	for _, name := range []string{"feed", "state"} {
		w.must(c.Post(articletest.Control(t, keyA(), manifest.GroupID(name, keyA().Public()), w.now(), "rmgroup", "gone").Raw))
	}
	w.wait(300 * days)
	w.says(w.dock(path, "a: inbox renewed, feed removed, state removed"), "Removed for good by its owner, so not renewed: feed and state.", "in 730 days")
	if len(w.posted) != 1 {
		t.Errorf("%d posts", len(w.posted))
	}
	w.rest(path)
}

func TestPostageIsPaidAgainUpToACeiling(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a", inUse, local), w.inbox(keyA()))
	for _, c := range []struct {
		price func(paid int) int
		want  string
		posts int
	}{
		{func(int) int { return 31 }, "a: inbox failed!refused", 1},
		{func(paid int) int { return paid + 1 }, "a: inbox failed!refused", maxPayments},
		{func(int) int { return 15 }, "a: inbox renewed", 2},
	} {
		w.wait(220 * days)
		w.onPost = func(a *article.Article, forward func() string) string {
			if price := c.price(a.Paid()); a.Paid() < price {
				return fmt.Sprintf("441 postage: need %d bits", price)
			}
			return forward()
		}
		if w.dock(path, c.want); len(w.posted) != c.posts {
			t.Errorf("%d posts, want %d", len(w.posted), c.posts)
		}
	}
}
