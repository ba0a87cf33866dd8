package updates

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/updating"
	"unseenet-box/updates"
)

func TestHomeWarnsOnlyOfWhatNeedsTheOwner(t *testing.T) {
	now := time.Now()
	ended := func(how updates.Ending, why string) updating.View {
		return updating.View{Unseen: true, Status: updates.Status{Last: updates.Outcome{Release: updates.Release{Version: "1.1.0"}, Ending: how, Why: why}}}
	}
	fresh, old := updating.Found{Version: "1.1.0", Since: now}, updating.Found{Version: "1.1.0", Since: now.Add(-overdue - time.Hour)}
	for _, c := range []struct {
		view   updating.View
		says   string
		urgent bool
	}{
		{ended(updates.FailedTrial, "Version 1.1.0 did not work on this box: Tor is missing."), "Version 1.1.0 failed its trial. It did not work on this box: Tor is missing.", true},
		{ended(updates.FellBack, "Version 1.1.0 could not be loaded."), "Version 1.1.0 was given up. It could not be loaded.", true},
		{ended(updates.Dropped, "Version 1.1.0 was not installed, because the box stopped."), "{Version 1.1.0 was not installed, because", true},
		{updating.View{Status: updates.Status{Notice: "restart the box to go back"}}, "Restart the box to go back.", true},
		{updating.View{Status: updates.Status{Publisher: updates.Publisher{Forked: true}}}, "two different key lists", true},
		{updating.View{Found: fresh}, "1.1.0 is out", false},
		{updating.View{Found: old}, "1.1.0 is out", true},
		{updating.View{Found: old, Planned: true}, "Install version 1.1.0, and restart", false},
		{updating.View{Found: old, Status: updates.Status{Failed: []string{"1.1.0"}}}, "{[] []}", false},
		{updating.View{OnStick: "1.1.0"}, "1.1.0 is on a stick", false},
	} {
		if news := News(c.view, now); !strings.Contains(fmt.Sprint(news), c.says) || news.Urgent() != c.urgent {
			t.Errorf("want %q, got %v", c.says, news)
		}
	}
}
