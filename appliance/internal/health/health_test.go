package health

import (
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/hw"
	"unseenet-box/internal/clock"
	"unseenet-box/node"
)

// secret stands for whatever must stay out of a sentence and a remedy.
const secret = "s3cret"

type change func(*Observations)

// seen is a board on which all is well, but for the changes.
func seen(changes ...change) Observations {
	source := node.SourceStatus{State: node.SourceWorking, Title: secret, Cause: secret}
	source.Name, source.Address = secret, secret+".onion:119"
	o := Observations{
		Phase: NodeRunning, For: 24 * time.Hour, Joined: true, Board: &hw.Reading{Celsius: 50},
		Tor:  &tor.Status{Up: true, Percent: 100, Published: true},
		Node: &control.Answer{Sources: []node.SourceStatus{source, source}, Usage: node.Usage{FreeBytes: 1e9}},
	}
	for _, c := range changes {
		c(&o)
	}
	return o
}

func ofNode(c func(*control.Answer)) change {
	return func(o *Observations) {
		if o.Node != nil {
			c(o.Node)
		}
	}
}

func ofBoard(c func(*hw.Reading)) change {
	return func(o *Observations) {
		if o.Board != nil {
			c(o.Board)
		}
	}
}

func torFails(cause tor.Cause) change {
	return func(o *Observations) { o.Tor = &tor.Status{Cause: cause, Detail: secret, Up: cause == tor.Unpublished} }
}

func doubts(d clock.Doubt) change { return ofNode(func(n *control.Answer) { n.Clock.Doubt = d }) }

func inPhase(p Phase) change {
	return func(o *Observations) { o.Phase, o.Node, o.Ended = p, nil, secret }
}

func peer(state node.PeerStatus) change {
	state.Name, state.Address = secret, "127.0.0.1:1120"
	return ofNode(func(n *control.Answer) { n.Peers = append(n.Peers, state) })
}

func sourcesAre(like node.SourceStatus) change {
	return ofNode(func(n *control.Answer) {
		for i := range n.Sources {
			n.Sources[i].State = like.State
		}
	})
}

var (
	unplugged   change = func(o *Observations) { o.Link = Unplugged }
	noRoute     change = func(o *Observations) { o.Link = NoRoute }
	offBoard    change = func(o *Observations) { o.Board = nil }
	noTor       change = func(o *Observations) { o.Tor = nil }
	noRoom      change = func(o *Observations) { o.NoRoom = true }
	notJoined   change = func(o *Observations) { o.Joined, o.Tor = false, nil }
	reminded    change = func(o *Observations) { o.Reminded = true }
	noSources          = ofNode(func(n *control.Answer) { n.Sources = nil })
	storeFull          = ofNode(func(n *control.Answer) { n.Usage.Full, n.Usage.Card.Chosen = true, true })
	firstFill          = ofNode(func(n *control.Answer) { n.Fill = node.Fill{First: true, Done: 1, Total: 9} })
	sourcesFail        = sourcesAre(node.SourceStatus{State: node.SourceFailing})
	sourcesWait        = sourcesAre(node.SourceStatus{State: node.SourceWaiting})
	failingPeer        = peer(node.PeerStatus{State: node.PeerFailing})
	workingPeer        = peer(node.PeerStatus{State: node.PeerWorking})
	tooHot             = ofBoard(func(b *hw.Reading) { b.Celsius = 84 })
	sagging            = ofBoard(func(b *hw.Reading) { b.UnderVoltage = true })
	worn               = ofNode(func(n *control.Answer) {
		w := &n.Usage.Card.Wear
		w.Days = 10
		w.PerDay, w.Endurance, w.Years = 1e10, 1e12, 0.2
	})
)

