package health

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/internal/clock"
	"unseenet-box/node"
)

const alone = "You can read what the box has, but nothing new comes in or goes out. "

func connecting(remedy string) Verdict {
	return Verdict{Level: Busy, Code: Connecting, Sentence: "The box is connecting to the network.", Remedy: remedy}
}

// network gives the first link that is broken in the chain to other nodes, since those behind it can only fail.
func network(o Observations) finding {
	if o.Node == nil {
		return finding{}
	}
	if o.Network != nil && o.Network.Trouble != "" {
		return offNetwork(o)
	}
	if !o.Joined {
		return finding{Verdict: Verdict{Level: Attention, Code: NotJoined, Step: SetUp, Sentence: "The box has not joined the network yet.",
			Remedy: "Until it is set up on its page, it talks to no other node."}}
	}
	f := cmp.Or(doubt(o), torTrouble(o))
	if f.Code == "" && !o.cardFull() { // a full box pulls nothing
		f = cmp.Or(cutOff(o), unpublished(o))
	}
	// A board's port is the only way that it has. A machine may have one that we do not see, so there something must have failed.
	if o.Link != Linked && o.needsLink() && (o.Board != nil || f.Code != "" && f.Level != Busy && !o.torLacksSomething()) {
		return cable(o, f)
	}
	return f
}

func (o Observations) needsLink() bool {
	remote := func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		ip, _ := netip.ParseAddr(host)
		return host != "localhost" && !ip.IsLoopback()
	}
	return o.Tor != nil ||
		slices.ContainsFunc(o.Node.Sources, func(s node.SourceStatus) bool { return remote(s.Address) }) ||
		slices.ContainsFunc(o.Node.Peers, func(p node.PeerStatus) bool { return remote(p.Address) })
}

// torLacksSomething tells a trouble that no cable would mend.
func (o Observations) torLacksSomething() bool {
	return o.Tor != nil && slices.Contains([]tor.Cause{tor.NoProgram, tor.NoTransport, tor.NoRoom, tor.NoControl, tor.Exited, tor.Outdated}, o.Tor.Cause)
}

func cable(o Observations, follows finding) finding {
	f := finding{after: 30 * time.Second, meanwhile: connecting(""), Verdict: Verdict{Level: Attention, Code: Cable,
		Sentence: "The box is not connected to a network.", Remedy: alone + "Check the cable at both ends, or the Wi-Fi, and that the router is on."}}
	if o.Link == NoRoute {
		f.Sentence, f.Remedy = "The router gives the box no way to the internet.", alone+"Restart the router, and check that it lets new devices in."
	}
	if follows.Step == ConfirmClock { // a box may be meant to stay off the network, and must still take posts
		f.Step = ConfirmClock
	}
	return f
}

// offNetwork is the firmware's own account. Its detail, which may name the Wi-Fi, has the remedy.
func offNetwork(o Observations) finding {
	f := cable(o, doubt(o))
	if o.Network.Settling {
		return finding{Verdict: f.meanwhile}
	}
	sentences := map[lan.Trouble]string{
		lan.NoLink:      "The box is not connected to a network.",
		lan.NoWiFi:      "The box cannot find its Wi-Fi network.",
		lan.WiFiRefused: "The Wi-Fi network does not let the box in.",
		lan.NoAddress:   "The router gives the box no address.",
	}
	f.after, f.Sentence, f.Detail = 0, cmp.Or(sentences[o.Network.Trouble], f.Sentence), o.Network.Detail
	if f.Detail != "" {
		f.Remedy = strings.TrimSpace(alone)
	}
	return f
}

func doubt(o Observations) finding {
	c := o.Node.Clock
	if c.Doubt == "" {
		return finding{}
	}
	const effect = "Reading works, but new posts are turned away and nothing expires. "
	f := finding{Verdict: Verdict{Level: Attention, Code: Clock, Step: ConfirmClock, Sentence: "The box is not sure that its clock is right.",
		Remedy: effect + "It asks the network for the time; if the date is right, you can confirm it yourself.",
		Detail: "the clock shows " + c.Machine.UTC().Format("2 January 2006, 15:04 UTC")}}
	// A board wakes without the time, and other nodes can vouch for it.
	if o.Board != nil || o.Tor != nil || len(o.Node.Sources)+len(o.Node.Peers) > 0 {
		f.after = 2 * time.Minute
	} else {
		f.Remedy = effect + "If the date is right, confirm it; if not, set this machine's clock."
	}
	if c.Doubt == clock.BeforeBuild {
		f.Sentence, f.Remedy, f.Step = "The box's clock is wrong.", effect+o.setClock(), ""
	}
	if o.Network != nil && o.Network.TimeDetail != "" {
		f.Detail += ". " + o.Network.TimeDetail
	}
	f.meanwhile = Verdict{Level: Busy, Code: Starting, Step: f.Step, Detail: f.Detail, Sentence: "The box is checking its clock.", Remedy: effect + "This takes a minute or two."}
	return f
}

func (o Observations) setClock() string {
	if o.Board != nil {
		return "The box gets the time from the internet: check that the router lets it reach time servers (NTP)."
	}
	return "Set this machine's date and time; the box then goes on by itself."
}

