package dock

import (
	"fmt"
	"testing"

	"unseenet-box/internal/articletest"
)

// The box has no warning to give, because neither a first docking nor a renewal starts one.
func TestRFC0029Section2_1NoFeedOrSiteIsStarted(t *testing.T) {
	w := newWorld(t)
	w.newNode(articletest.CheapNode + "sites = \"accept\"\n")
	path := w.stick(identity("a", inUse), w.inbox(keyA()))
	for _, want := range []string{"a: inbox current, state published", "a: inbox renewed, state renewed"} {
		w.dock(path, want)
		for _, name := range []string{"feed", "site"} {
			if m := w.served(keyA(), name); m.Group != "" {
				t.Errorf("%s was started", m.Group)
			}
		}
		w.wait(700 * days)
	}
}

func TestRFC0029Section2_1ARenewalListsNoPosterButTheOwnersChoice(t *testing.T) {
	w := newWorld(t)
	w.newNode(articletest.CheapNode + "sites = \"accept\"\n")
	chosen := fmt.Sprintf("[%q]", articletest.Key("a friend").Public())
	path := w.stick(identity("a", inUse, local),
		w.publish(keyA(), "feed", `"type":"channel","view":"feed"`),
		w.publish(keyA(), "site", `"type":"channel","view":"pages","posters":`+chosen))
	w.wait(700 * days)
	w.run(w.Context(), w.options(path))
	w.expires(path, keyA(), "feed", 2, 730*days)
	w.expires(path, keyA(), "site", 2, 730*days)
	if posters := w.served(keyA(), "feed").Fields.Get("posters"); len(posters.Items()) > 0 {
		t.Errorf("the feed now has the posters %s", posters.Canonical())
	}
	w.is(w.served(keyA(), "site").Fields.Get("posters"), chosen)
}