func TestAWarningNamesTheRootCauseAlone(t *testing.T) {
	for name, c := range map[string]struct {
		changes []change
		code    Code
		step    Step
	}{
		"all well":                       {nil, OK, ""},
		"a loose cable and all after it": {[]change{unplugged, doubts(clock.BeforeBuild), torFails(tor.NoNetwork), sourcesFail}, Cable, ""},
		"a loose cable, unknown to Tor":  {[]change{unplugged}, Cable, ""},
		"no answer from the router":      {[]change{noRoute, torFails(tor.Stalled)}, Cable, ""},
		"off the network for months":     {[]change{unplugged, doubts(clock.Jumped)}, Cable, ConfirmClock},
		"a machine without a route":      {[]change{offBoard, noRoute, torFails(tor.Blocked)}, Cable, ""},
		"one that gets through anyway":   {[]change{offBoard, unplugged}, OK, ""},
		"one that lacks Tor as well":     {[]change{offBoard, unplugged, torFails(tor.NoProgram)}, Tor, ""},
		"a board that needs no network":  {[]change{unplugged, noTor, noSources}, OK, ""},
		"a peer on this machine":         {[]change{unplugged, noTor, noSources, failingPeer}, Peers, SeePeers},
		"1970, and so no Tor":            {[]change{doubts(clock.BeforeBuild), torFails(tor.Stalled), sourcesFail}, Clock, ""},
		"a clock that only Tor doubts":   {[]change{torFails(tor.Clock), sourcesFail}, Clock, ""},
		"a leap, and so no room made":    {[]change{doubts(clock.Jumped), storeFull}, Clock, ConfirmClock},
		"Tor too old":                    {[]change{torFails(tor.Outdated), sourcesFail}, Tor, ""},
		"Tor blocked":                    {[]change{torFails(tor.Blocked), sourcesFail}, Tor, TorSettings},
		"every source down":              {[]change{sourcesFail}, Sources, SeeSources},
		"sources that are never reached": {[]change{sourcesWait}, Sources, SeeSources},
		"one source down":                {[]change{ofNode(func(n *control.Answer) { n.Sources[0].State = node.SourceFailing })}, OK, ""},
		"a peer down":                    {[]change{failingPeer}, OK, ""},
		"a peer in the sources' place":   {[]change{sourcesFail, workingPeer}, OK, ""},
		"a full card, and so no pulls":   {[]change{storeFull, sourcesWait, firstFill}, CardFull, CardSettings},
		"a full card, and so no Tor":     {[]change{noRoom, torFails(tor.NoRoom)}, CardFull, CardSettings},
		"a full card, and so no node":    {[]change{noRoom, inPhase(NodeEnded)}, CardFull, CardSettings},
		"a full card, and so no socket":  {[]change{noRoom, inPhase(NodeRunning)}, CardFull, CardSettings},
		"weak power, and so no node":     {[]change{sagging, inPhase(NodeEnded)}, Power, ""},
		"weak power, and so no Tor":      {[]change{sagging, torFails(tor.Exited)}, Power, ""},
		"a node that was killed":         {[]change{inPhase(NodeEnded), torFails(tor.Blocked)}, NodeDown, SeeLog},
		"a node that hangs":              {[]change{inPhase(NodeRunning)}, NodeSilent, SeeLog},
		"lost settings":                  {[]change{inPhase(NodeEnded), func(o *Observations) { o.SettingsLost = true }}, Settings, MendSettings},
		"not set up":                     {[]change{notJoined, sourcesWait}, NotJoined, SetUp},
		"heat during the first fill":     {[]change{tooHot, firstFill}, Heat, ""},
		"the first fill":                 {[]change{firstFill}, Filling, ""},
		"an hourly pull":                 {[]change{ofNode(func(n *control.Answer) { n.Fill.Total = 40 })}, OK, ""},
		"a worn card":                    {[]change{worn}, CardWorn, BackUp},
		"a busy server's disk":           {[]change{worn, offBoard}, OK, ""},
		"a reminder":                     {[]change{reminded}, Reminder, ""},
		"a stopped box":                  {[]change{inPhase(NotRunning), noRoom}, Stopped, ""},
		"a locked box":                   {[]change{inPhase(AwaitsPassphrase), unplugged}, Locked, ""},
	} {
		if v := Judge(seen(c.changes...)).Verdict; v.Code != c.code || v.Step != c.step {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestAnyTroublesGiveOneSentenceThatNamesNothing(t *testing.T) {
	all := []change{
		unplugged, noRoute, offBoard, noTor, noRoom, notJoined, reminded, noSources, storeFull, firstFill, sourcesFail, sourcesWait,
		failingPeer, workingPeer, tooHot, sagging, worn, doubts(clock.Jumped), doubts(clock.BeforeBuild),
		inPhase(NodeStarting), inPhase(NodeEnded), inPhase(NodeRunning), func(o *Observations) { o.For = 0 }, func(o *Observations) { o.Ends = 5 },
	}
	for _, cause := range []tor.Cause{tor.None, tor.NoProgram, tor.NoTransport, tor.NoRoom, tor.Exited, tor.Outdated, tor.NoControl, tor.NoNetwork,
		tor.Clock, tor.Blocked, tor.DeadBridges, tor.Unpublished, tor.Stalled} {
		all = append(all, torFails(cause))
	}
	dice := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		o := seen()
		for range dice.IntN(6) {
			all[dice.IntN(len(all))](&o)
		}
		v := Judge(o).Verdict
		warns := v.Level == Attention || v.Level == Down
		if v.Code == "" || v.Level == "" || !strings.HasSuffix(v.Sentence, ".") || strings.Count(v.Sentence, ".") != 1 || warns && v.Remedy == "" ||
			strings.Contains(v.Sentence+v.Remedy, secret) || strings.Contains(v.Remedy, "unseenet-box") || v.Level == Well && (o.Node == nil || o.NoRoom) {
			t.Fatalf("%+v from %+v", v, o)
		}
	}
}

// watching gives a function that looks every ten seconds for so long, and lists the verdicts as they change.
func watching() func(time.Duration, ...change) string {
	var w Watch
	return func(d time.Duration, changes ...change) string {
		var said []string
		for range d / (10 * time.Second) {
			v := w.Judge(seen(changes...)).Verdict
			said = append(said, string(v.Level)+":"+string(v.Code))
			time.Sleep(10 * time.Second)
		}
		return strings.Join(slices.Compact(said), " ")
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("it said %q, not %q", got, want)
	}
}

func TestASlowStartRaisesNoAlarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		look := watching()
		expect(t, look(10*time.Minute, inPhase(NodeStarting)), "busy:starting")
		expect(t, look(20*time.Second, unplugged, doubts(clock.BeforeBuild), torFails(tor.NoNetwork), sourcesWait), "busy:connecting")
		expect(t, look(90*time.Second, doubts(clock.BeforeBuild), torFails(tor.Clock), sourcesWait), "busy:starting")
		expect(t, look(30*time.Second, torFails(tor.Clock), sourcesWait), "busy:connecting")
		expect(t, look(5*time.Minute, torFails(tor.None), sourcesWait), "busy:connecting")
		expect(t, look(5*time.Minute, torFails(tor.Unpublished), sourcesFail), "busy:connecting")
		expect(t, look(time.Hour, firstFill), "busy:filling")
		expect(t, look(time.Minute), "well:ok")
	})
}

