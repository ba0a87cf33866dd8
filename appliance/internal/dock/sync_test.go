package dock

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/state"
)

// pair gives two sticks of one identity, both synced, with one contact.
func pair(w *world) (first, second string) {
	first, second = w.stick(identity("a", inUse)), w.stick(identity("a", inUse))
	w.edit(first, `"contacts":{"k":{"name":"Sonia"}},"subscribed":["g"]`)
	w.says(w.dock(first, "a: state published"), "Sent to your other devices: 1 group and 1 contact.")
	w.dock(second, "a: state current")
	return first, second
}

func TestTwoSticksConvergeAndThenRest(t *testing.T) {
	w := newWorld(t)
	first, second := pair(w)
	w.wait(time.Hour)
	w.edit(first, `"subscribed":["h"],"hide_bots":true`)
	w.edit(second, `"contacts":{},"show_blocked":true,"hidden_profiles":["x"]`)
	w.dock(first, "a: state published")
	w.wait(time.Hour)
	w.dock(second, "a: state published")
	w.dock(first, "a: state current")
	for _, path := range []string{first, second} {
		w.is(w.look(path).Without("identities").Without("groups").Without("state_seen").Without("state_written"),
			`{"contacts":{},"hidden_profiles":["x"],"hide_bots":true,"show_blocked":true,"subscribed":["h"]}`)
		w.expires(path, keyA(), "state", 3, 730*days)
	}
	w.wait(days)
	w.rest(first)
	w.rest(second)
}

func TestAWriteWithinTheHourIsPutOffAndStaysPending(t *testing.T) {
	w := newWorld(t)
	inbox := w.inbox(keyA())
	w.wait(700 * days)
	path := w.stick(identity("a", inUse), inbox)
	w.edit(path, `"subscribed":["mine"]`)
	w.publishState(keyA(), 1, `"subscribed":{"theirs":""}`)
	w.wait(59 * time.Minute)
	r := w.dock(path, "a: inbox renewed, state put_off")
	w.says(r, "only once an hour", "Waiting to be sent to your other devices: 1 group.")
	w.is(w.look(path, "subscribed"), `["mine","theirs"]`)
	if r.Identities[0].State != StatePending || len(w.posted) != 1 {
		t.Errorf("the state is %s after %d posts", r.Identities[0].State, len(w.posted))
	}
	w.is(w.look(path, "state_written"), fmt.Sprint(w.served(keyA(), "state").Date.Unix()))
	w.wait(time.Minute)
	w.dock(path, "a: inbox current, state published")
	w.is(w.state(keyA()).Get("subscribed"), `{"mine":"1970-01-01T00:00:00Z","theirs":""}`)
}

func TestTheHourIsAWholeOneThoughDatesAreRounded(t *testing.T) {
	w := newWorld(t)
	w.wait(9 * time.Minute)
	first, _ := pair(w)
	w.wait(55 * time.Minute)
	w.edit(first, `"subscribed":[]`)
	w.dock(first, "a: state put_off")
	w.newNode(articletest.CheapNode) // one that lacks the state gets the last one, and no new one
	if w.dock(first, "a: state restored").Identities[0].State != StatePending {
		t.Error("the change is not pending")
	}
}

func TestTooSoonFromTheNodeIsNoFailure(t *testing.T) {
	w := newWorld(t)
	first, _ := pair(w)
	w.wait(2 * time.Hour)
	w.edit(first, `"subscribed":[]`)
	for _, answer := range []string{"441 too soon", "441 rate: too soon: a state at most once an hour"} {
		w.onPost = func(*article.Article, func() string) string { return answer }
		w.dock(first, "a: state put_off")
	}
	w.onPost = nil
	w.dock(first, "a: state published")
}

func TestOneManifestIsBothWriteAndRenewal(t *testing.T) {
	w := newWorld(t)
	first, _ := pair(w)
	w.wait(300 * days)
	w.edit(first, `"subscribed":[]`)
	if w.dock(first, "a: state published"); len(w.posted) != 1 {
		t.Errorf("%d posts", len(w.posted))
	}
	w.expires(first, keyA(), "state", 2, 730*days)
}