func torTrouble(o Observations) finding {
	t := o.Tor
	if t == nil || t.Up && t.Cause == tor.None || t.Cause == tor.Unpublished || t.Cause == tor.NoRoom && o.NoRoom {
		return finding{}
	}
	waiting := connecting("It reaches other nodes through Tor, which hides where it is. That can take a few minutes.")
	f := finding{after: time.Minute, meanwhile: waiting, Verdict: Verdict{Level: Attention, Code: Tor, Step: TorSettings, Detail: t.Detail}}
	switch t.Cause {
	case tor.None:
		return finding{Verdict: waiting}
	case tor.NoProgram:
		f.Sentence, f.Remedy = "Tor, which the box needs to reach other nodes, is not installed.", alone+"Install it on this machine (on Debian: apt install tor); the box then finds it."
		if f.Step, f.after = "", 0; o.Network != nil {
			f.Remedy, f.Step = alone+"This version of the box is faulty: install a newer one.", Update
		}
	case tor.NoTransport:
		f.Sentence, f.Remedy = "The box lacks the program that your bridges need.", alone+"Use bridges of another kind, or install the program (on Debian: apt install obfs4proxy)."
		if f.after = 0; o.Network != nil {
			f.Remedy = alone + "Use bridges of another kind."
		}
	case tor.NoControl:
		f.Sentence, f.Remedy = "The box cannot use the Tor that its settings name.", alone+"Start that Tor and let the box's user in, or have the box run its own."
	case tor.NoRoom:
		f.Sentence, f.Remedy, f.Step = "Tor has no room for its files.", alone+"Restart the box; if that does not help, its memory or its "+o.disk()+" is too full.", SeeLog
	case tor.Exited:
		f.Sentence, f.Remedy, f.Step = "Tor, through which the box reaches other nodes, has stopped.", alone+"The box starts it again; if this lasts, the log says more.", SeeLog
		f.after = 3 * time.Minute // the cause stays while the next one connects
	case tor.Outdated:
		f.Sentence, f.Remedy, f.Step = "Tor, through which the box reaches other nodes, is too old for its network.", alone+"Install a newer Tor on this machine.", ""
		if o.Network != nil {
			f.Remedy, f.Step = alone+"Fetch the newest version of the box on another device, and upload it here or bring it on a stick.", Update
		}
	case tor.NoNetwork:
		f.Code, f.Sentence, f.Remedy, f.Step = Cable, "The box finds no way to the internet.", alone+"Check the cable or the Wi-Fi, and whether other devices are online.", ""
	case tor.Clock:
		f.Code, f.Sentence, f.Remedy, f.Step = Clock, "The box's clock is wrong, so Tor cannot connect.", alone+o.setClock(), ""
	case tor.Blocked:
		f.Sentence, f.Remedy = "This network seems to block Tor.", alone+"If other devices are online, give the box bridges: ways into Tor that are hard to block."
	case tor.DeadBridges:
		f.Sentence, f.Remedy = "None of your bridges into Tor answers.", alone+"If other devices are online, give the box new bridges."
	default:
		f.Sentence, f.Remedy = "Tor, through which the box reaches other nodes, cannot connect.", alone+"The box keeps trying. If other devices are online and this lasts for hours, give it bridges."
	}
	return f
}

func unpublished(o Observations) finding {
	if o.Tor == nil || o.Tor.Cause != tor.Unpublished {
		return finding{}
	}
	return finding{after: 10 * time.Minute, Verdict: Verdict{Level: Attention, Code: Tor,
		Sentence: "The box cannot be reached at its onion address yet.", Remedy: "All else works, and the box keeps trying."}}
}

// cutOff is for a box that hears from nobody. While one node answers, the others' trouble is not the owner's.
func cutOff(o Observations) finding {
	sources, peers := Count(o.Node.Sources, o.Node.Peers)
	f := finding{after: 30 * time.Second, meanwhile: connecting("It is looking for another node to exchange posts with."), Verdict: Verdict{Level: Attention}}
	if o.Tor != nil {
		f.after = 10 * time.Minute // each try at an onion address can take two
	}
	switch {
	case sources.Working+peers.Working > 0:
		return finding{}
	case len(o.Node.Sources) > 0:
		f.Code, f.Step, f.Sentence = Sources, SeeSources, "None of the nodes that the box reads from answers."
		f.Remedy = alone + "The box keeps trying. If this lasts a day, give it the address of a node that is running."
		for _, s := range o.Node.Sources {
			f.Detail = cmp.Or(f.Detail, s.Cause)
		}
	case peers.Failing > 0 && peers.Waiting == 0:
		f.Code, f.Step, f.Sentence = Peers, SeePeers, "The box cannot exchange posts with any of its peers."
		f.Remedy, f.Detail = "Reading and posting work, and posts wait for the peers. Their page says what is wrong with each.", o.Node.Peers[0].Failure.What
	default:
		return finding{}
	}
	return f
}

// Tally counts other nodes by how they fare.
type Tally struct{ Working, Waiting, Failing int }

// Count takes a source that is being filled from for one that works.
func Count(sourceList []node.SourceStatus, peerList []node.PeerStatus) (sources, peers Tally) {
	for _, s := range sourceList {
		sources.add(s.State == node.SourceWaiting, s.State == node.SourceFailing)
	}
	for _, p := range peerList {
		peers.add(p.State == node.PeerWaiting, p.State == node.PeerFailing)
	}
	return sources, peers
}

func (t *Tally) add(waiting, failing bool) {
	switch {
	case waiting:
		t.Waiting++
	case failing:
		t.Failing++
	default:
		t.Working++
	}
}