func TestWhatFollowsFromACableGetsItsTimeOnceThatIsIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		look := watching()
		expect(t, look(time.Hour, unplugged, torFails(tor.NoNetwork), sourcesFail), "busy:connecting attention:cable")
		expect(t, look(50*time.Second, torFails(tor.NoNetwork), sourcesFail), "busy:connecting")
		expect(t, look(time.Hour, sourcesFail), "busy:connecting attention:sources")
	})
}

func TestAWatchRemembersSagsAndCrashes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		look := watching()
		expect(t, look(10*time.Second, sagging), "attention:power")
		expect(t, look(9*time.Minute), "attention:power")
		expect(t, look(2*time.Minute), "attention:power well:ok")
		for _, want := range []string{"well:ok", "well:ok", "attention:node-unsteady"} {
			at := time.Now()
			expect(t, look(5*time.Minute, func(o *Observations) { o.EndedAt = at }), want)
		}
		expect(t, look(time.Hour), "attention:node-unsteady well:ok")
	})
}

func TestReadLink(t *testing.T) {
	const (
		head     = "Iface\tDestination\tGateway\tFlags\n"
		subnet   = "eth0\t0001A8C0\t00000000\t0001\n"
		gateway  = "eth0\t00000000\t0101A8C0\t0003\n"
		anywhere = "00000000000000000000000000000000 00 00000000000000000000000000000000 00 fe800000000000000000000000000001 00000400 00000001 00000000 00000003 "
	)
	lo := net.Interface{Flags: net.FlagUp | net.FlagRunning | net.FlagLoopback}
	up, noCarrier := net.Interface{Flags: net.FlagUp | net.FlagRunning}, net.Interface{Flags: net.FlagUp}
	for name, c := range map[string]struct {
		port   net.Interface
		v4, v6 string
		err    error
		want   Link
	}{
		"online":                  {up, subnet + gateway, "", nil, Linked},
		"a route but no carrier":  {noCarrier, subnet + gateway, "", nil, Unplugged},
		"no gateway":              {up, subnet, anywhere + "lo\n", nil, NoRoute},
		"IPv6 alone":              {up, "", anywhere + "eth0\n", nil, Linked},
		"a sandbox that hides it": {noCarrier, "", "", errors.New("not permitted"), Linked},
	} {
		proc := fstest.MapFS{"net/route": {Data: []byte(head + c.v4)}, "net/ipv6_route": {Data: []byte(c.v6)}}
		if got := ReadLink(func() ([]net.Interface, error) { return []net.Interface{lo, c.port}, c.err }, proc); got != c.want {
			t.Errorf("%s: %d", name, got)
		}
	}
}
