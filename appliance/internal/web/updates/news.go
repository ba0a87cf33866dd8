package updates

import (
	"strings"
	"time"

	"unseenet-box/appliance/internal/updating"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/home"
	"unseenet-box/updates"
)

// overdue is when a release that waits for the owner becomes a warning (UN-RFC 0062 section 6.1).
const overdue = 30 * 24 * time.Hour

// outcome is "" if no update has ended.
func outcome(o updates.Outcome) string {
	version := "Version " + o.Release.Version + " "
	if o.Ending == updates.Committed {
		return version + "was installed, and works."
	}
	how := map[updates.Ending]string{updates.FailedTrial: "failed its trial", updates.FellBack: "was given up", updates.Dropped: "was not installed"}[o.Ending]
	why := web.Sentence(o.Why)
	if how == "" || strings.HasPrefix(why, version+how) {
		return why
	}
	return version + how + ". " + strings.Replace(why, version, "It ", 1)
}

// News is for Home.
func News(v updating.View, now time.Time) (news home.News) {
	tell := func(text string, urgent bool) {
		news.Notices = append(news.Notices, home.Notice{Text: text, Link: web.Link{To: path, Text: "See updates"}, Urgent: urgent})
	}
	if v.Notice != "" {
		tell(web.Sentence(v.Notice), true)
	}
	if v.Unseen {
		tell(outcome(v.Last), true)
	}
	if v.Publisher.Forked {
		tell("The publisher has signed two different key lists, so the box takes no updates until you choose one.", true)
	}
	switch found := v.Found; {
	case v.OnTrial:
	case v.Staged.Version != "":
		tell("Version "+v.Staged.Version+" is ready, and is tried when the box next starts.", false)
	case v.OnStick != "" && !v.HasFailed(v.OnStick):
		tell("Version "+v.OnStick+" is on a stick.", false)
	case v.Planned:
		news.Timers = append(news.Timers, home.Timer{Name: "Install version " + found.Version + ", and restart", Due: found.Due, Failure: v.Problem})
	case found.Version != "" && !v.HasFailed(found.Version):
		tell("Version "+found.Version+" is out, and waits for you to install it.", !found.Declined && now.Sub(found.Since) > overdue)
	}
	if v.Looks() {
		news.Timers = append(news.Timers, home.Timer{Name: "Look for an update", Due: v.NextLook, Failure: v.LookFailure})
	}
	return news
}
