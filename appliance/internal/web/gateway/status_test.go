package gatewayscreens

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/gateway"
	"unseenet-box/internal/articletest"
)

const markup = "<marquee>"

// busyView has a stranger's markup wherever a stranger has a say.
func busyView(t *testing.T) gatewaying.View {
	owner, other := articletest.Key("owner").Public(), articletest.Key("other").Public()
	v := gatewaying.View{Community: true, SetUp: true, Status: &gateway.Status{}}
	v.Owner, v.Listed, v.Groups = owner.String(), true, []gatewaying.Group{{Network: "nostr", Relay: "wss://relay.example.org", ID: "garden"}}
	status := fmt.Sprintf(`{"AnnounceAt": "2027-03-08T00:00:00Z",
		"Groups": [{"Group": %[1]q, "Admitted": true, "Place": "serving", "Owner": %[2]q, "Gateways": [%[3]q, %[2]q], "Rank": 1, "Stagger": 60000000000,
			"Imports": 3, "Exports": 2, "Failing": true, "LastError": %[4]q, "Banned": [%[3]q], "OptedOut": [%[4]q], "Offer": {"to": %[2]q},
			"SetAside": [{"ID": %[4]q, "Author": %[4]q, "Why": %[4]q, "Releasable": true}]}],
		"Petitions": [{"ID": "1", "State": "pending", "Key": %[3]q, "Name": %[4]q, "Account": %[4]q, "Contact": %[4]q}, {"State": "refused", "Reason": %[4]q}],
		"Invitations": [{"state": "pending", "source": %[4]q, "title": %[4]q, "by": %[4]q}, {"state": "declined", "source": %[4]q, "reason": %[4]q}],
		"Mail": [{"from": %[4]q, "subject": %[4]q, "text": %[4]q, "sender": %[3]q}], "Stopped": [%[3]q]}`, v.GroupID(v.Groups[0]), owner, other, markup)
	if err := json.Unmarshal([]byte(status), v.Status); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestTheScreensShowABusyGatewayAndKeepStrangersTextAsText(t *testing.T) {
	s, v := screens{Options{Now: time.Now}}, busyView(t)
	for words, handle := range map[string]handler{
		"Rank 1, with 5 messages waiting|is not being carried|8 March 2027":                  s.overview,
		"3 to bring in, 2 to send|Waits 1 minute|Try again|Lift the ban|Take the group over": s.group,
		"What was checked|Approve|Put it away|Answered|Carry it":                             s.requests,
		"Carry again|Keys that are stopped here":                                             s.complaints,
	} {
		w := httptest.NewRecorder()
		handle(w, httptest.NewRequest(http.MethodGet, "/?source="+url.QueryEscape(v.Groups[0].Source()), nil), v)
		page := w.Body.String()
		for want := range strings.SplitSeq(words, "|") {
			if !strings.Contains(page, want) || strings.Contains(page, markup) {
				t.Fatalf("no %q, or a stranger's markup, in:\n%s", want, page)
			}
		}
	}
}

func TestHomeTellsOfAStuckGroupARequestAndTheAnnouncement(t *testing.T) {
	v, now := busyView(t), time.Now()
	if v.Troubled = now; News(v, now).Urgent() {
		t.Error("a moment's trouble keeps the box from being well")
	}
	now = now.Add(time.Hour)
	news := News(v, now)
	if all := fmt.Sprint(news.Notices); !news.Urgent() || !strings.Contains(all, "not being carried") || !strings.Contains(all, "1 request") || news.Timers[0].Due != v.Status.AnnounceAt {
		t.Errorf("%+v", news)
	}
	if v.Status.Groups[0].Failing = false; News(v, now).Urgent() {
		t.Error("a request alone keeps the box from being well")
	}
	if v.Paused = true; len(News(v, now).Notices)+len(News(v, now).Timers) > 0 {
		t.Error("a gateway that is off has news")
	}
}
