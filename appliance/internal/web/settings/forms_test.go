package settings

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

const (
	peerA = "[[peer]]\nname = \"a\"\naddress = \"a:1\"\npassword = \"hunter2\"\n"
	peerB = "[[peer]]\nname = \"b\"\naddress = \"b:1\"\n"
)

func formAddress(section node.SettingsSection) string {
	if section.Repeats != "" {
		return "/settings/" + section.Name + "/1"
	}
	return "/settings/" + section.Name
}

func TestOnlyTheOwnerReachesTheSettings(t *testing.T) {
	for pattern, route := range newBench(t, "").routes.All() {
		if strings.Contains(pattern, "/settings") && route.Access != web.Owner {
			t.Error(pattern)
		}
	}
}

func TestAFormThatIsNotTouchedChangesNothing(t *testing.T) {
	every, err := os.ReadFile("../../../../node/internal/settings/testdata/node.toml")
	if err != nil {
		t.Fatal(err)
	}
	const reporter = "\n[[follow_reports]]\nposts = 'delete'\nissuer = '" + someKey + "'\n"
	for _, file := range []string{string(every) + reporter, "node = {new_groups = 'manual', profiles = false, fetch = 1, key_bound = []}\nnetwork.sources = []\n" + peerA + reporter} {
		b := newBench(t, file)
		for _, section := range node.SettingsCatalogue() {
			b.get(formAddress(section)).is(http.StatusOK).submit(formAddress(section)).saved()
			b.holds(file)
		}
		b.change("/settings/file").saved()
		b.holds(file)
	}
}

func TestEverySettingCanBeChanged(t *testing.T) {
	others := map[string]string{
		"node-key_bound": "a\n7", "node-carries": "alt.*\n!alt.test", "node-root_list": "roots@rfozmgi7rxmiychh", "node-trusted_owners": someKey,
		"blobs-refusal_keys": someKey, "blobs-max_size": "2000000", "node-max_size": "40000", "card-size": "8 GB", "card-endurance": "9 TB",
		"network-sources": "none", "peer-address": "c:1", "peer-key": someKey, "tor-bridges": "192.0.2.1:443\n192.0.2.2:443",
		"follow_reports-issuer": "ed25519:" + strings.Repeat("a", 52), "tor-control": "9052", "tor-socks": "9050",
	}
	for _, section := range node.SettingsCatalogue() {
		for _, s := range section.Settings {
			file := "operator.notify = 'x'\n" + peerB + "[[follow_reports]]\nposts = 'ignore'\nissuer = '" + someKey + "'\n[tor]\n"
			if s.Kind == node.SettingProgram {
				file += "program = 'x'\ntransport_program = 'x'"
			} else if s.Key == "password" {
				file += "control = 9051"
			}
			b, name, at := newBench(t, file), s.Table+"-"+s.Key, node.SettingPlace{Table: s.Table, Key: s.Key}
			typed, want := others[name], others[name]
			switch {
			case typed != "":
			case s.Kind == node.SettingProgram:
				name, typed = "clear-"+name, "on"
			case s.Kind == node.SettingSwitch && s.Default == "true":
				typed, want = off, "false"
			case s.Kind == node.SettingSwitch:
				typed, want = "on", "true"
			case s.Kind == node.SettingChoice && s.Default == s.Choices[1].Value:
				typed, want = s.Choices[0].Value, s.Choices[0].Value
			case s.Kind == node.SettingChoice:
				typed, want = s.Choices[1].Value, s.Choices[1].Value
			default:
				typed, want = "17", "17"
			}
			form := b.get(formAddress(section))
			if !strings.Contains(form.source, `name="`+name+`"`) {
				t.Errorf("%s has no field", name)
			}
			answer := form.submit(formAddress(section), name, typed)
			if answer.status == http.StatusOK {
				answer = answer.agree()
			}
			answer.saved()
			if section.Repeats != "" {
				at.Entry = 1
			}
			doc, _ := node.OpenSettings(b.File)
			if got, _ := doc.Value(at); got != want {
				t.Errorf("%s is %q, not %q, in %s", name, got, want, b.File)
			}
		}
	}
}

