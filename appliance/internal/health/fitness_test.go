package health

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/internal/clock"
	"unseenet-box/updates"
)

// course is a box as it is seen in a round, of which there is one a minute.
type course func(round int) Checks

func steady(changes ...change) course {
	return func(int) Checks { return Checks{Seen: new(seen(changes...))} }
}

func (c course) with(edit func(*Checks)) course {
	return func(round int) Checks { checks := c(round); edit(&checks); return checks }
}

func (c course) onTrial() course { return c.with(func(c *Checks) { c.OnTrial = true }) }
func (c course) bridged() course { return c.with(func(c *Checks) { c.Bridged = true }) }

func nodeCrashes(comesUp bool, changes ...change) course {
	return func(round int) Checks {
		o := seen(changes...)
		if !comesUp {
			inPhase(NodeEnded)(&o)
		}
		o.EndedAt = time.Unix(int64(round+1), 0)
		return Checks{Seen: &o}
	}
}

// torEnds has a try end in each round, by the first cause until the last round, and then by the second.
func torEnds(cause, last tor.Cause, changes ...change) course {
	return func(round int) Checks {
		o := seen(changes...)
		if o.Tor = (&tor.Status{Cause: cause, Tries: round + 1, Step: "Starting"}); round == rounds-1 {
			o.Tor.Cause = last
		}
		return Checks{Seen: &o}
	}
}

const rounds = 45

func TestOnlyWhatTheReleaseBrokeIsAFault(t *testing.T) {
	const well, starting = "well", "starting"
	lost := func(o *Observations) { inPhase(NodeEnded)(o); o.SettingsLost = true }
	shut := course(func(int) Checks { return Checks{} })
	locked := shut.with(func(c *Checks) { c.Locked, c.AwaitsOwner = true, true })
	noTor := func(c *Checks) { c.TorProgram = errors.New("exit status 127") }
	for name, c := range map[string]struct {
		course course
		// want is the end, and at the first round with a fault.
		want string
		at   int
	}{
		"all well":                      {steady().onTrial(), well, 0},
		"a dead line":                   {torEnds(tor.NoNetwork, tor.NoNetwork, unplugged, sourcesFail).onTrial(), well, 0},
		"a network that blocks Tor":     {torEnds(tor.Blocked, tor.Blocked).onTrial(), well, 0},
		"one crash after many stalls":   {torEnds(tor.Stalled, tor.Exited).onTrial(), starting, 0},
		"a wrong clock":                 {steady(doubts(clock.BeforeBuild), torFails(tor.Clock)).onTrial(), well, 0},
		"a full card":                   {nodeCrashes(false, noRoom).onTrial(), well, 0},
		"a full card and Tor":           {torEnds(tor.Exited, tor.Exited, noRoom).onTrial(), well, 0},
		"not joined":                    {steady(notJoined).onTrial(), well, 0},
		"not joined, Tor untried":       {steady(notJoined).onTrial().with(func(c *Checks) { c.TorUntried = true }), starting, 0},
		"not joined, Tor broken":        {steady(notJoined).onTrial().with(noTor), "Tor does not start", 0},
		"locked":                        {locked.onTrial(), well, 0},
		"locked, Tor broken":            {locked.onTrial().with(noTor), "Tor does not start", 0},
		"an index is rebuilt":           {steady(inPhase(NodeStarting)), starting, 0},
		"Tor has not answered yet":      {steady(torFails(tor.None)), starting, 0},
		"the node never comes up":       {nodeCrashes(false), "the node stops", 2},
		"strangers crash the node":      {nodeCrashes(true), well, 0},
		"the node crashes on trial":     {nodeCrashes(true).onTrial(), "the node stops", 2},
		"the node hangs":                {steady(inPhase(NodeRunning)), "the node does not answer", 30},
		"settings are lost":             {steady(lost), well, 0},
		"settings are lost on trial":    {steady(lost).onTrial(), "settings", 0},
		"Tor never comes up":            {torEnds(tor.Exited, tor.Exited), "Tor stops", 2},
		"the network has outgrown Tor":  {torEnds(tor.Outdated, tor.Outdated), well, 0},
		"Tor is missing":                {steady(torFails(tor.NoProgram)), "Tor is missing", 0},
		"the owner's bridges end Tor":   {torEnds(tor.Exited, tor.Exited).bridged(), well, 0},
		"bridges of an unknown kind":    {steady(torFails(tor.NoTransport)).bridged(), well, 0},
		"a release without a transport": {steady(torFails(tor.NoTransport)).bridged().onTrial(), "bridges", 0},
		"somebody else's Tor":           {steady(torFails(tor.NoControl)).onTrial().with(func(c *Checks) { c.OtherTor = true }), well, 0},
		"the page is dead":              {steady().with(func(c *Checks) { c.Page = errors.New("refused") }), "the page", 1},
		"no life begins":                {shut, "does not finish", 30},
	} {
		synctest.Test(t, func(t *testing.T) {
			var f Fitness
			var last updates.Health
			at := -1
			for round := range rounds {
				if last = f.Judge(c.course(round)); last.Fault != "" && at < 0 {
					at = round
				}
				time.Sleep(time.Minute)
			}
			ok := strings.Contains(last.Fault, c.want) && at == c.at && !last.Starting
			if c.want == well || c.want == starting {
				ok = at < 0 && last.Starting == (c.want == starting)
			}
			if !ok {
				t.Errorf("%s: it ends as %+v, with the first fault in round %d", name, last, at)
			}
		})
	}
}

func TestTheFirmwaresNetworkTroubleIsTheRootCause(t *testing.T) {
	sentences := map[string]bool{}
	for _, trouble := range []lan.Trouble{lan.NoLink, lan.NoWiFi, lan.WiFiRefused, lan.NoAddress} {
		o := seen(torFails(tor.NoNetwork), sourcesFail, doubts(clock.BeforeBuild))
		o.Network = &lan.Status{Trouble: trouble, Detail: secret}
		v := Judge(o).Verdict
		if sentences[v.Sentence] || v.Code != Cable || v.Level != Attention || v.Detail != secret || strings.Contains(v.Sentence+v.Remedy, secret) {
			t.Errorf("%s: %+v", trouble, v)
		}
		sentences[v.Sentence], o.Network.Settling = true, true
		if v := Judge(o).Verdict; v.Level != Busy {
			t.Errorf("%s, just begun: %+v", trouble, v)
		}
	}
}

func TestTheFirmwareSendsNobodyToAShell(t *testing.T) {
	for _, cause := range []tor.Cause{tor.NoProgram, tor.NoTransport, tor.Outdated, tor.Clock} {
		o := seen(torFails(cause))
		o.Network = &lan.Status{}
		if v := Judge(o).Verdict; v.Level != Attention || strings.Contains(v.Remedy, "apt") || strings.Contains(v.Remedy, "machine") {
			t.Errorf("%s: %+v", cause, v)
		}
	}
}
