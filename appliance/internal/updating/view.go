package updating

import (
	"time"

	"unseenet-box/updates"
)

// View is all that the screens show.
type View struct {
	updates.Status
	Locked bool
	// Job is nil while nothing is being done. Problem is why the last one failed.
	Job     *Progress
	Problem string
	// Unseen is set while the owner has not taken note of an update that ended badly.
	Unseen bool

	Address string
	Manual  bool
	// Found is zero unless it is newer than what runs and what is staged. It is Planned if the box will install it by itself.
	Found   Found
	Planned bool
	// Unasked is set if the box has staged a release by itself, and will restart for it.
	Unasked          bool
	Looked, NextLook time.Time
	LookFailure      string

	// OnStick is the newest version on a stick. Without one, Refused may tell of a file that is none.
	OnStick string
	Refused Refusal
}

// Progress is how far a job has got, in octets. Total is 0 or less while it is not known.
type Progress struct {
	Task        Task
	Done, Total int64
}

// View is quick, for it asks nobody.
func (m *Manager) View() View {
	locked, now := m.o.Locked(), m.o.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	v := View{
		Status: m.slots, Locked: locked, Problem: m.problem, Address: m.saved.Address, Manual: m.saved.Manual,
		Looked: m.looked, NextLook: now.Add(max(time.Until(m.nextLook), 0)).Round(time.Minute), LookFailure: m.lookFailure,
		Unasked: m.saved.Found.Unasked,
	}
	if j := m.job; j != nil {
		v.Job = &Progress{j.task, j.done.Load(), j.total.Load()}
	}
	// The next update overtakes the news of the last, but a release that fell back may be staged again by itself.
	overtaken := v.OnTrial || v.Staged.Version != "" && v.Last.Ending != updates.FellBack
	v.Unseen = v.Last.Ending != "" && v.Last.Ending != updates.Committed && m.saved.Seen != outcomeName(v.Last) && !overtaken
	news := func(version string) bool {
		return v.Running.Version != "" && updates.Newer(version, v.Running.Version) && updates.Newer(version, v.Staged.Version)
	}
	if news(m.saved.Found.Version) && v.Address != "" {
		v.Found = m.saved.Found
	}
	v.Planned = v.planned()
	for _, s := range m.sticks {
		if news(s.best.version) && updates.Newer(s.best.version, v.OnStick) {
			v.OnStick = s.best.version
		} else if s.best.version == "" && s.refused.File != "" {
			v.Refused = s.refused
		}
	}
	return v
}