func TestQuotesAndSpacesThatPeopleTypeDoNoHarm(t *testing.T) {
	b := newBench(t, "")
	b.change("/settings/sources", "network-sources", " “None” \r\n", "node-pull_interval", ` "60"`).saved()
	b.holds("[network]\nsources = []\n\n[node]\npull_interval = 60\n")
	b.change("/settings/sources", "network-sources", "").saved()
	b.holds("[network]\n\n[node]\npull_interval = 60\n")
}

func TestARefusedFormKeepsWhatWasTypedButNoPassword(t *testing.T) {
	b := newBench(t, "")
	again := b.change("/settings/peers/new", "peer-name", "<b>friend", "peer-address", "a:99999", "peer-password", "hunter2", "peer-pull", "a b").
		refuses("This must be an onion address", "This must have commas")
	if b.holds(""); again.forms["/settings/peers/new"].Get("peer-name") != "<b>friend" || !strings.Contains(again.source, `<details class="card" open>`) {
		t.Error(again.source)
	}
	again.submit("/settings/peers/new", "peer-address", "a:1", "peer-pull", "").refuses("type the password again").
		submit("/settings/peers/new", "peer-password", "hunter2").saved()
	b.holds("[[peer]]\nname = \"<b>friend\"\naddress = \"a:1\"\npassword = \"hunter2\"\npull = \"\"\n")
}

func TestANameWithMarkupStaysText(t *testing.T) {
	const name = `<b>"x"</b></textarea><script>`
	b := newBench(t, "")
	b.change("/settings/about", "node-name", name, "operator-description", name).saved()
	b.change("/settings/peers/new", "peer-name", name, "peer-address", "a:1").saved()
	b.answer.Sources = []node.SourceStatus{{Title: name, State: node.SourceFailing, Cause: name}}
	b.answer.ShutOut.Blobs = []node.RefusedBlob{{Reason: name}}
	for _, path := range []string{"about", "peers", "peers/1", "file", "sources", "refuse", "drop?group=%3Cb%3E%22x"} {
		if source := b.get("/settings/" + path).source; strings.Contains(source, `<b>"x`) || !strings.Contains(source, "&lt;b&gt;") {
			t.Errorf("%s: %s", path, source)
		}
	}
	if b.Running.Name() != name {
		t.Error(b.Running.Name())
	}
}

func TestTwoTabsDoNotUndoEachOther(t *testing.T) {
	const path = "/settings/posting"
	b := newBench(t, "# mine\n")
	first, second, third, text := b.get(path), b.get(path), b.get(path), b.get("/settings/file")
	first.submit(path, "node-min_pow", "20", "node-require_peer_auth", off).saved()
	second.submit(path, "limits-max_clients", "9").saved()
	const both = "# mine\n\n[node]\nmin_pow = 20\nrequire_peer_auth = false\n\n[limits]\nmax_clients = 9\n"
	b.holds(both)

	told := third.submit(path, "node-min_pow", "22").refuses(`was changed to "20" elsewhere`)
	toldToo := text.submit("/settings/file", "text", "# other").refuses("changed elsewhere")
	b.holds(both)
	told.submit(path).saved()
	b.holds(strings.Replace(both, "20", "22", 1))
	toldToo.submit("/settings/file").refuses("changed elsewhere").submit("/settings/file").saved()
	b.holds("# other")
}

func TestAFormFollowsItsPeerThroughTheFile(t *testing.T) {
	b := newBench(t, peerA+peerB)
	first, second, adding := b.get("/settings/peers/1"), b.get("/settings/peers/2"), b.get("/settings/peers/new")
	question := b.get("/settings/peers/1").submit("/settings/peers/remove").asks("“a” is removed")
	question.agree().saved()
	question.agree().is(http.StatusConflict)
	first.submit("/settings/peers/1", "peer-pull", "x").is(http.StatusNotFound)
	first.submit("/settings/peers/remove").is(http.StatusUnprocessableEntity)
	b.holds(peerB)
	second.submit("/settings/peers/2", "peer-pull", "y").saved()
	adding.submit("/settings/peers/new", "peer-name", "b", "peer-address", "c:1").refuses("earlier peer").
		submit("/settings/peers/new", "peer-name", "c").saved()
	b.holds(peerB + "pull = \"y\"\n\n[[peer]]\nname = \"c\"\naddress = \"c:1\"\n")
}

