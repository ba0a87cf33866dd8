package home

import (
	"fmt"
	"slices"
	"time"

	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

// News is what a part of the box has for the owner's eyes.
type News struct {
	Notices []Notice
	Timers  []Timer
}

// Notice stands below the verdict.
type Notice struct {
	Text string
	Link web.Link
	// Urgent keeps the box from saying that all is well.
	Urgent bool
}

// Timer is something that is due. Due is zero if it waits for something else, and Failure is why its last try failed.
type Timer struct {
	Name    string
	Due     time.Time
	Failure string
}

// Plus gives both.
func (n News) Plus(more News) News {
	return News{slices.Concat(n.Notices, more.Notices), slices.Concat(n.Timers, more.Timers)}
}

// Urgent tells whether any notice is.
func (n News) Urgent() bool {
	return slices.ContainsFunc(n.Notices, func(notice Notice) bool { return notice.Urgent })
}

// byDate puts those without one last.
func byDate(a, b Timer) int {
	if a.Due.IsZero() || b.Due.IsZero() {
		return b.Due.Compare(a.Due)
	}
	return a.Due.Compare(b.Due)
}

// ownNews is what has happened to the node that needs no warning.
func (s *screens) ownNews(r health.Report, now time.Time) (news News) {
	const day = 24 * time.Hour
	n := r.Node
	if n == nil {
		return news
	}
	tell := func(text string, step health.Step) {
		news.Notices = append(news.Notices, Notice{Text: text, Link: buttonFor(step)})
	}
	if r.Ended != "" && r.For < day && r.Verdict.Code != health.Unsteady {
		tell(fmt.Sprintf("The node was started again after a stop %s. %s", web.Ago(r.EndedAt, s.Now()), web.Sentence(r.Ended)), "")
	}
	if at := s.History.Repaired(); now.Sub(at).Abs() < 7*day {
		tell(repairText(at, n.Repairs), health.BackUp)
	}
	// While another node answers, a peer that is down for an hour is nothing to act on.
	lastingly := func(p node.PeerStatus) bool { return p.State == node.PeerFailing && now.Sub(p.Failure.Since) > day }
	if i := slices.IndexFunc(n.Peers, lastingly); i >= 0 && r.Verdict.Level == health.Well {
		tell(fmt.Sprintf("The exchange with the peer “%s” has been failing since %s.", n.Peers[i].Name, web.Date(n.Peers[i].Failure.Since)), health.SeePeers)
	}
	for _, t := range n.Timers {
		news.Timers = append(news.Timers, Timer(t))
	}
	return news
}

func repairText(at time.Time, repairs node.Repairs) string {
	done := "It left out what could not be read"
	if repairs.SetAside > 0 {
		done = fmt.Sprintf("It set the damaged index aside (%s) and built a new one", web.Size(repairs.SetAside))
	}
	return fmt.Sprintf("On %s the box found damage in its store of posts, and repaired it. %s. Its keys and settings are unharmed, "+
		"and lost posts are fetched again if another node has them. If this keeps happening, the card is failing.", web.Date(at), done)
}