func TestReadMarksAloneCauseNoWriteButGoAlongWithOne(t *testing.T) {
	w := newWorld(t)
	first, second := pair(w)
	w.wait(days)
	w.edit(first, `"read":{"g":["<m>"]},"read_to":{"g":"2027-01-01T00:00:00Z"}`)
	w.rest(first)
	w.wait(300 * days)
	w.dock(first, "a: state renewed")
	w.dock(second, "a: state current")
	w.is(w.look(second, "read"), `{"g":["<m>"]}`)
	w.is(w.look(second, "read_to"), `{"g":"2027-01-01T00:00:00Z"}`)
}

func TestAnEditFromADrawerLosesToALaterRemoval(t *testing.T) {
	w := newWorld(t)
	first, second := pair(w)
	w.edit(first, `"contacts":{"k":{"name":"Sonja"}}`)
	w.wait(30 * days)
	w.edit(second, `"contacts":{}`)
	w.dock(second, "a: state published")
	w.wait(days)
	w.dock(first, "a: state current")
	w.is(w.look(first, "contacts"), `{}`)
}

func TestAStateThatCannotBeReadIsRenewedAsItIs(t *testing.T) {
	w := newWorld(t)
	first, _ := pair(w)
	seed := keyA().Seed()
	sealed, err := keys.Secret(keys.Hash("UNSEENET-STATE-1", seed[:])).Encrypt(rand.Reader, []byte(`{"v":2}`), []byte(state.Group(keyA().Public())))
	w.must(err)
	field := fmt.Sprintf("%q", base64.StdEncoding.EncodeToString(sealed))
	w.wait(time.Hour)
	w.publish(keyA(), "state", `"type":"state","serial":2,"state":`+field)
	w.edit(first, `"subscribed":["new"]`)
	w.wait(days)
	w.says(w.dock(first, "a: state current !state_unreadable"), "it was left as it is")
	for _, after := range []time.Duration{300 * days, 800 * days} { // the second time it has expired
		w.wait(after)
		w.dock(first, "a: state renewed !state_unreadable")
		w.is(w.served(keyA(), "state").Fields.Get("state"), field)
	}
	w.is(w.look(first, "subscribed"), `["new"]`)

	third := w.stick(identity("a", inUse), w.laterState())
	w.dock(third, "a: state failed!state_unreadable !state_unreadable")
	w.is(w.served(keyA(), "state").Fields.Get("state"), field)
}

// laterState gives the vault's entry for a state that this world's node has not seen.
func (w *world) laterState() string {
	address := w.address
	defer func() { w.address = address }()
	w.newNode(articletest.CheapNode)
	return w.publishState(keyA(), 50, `"starter":1`)
}

func TestANodesOlderStateUndoesNothing(t *testing.T) {
	w := newWorld(t)
	first, _ := pair(w)
	w.wait(time.Hour)
	w.edit(first, `"contacts":{}`)
	w.dock(first, "a: state published")
	w.newNode(articletest.CheapNode)
	w.publishState(keyA(), 1, `"contacts":{"k":{"name":"Sonia","at":""},"only here":{"name":"B","at":""}}`)
	w.wait(2 * time.Hour)
	w.dock(first, "a: state published")
	w.is(w.look(first, "contacts"), `{"only here":{"name":"B"}}`)
	w.is(w.state(keyA()).Get("contacts").Get("only here").Get("name"), `"B"`)
	w.expires(first, keyA(), "state", 3, 730*days)
}

func TestAStateKeptLocalIsNeitherWrittenNorRenewedNorRemoved(t *testing.T) {
	w := newWorld(t)
	w.publishState(keyA(), 1, `"subscribed":{"g":""}`)
	path := w.stick(identity("a", inUse, local), w.inbox(keyA()))
	w.wait(300 * days)
	w.says(w.dock(path, "a: inbox renewed, state kept_local"), "stay on this stick, as you chose", "in 730 days")
	w.is(w.look(path).Without("identities").Without("groups"), `{}`)
	if w.look(path, "groups").Len() != 1 || w.served(keyA(), "state").Serial != 1 {
		t.Error("the state was touched")
	}
}