func TestASavedPasswordGoesNowhereElse(t *testing.T) {
	b := newBench(t, peerA)
	b.change("/settings/peers/1", "peer-address", "elsewhere:1").refuses("must be typed again")
	b.change("/settings/file", "text", strings.NewReplacer("a:1", "elsewhere:1", "hunter2", "(kept)").Replace(peerA)).refuses("Line 4: password must be typed again")
	b.holds(peerA)
	b.upload(b.get("/settings/node.toml").is(http.StatusOK).source).agree().saved()
	b.holds(peerA)
	b.change("/settings/peers/1", "clear-peer-password", "on").saved()
	b.holds("[[peer]]\nname = \"a\"\naddress = \"a:1\"\n")
}

func TestAChangeThatDeletesAsksFirst(t *testing.T) {
	const path, days = "/settings/space", "node-retention_days"
	b := newBench(t, "")
	b.change(path, days, "365").saved()
	question := b.change(path, days, "").asks("older than 90 days")
	b.holds("[node]\nretention_days = 365\n")
	b.change("/settings/posting", "node-min_pow", "20").saved()
	question.agree().saved()
	b.holds("[node]\nretention_days = 90\nmin_pow = 20\n")
	b.change("/settings/file", "text", "node.carries = 'alt'").asks("no longer carried")
}

func TestWhatOnlyTheStoreRemembersIsShownAndGuarded(t *testing.T) {
	b := newBench(t, "")
	b.answer.Usage.Card = node.Card{FullDays: 365, Archive: true}
	b.change("/settings/space", "node-retention_days", "120", "node-archive", off).asks("older than 120 days", "archive's history")
	b.down = true
	b.change("/settings/space", "node-retention_days", "120").asks("older than 120 days")
	b.change("/settings/space", "card-endurance", "9 TB").saved()
}

func TestSettingsInPlaceOfLostOnesAskAboutBridges(t *testing.T) {
	b := newBench(t, "")
	b.Lost = "both copies are damaged"
	b.get("/settings").is(http.StatusOK, "cannot be used")
	b.change("/settings/file").asks("name no bridges").agree().saved()
}

func TestPeersShowTheirState(t *testing.T) {
	b := newBench(t, peerA+peerB+"[[peer]]\nname = 'c'\naddress = 'i2p:x'")
	failing := node.PeerStatus{Name: "b", State: node.PeerFailing, Queue: 3}
	failing.Failure.What, failing.Failure.Remedy = "the peer cannot be reached", "check its address"
	b.answer.Peers = []node.PeerStatus{{Name: "a", State: node.PeerWorking, LastContact: time.Now().Add(-3 * time.Hour)}, failing}
	b.get("/settings/peers").is(http.StatusOK, "Working", "3 hours ago", "Failing", "cannot be reached. Check its address.", "3 posts", "Not in use", "left out")
	b.down = true
	b.get("/settings/peers").is(http.StatusOK, "Not running")
	b.get("/settings/sources").is(http.StatusOK, "not running")
	b.get("/settings/drop").is(http.StatusOK, "not running")
}

func TestANodeThatHangsHoldsNoScreenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, peerB)
		b.hangs = true
		for _, name := range []string{"peers", "sources", "drop", "refuse"} {
			b.get("/settings/"+name).is(http.StatusOK, "ot running")
		}
	})
}

func TestErasingTakesThePasswordAndTheSameBox(t *testing.T) {
	for _, what := range []string{"reset", "role"} {
		b, path := newBench(t, ""), "/settings/"+what
		form := b.get(path).is(http.StatusOK, "Make a backup first")
		form.submit(path, "password", "hunter2").refuses("That is not the password")
		form.submit(path, "password", "right").saved()
		b.NodeKey = "another"
		if form.submit(path).refuses("Nothing was erased"); len(b.did) != 1 || b.did[0] != what {
			t.Error(b.did)
		}
	}
}
