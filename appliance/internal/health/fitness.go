package health

import (
	"cmp"
	"slices"
	"time"

	"unseenet-box/appliance/internal/tor"
	"unseenet-box/updates"
)

const (
	// crashes ends within crashSpan are no accident. The span is twice the longest pause between two tries of Tor.
	crashes, crashSpan = 3, 11 * time.Minute
	pagePatience       = time.Minute
	// longPatience is for a node that repairs its store while it serves, and a reset that deletes one.
	longPatience = 30 * time.Minute
)

// Checks are one round of what the firmware's release is judged by.
type Checks struct {
	// Page is why the page did not answer on its port, or nil.
	Page error
	// Seen is nil while the keys are shut, and between two lives of the box.
	Seen                *Observations
	Locked, AwaitsOwner bool
	// OnTrial makes a fault of what the owner's settings or strangers could cause too, since going back is then the likely cure.
	OnTrial bool
	// Bridged is set if Tor has bridges, and OtherTor if the settings name a Tor that the release did not bring.
	Bridged, OtherTor bool
	// TorUntried is set until Tor's program has been run for a trial, and TorProgram is why that failed.
	TorUntried bool
	TorProgram error
}

// Fitness tells a release that fails at its job from a box in trouble that no other release would mend. A fault
// restarts the box, so what is not sure is only Starting. Its zero value is ready, for one goroutine at a time.
type Fitness struct {
	page, life, node lapse
	nodeEnds         ends
	torEnds          ends
	nodeEnded        time.Time
	torTries         int
}

// Judge is for every round.
func (f *Fitness) Judge(c Checks) updates.Health {
	health := updates.Health{Locked: c.Locked, AwaitsOwner: c.AwaitsOwner}
	for _, part := range []func(Checks) (string, bool){f.judgePage, f.judgeLife, f.judgeNode, f.judgeTor, judgeProgram} {
		fault, early := part(c)
		health.Fault, health.Starting = cmp.Or(health.Fault, fault), health.Starting || early
	}
	health.Starting = health.Starting && health.Fault == ""
	return health
}

func (f *Fitness) judgePage(c Checks) (fault string, early bool) {
	if f.page.lasted(c.Page != nil) >= pagePatience {
		return "the page does not answer: " + c.Page.Error(), false
	}
	return "", c.Page != nil
}

func (f *Fitness) judgeLife(c Checks) (fault string, early bool) {
	between := c.Seen == nil && !c.AwaitsOwner
	if f.life.lasted(between) >= longPatience {
		return "the box does not finish starting", false
	}
	return "", between
}

func (f *Fitness) judgeNode(c Checks) (fault string, early bool) {
	o := c.Seen
	silent := f.node.lasted(o != nil && o.Phase == NodeRunning && o.Node == nil && !o.NoRoom)
	if o == nil {
		return "", false
	}
	if !o.EndedAt.IsZero() && !o.EndedAt.Equal(f.nodeEnded) {
		f.nodeEnded = o.EndedAt
		f.nodeEnds.add(1)
	}
	// Whoever can crash a node that was up must not be able to send the box back to an older release.
	if o.NoRoom || o.SettingsLost || o.Node != nil && !c.OnTrial {
		f.nodeEnds = nil
	}
	switch {
	case o.SettingsLost && c.OnTrial:
		return "it cannot use the box's settings: " + o.Ended, false
	case f.nodeEnds.tooMany():
		return "the node stops again and again: " + o.Ended, false
	case silent >= longPatience:
		return "the node does not answer", false
	}
	return "", o.Node == nil && !o.NoRoom && !o.SettingsLost
}

func (f *Fitness) judgeTor(c Checks) (fault string, early bool) {
	if c.Seen == nil || c.Seen.Tor == nil || c.OtherTor {
		f.torEnds, f.torTries = nil, 0
		return "", false
	}
	t := c.Seen.Tor
	if t.Cause == tor.Exited {
		f.torEnds.add(t.Tries - f.torTries) // the other tries ended in a stall, which is the line's fault
	}
	excused := c.Seen.NoRoom || c.Bridged && !c.OnTrial
	if f.torTries = t.Tries; excused || t.Up && !c.OnTrial {
		f.torEnds = nil
	}
	switch {
	case excused:
		return "", false
	case t.Cause == tor.NoProgram:
		return "Tor is missing", false
	case t.Cause == tor.NoTransport:
		return "the program that the bridges need is missing", false
	case f.torEnds.tooMany():
		return "Tor stops again and again: " + t.Detail, false
	}
	// A step is Tor's answer on its control port.
	return "", t.Cause == tor.Exited || t.Cause == tor.None && t.Step == "" && !t.Up
}

// judgeProgram is all that can be known of Tor in a box that has not joined the network, or is locked.
func judgeProgram(c Checks) (fault string, early bool) {
	if c.OnTrial && c.TorProgram != nil {
		return "Tor does not start: " + c.TorProgram.Error(), false
	}
	return "", c.OnTrial && c.TorUntried
}

// lapse measures, apart from the date, how long something has been amiss.
type lapse struct{ since time.Time }

func (l *lapse) lasted(amiss bool) time.Duration {
	if !amiss {
		l.since = time.Time{}
		return 0
	}
	l.since = cmp.Or(l.since, time.Now())
	return time.Since(l.since)
}

// ends are the moments at which a process was seen to have ended.
type ends []time.Time

func (e *ends) add(count int) {
	for range min(count, crashes) {
		*e = append(*e, time.Now())
	}
}

func (e *ends) tooMany() bool {
	*e = slices.DeleteFunc(*e, func(at time.Time) bool { return time.Since(at) > crashSpan })
	return len(*e) >= crashes
}