func TestOnlyTheDefaultIdentityGetsTheVaultsState(t *testing.T) {
	w := newWorld(t)
	w.publishState(keyA(), 1, `"subscribed":{"of a":""}`)
	path := w.stick(identity("a", inUse) + "," + identity("b", inUse) + "," + identity("c", inUse))
	w.edit(path, `"default_identity":"b","contacts":{"k":{"name":"Sonia"}}`)
	w.dock(path, "a: state current; b: state published; c:")
	w.is(w.look(path, "subscribed"), ``)
	w.rest(path)

	w.wait(300 * days)
	for _, name := range []string{"a", "c"} {
		w.edit(path, fmt.Sprintf(`"default_identity":%q`, name))
		w.says(w.run(t.Context(), w.options(path)), "last synced as another identity")
	}
	w.is(w.state(keyA()).Get("contacts"), `{}`)
	w.expires(path, keyA(), "state", 2, 730*days)
	w.is(w.served(articletest.Key("c"), "state").Fields, ``)
}

func TestAStateThatIsTooLargeIsStillMergedAndRenewed(t *testing.T) {
	w := newWorld(t)
	first, second := pair(w)
	w.wait(time.Hour)
	w.edit(second, `"subscribed":["g","h"]`)
	w.dock(second, "a: state published")
	w.wait(300 * days)
	w.edit(first, fmt.Sprintf(`"contacts":{"k":{"name":%q}}`, strings.Repeat("x", 17000)))
	w.says(w.dock(first, "a: state renewed !state_too_large"), "fewer contacts")
	w.is(w.look(first, "subscribed"), `["g","h"]`)
	w.is(w.state(keyA()).Get("contacts").Get("k").Get("name"), `"Sonia"`)
}

func TestAVaultThatTheFirstClientLivedIn(t *testing.T) {
	w := newWorld(t)
	const sample = "../../../internal/vault/testdata/vaults/lived-in.vault"
	root := t.TempDir()
	path := w.put(root, "unseenet.vault", w.bytes(sample))
	w.put(root, "unseenet.vault.cache", w.bytes(sample+".cache"))
	w.dock(path, "a: ripe restored, inbox restored, profile restored, state restored; c: inbox restored")
	w.rest(path)
	w.wait(300 * days)
	w.dock(path, "a: ripe renewed, inbox renewed, profile renewed, state renewed; c: inbox renewed")
	rest := func(path string) string {
		return string(w.look(path).Without("groups").Without("state_written").Without("box_state_of").Ordered())
	}
	const closed = "test.closed@kz233hcj5glq2m5u"
	if before := w.put(root, "before", w.bytes(sample)); rest(path) != rest(before) || !w.look(path, "groups", closed).Equal(w.look(before, "groups", closed)) {
		t.Errorf("more than the renewals changed:\n%s\n%s", rest(before), rest(path))
	}
}

func TestASecondDockingWritesNothingThoughTheStateHasUnknownFields(t *testing.T) {
	w := newWorld(t)
	w.publishState(keyA(), 1, `"later":1`)
	path := w.stick(identity("a", inUse))
	w.edit(path, `"subscribed":["g"]`)
	w.wait(days)
	w.dock(path, "a: state published")
	w.rest(path)
	w.wait(300 * days)
	w.dock(path, "a: state renewed")
	w.rest(path)
}

func TestADamagedListRemovesNothingElsewhere(t *testing.T) {
	w := newWorld(t)
	first, _ := pair(w)
	w.wait(days)
	w.edit(first, `"contacts":"?"`)
	w.says(w.dock(first, "a: state current !damaged"), `"contacts" is damaged`)
}

func TestASettingThatWasPutOffOutlastsAnotherDevicesChange(t *testing.T) {
	for name, theirs := range map[string]time.Duration{"made later": time.Hour, "made earlier, but published later": time.Minute} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			start, path := w.now(), w.stick(identity("a", inUse))
			publish := func(serial int, showBlocked bool, at time.Time) {
				w.publishState(keyA(), serial, fmt.Sprintf(`"settings":{"hide_bots":false,"markdown":true,"show_blocked":%v,"at":%q}`, showBlocked, state.Time(at)))
			}
			publish(1, false, start)
			w.dock(path, "a: state current")
			w.wait(10 * time.Minute)
			w.edit(path, `"hide_bots":true,"plain_text":true`)
			w.dock(path, "a: state put_off")
			w.rest(path)
			w.wait(time.Hour)
			publish(2, true, start.Add(theirs))
			w.wait(time.Hour)
			w.dock(path, "a: state published")
			w.is(w.state(keyA()).Get("settings").Without("at"), `{"hide_bots":true,"markdown":false,"show_blocked":true}`)
			w.is(w.look(path, "show_blocked"), `true`)
			w.wait(days)
			w.rest(path)
		})
	}
}
