package keeperscreens

import (
	"slices"

	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/home"
)

type reminder struct{ keeper.Reminder }

// Ask is the sentence that says what to do.
func (r reminder) Ask() string {
	stick, when := "Somebody's stick", "as soon as possible"
	if r.Label != "" {
		stick = "The stick “" + r.Label + "”"
	}
	if !r.By.IsZero() {
		when = "by " + web.Date(r.By)
	}
	return stick + " should be plugged in " + when + "."
}

// Why is the sentence that says what is at stake.
func (r reminder) Why() string {
	switch {
	case r.Subject == keeper.AboutName && r.Late:
		return "A registered name has expired. For a few weeks at most it can still be renewed; then anybody may take it."
	case r.Subject == keeper.AboutName:
		return "A registered name is about to expire, and can be renewed now."
	case r.Subject == keeper.AboutPosts && r.Late:
		return "Its room for private posts is full. What is held is safe, but newer posts are lost after about a month."
	case r.Subject == keeper.AboutPosts:
		return "Its room for private posts is nearly full."
	case r.Late:
		return "An inbox, a profile or the like has expired. The stick can still bring it back."
	}
	return "An inbox, a profile or the like is about to expire."
}

// Notice is for the screen where sticks are plugged in. Strangers reach that too, and are told no label, date or cause.
func Notice(k *keeper.Keeper, viewer web.Viewer) (text string, link web.Link) {
	switch due := k.Reminders(); {
	case len(due) == 0:
		return "", web.Link{}
	case viewer.Reader:
		return reminder{due[0]}.Ask(), web.Link{To: remindersAddress, Text: "See the reminders"}
	}
	return "The box has a reminder for somebody. If it keeps your identity, plug in your stick.", web.Link{}
}

// News is for the owner's home page.
func News(k *keeper.Keeper) (news home.News) {
	if text, link := Notice(k, web.Viewer{Reader: true}); text != "" {
		news.Notices = append(news.Notices, home.Notice{Text: text, Link: link, Urgent: true})
	}
	if slices.ContainsFunc(k.Household(), func(l keeper.Listed) bool { return l.Trouble == keeper.NoRoom || l.Trouble == keeper.NotServed }) {
		news.Notices = append(news.Notices, home.Notice{
			Text: "The keeper cannot hold somebody's new private posts.", Link: web.Link{To: ownerAddress, Text: "See why"}, Urgent: true,
		})
	}
	// Neither says whose it is, and the day is the calendar's, which the household may see anyway.
	news.Timers = slices.DeleteFunc([]home.Timer{
		{Name: "Look after a kept identity", Due: k.NextLook()},
		{Name: "Remind somebody of their stick, at the latest", Due: k.NextEvent()},
	}, func(t home.Timer) bool { return t.Due.IsZero() })
	return news
}
