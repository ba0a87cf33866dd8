package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"unseenet-box/node"
)

const (
	// hot is where a Raspberry Pi begins to slow itself down, in °C.
	hot = 80
	// unsteady is how many ends of the node in an hour are no accident.
	unsteady = 3
	// ample is free space beside which a store can only be full by its owner's choice of size.
	ample = 100_000_000
)

// finding is something that is seen now. It is believed only once it has lasted, and until then meanwhile is said, if anything.
type finding struct {
	Verdict
	after     time.Duration
	meanwhile Verdict
}

// Judge is for a single look. It takes whatever it sees to have lasted as long as the node's phase.
func Judge(o Observations) Report {
	return Report{o, choose(o, findings(o), func(finding) time.Duration { return o.For })}
}

// findings are in the order in which they matter. None follows from another.
func findings(o Observations) (list []finding) {
	for _, look := range []func(Observations) finding{process, power, network, card, steadiness, heat, wear, reminder} {
		if f := look(o); f.Code != "" {
			list = append(list, f)
		}
	}
	return list
}

func choose(o Observations, list []finding, lasted func(finding) time.Duration) Verdict {
	var meanwhile Verdict
	for _, f := range list {
		switch {
		case f.Level == Busy:
			meanwhile = cmp.Or(meanwhile, f.Verdict)
		case lasted(f) >= f.after:
			return f.Verdict
		default:
			meanwhile = cmp.Or(meanwhile, f.meanwhile)
		}
	}
	if meanwhile.Code != "" {
		return meanwhile
	}
	return fine(o)
}

// fine is for a box whose node has answered, and of which nothing worse is believed.
func fine(o Observations) Verdict {
	// An hourly pull is over before anybody could read of it.
	const longPull = 1000
	filling := func(s node.SourceStatus) bool { return s.State == node.SourceFilling }
	switch n := o.Node; {
	case n.Fill.First && (n.Fill.Total > 0 || slices.ContainsFunc(n.Sources, filling)):
		return Verdict{Level: Busy, Code: Filling, Sentence: "The box is fetching posts for the first time.",
			Remedy: "You can read what has come already. If the box is switched off, it goes on where it stopped."}
	case n.Fill.Total > longPull:
		return Verdict{Level: Busy, Code: Filling, Sentence: "The box is catching up on posts.", Remedy: "You can read what has come already."}
	case len(n.Sources)+len(n.Peers) == 0:
		return Verdict{Level: Well, Code: OK, Sentence: "All is well.", Remedy: "The box has no sources and no peers, so it fetches no posts and passes none on."}
	}
	return Verdict{Level: Well, Code: OK, Sentence: "All is well."}
}

func process(o Observations) finding {
	const retries = "Nobody can read or post until it is back, and nothing that it had accepted is lost. The box starts it again by itself. "
	switch {
	case o.Phase == NotRunning:
		return finding{Verdict: Verdict{Level: Down, Code: Stopped, Sentence: "The box is not running.", Remedy: "Start its service, or give unseenet-box run this same --data and the box's usual flags."}}
	case o.Phase == AwaitsPassphrase:
		return finding{Verdict: Verdict{Level: Down, Code: Locked, Sentence: "The box is locked.", Remedy: "Open its page, and give it its passphrase."}}
	case o.Node != nil:
		return finding{}
	case o.Phase == NodeStarting:
		return finding{
			Verdict: Verdict{Level: Down, Code: NodeSilent, Step: SeeLog, Sentence: "The box is taking very long to start.",
				Remedy: "It may be repairing a large store, so leave it on. If nothing has changed by tomorrow, the card may be failing."},
			after:     30 * time.Minute,
			meanwhile: Verdict{Level: Busy, Code: Starting, Sentence: "The box is starting.", Remedy: "It is opening its store of posts. After a power cut that can take some minutes."},
		}
	case o.SettingsLost:
		return finding{Verdict: Verdict{Level: Down, Code: Settings, Step: MendSettings, Detail: o.Ended, Sentence: "The box cannot use its settings.",
			Remedy: "It waits rather than guess, since a guess could delete posts or show that it uses Tor. Check the settings and save them, or reset the box and restore a backup."}}
	case o.Phase == NodeEnded && o.NoRoom:
		return finding{Verdict: Verdict{Level: Down, Code: CardFull, Step: CardSettings, Detail: o.Ended,
			Sentence: "The " + o.disk() + " is full, and the node cannot run.", Remedy: o.makeRoom() + " The node then starts by itself."}}
	case o.Phase == NodeEnded && o.Board != nil && o.Board.UnderVoltage:
		return finding{Verdict: Verdict{Level: Down, Code: Power, Detail: o.Ended, Sentence: "The power supply is too weak, and the node has stopped.", Remedy: betterSupply}}
	case o.Phase == NodeEnded:
		return finding{Verdict: Verdict{Level: Down, Code: NodeDown, Step: SeeLog, Detail: o.Ended,
			Sentence: "The node, which keeps and serves the posts, has stopped.", Remedy: retries + "If this lasts, the log says more."}}
	case o.NoRoom: // and so there is no control socket
		return finding{Verdict: full(o)}
	}
	return finding{
		Verdict: Verdict{Level: Attention, Code: NodeSilent, Step: SeeLog, Sentence: "The node, which keeps and serves the posts, does not answer.",
			Remedy: "It may be repairing its store. If this lasts an hour, restart the box in the settings."},
		after:     time.Minute,
		meanwhile: Verdict{Level: Busy, Code: Starting, Sentence: "The box is busy for a moment."},
	}
}

const betterSupply = "Use the supply that is made for this board, with a short cable, and unplug what else draws from it. Weak power damages the card."

func power(o Observations) finding {
	if o.Board == nil || !o.Board.UnderVoltage {
		return finding{}
	}
	return finding{Verdict: Verdict{Level: Attention, Code: Power, Sentence: "The power supply is too weak.", Remedy: betterSupply}}
}

func heat(o Observations) finding {
	if o.Board == nil || o.Board.Celsius < hot {
		return finding{}
	}
	return finding{after: 2 * time.Minute, Verdict: Verdict{Level: Attention, Code: Heat, Sentence: "The box is too hot.",
		Remedy: "It slows itself down to cool. Move it out of the sun or the cupboard, and leave air around it.",
		Detail: fmt.Sprintf("it is at %.0f °C", o.Board.Celsius)}}
}

// card leaves a full store to the clock while that is in doubt, since no room is made then.
func card(o Observations) finding {
	if o.Node == nil || !o.cardFull() || o.Node.Clock.Doubt != "" && !o.NoRoom {
		return finding{}
	}
	f := finding{Verdict: full(o)}
	if !o.NoRoom && o.Node.Usage.FreeBytes > ample {
		f.after = 30 * time.Second // in which old posts mostly make way
	}
	return f
}

func (o Observations) cardFull() bool { return o.NoRoom || o.Node != nil && o.Node.Usage.Full }

func full(o Observations) Verdict {
	const effect = "Reading works, but new posts are turned away for now. "
	v := Verdict{Level: Attention, Code: CardFull, Step: CardSettings, Sentence: "The " + o.disk() + " is full.", Remedy: effect + o.makeRoom()}
	if n := o.Node; n != nil && n.Usage.Card.Chosen && n.Usage.FreeBytes > ample {
		v.Sentence, v.Remedy = "The box has filled the space that you gave it.", effect+"Give it more space, or have it carry fewer groups."
	}
	return v
}

func (o Observations) disk() string {
	if o.Board != nil {
		return "card"
	}
	return "disk"
}

func (o Observations) makeRoom() string {
	if o.Board != nil {
		return "Have the box keep posts for fewer days or carry fewer groups, or restore a backup on a larger card."
	}
	return "Delete other files from the disk, or have the box keep posts for fewer days or carry fewer groups."
}

func steadiness(o Observations) finding {
	if o.Ends < unsteady {
		return finding{}
	}
	return finding{Verdict: Verdict{Level: Attention, Code: Unsteady, Step: SeeLog, Detail: o.Ended,
		Sentence: "The node, which keeps and serves the posts, stops again and again.",
		Remedy:   "The box starts it each time. It may be short of memory, or the " + o.disk() + " may be failing: make a backup, and see the log."}}
}

// wear is only for a board, and after a week: an ordinary machine's count takes in other programs, and a first fill says nothing of the years.
func wear(o Observations) finding {
	const week, yearsLeft = 7, 0.5
	if o.Board == nil || o.Node == nil {
		return finding{}
	}
	if w := o.Node.Usage.Card.Wear; w.Days < week || w.PerDay == 0 || w.Endurance == 0 || w.Years >= yearsLeft {
		return finding{}
	}
	return finding{Verdict: Verdict{Level: Attention, Code: CardWorn, Step: BackUp, Sentence: "The card may wear out within half a year.",
		Remedy: "Make a backup now, and restore it on a new card, best one sold as “high endurance”."}}
}

func reminder(o Observations) finding {
	if !o.Reminded {
		return finding{}
	}
	return finding{Verdict: Verdict{Level: Attention, Code: Reminder, Sentence: "The box works, and has a reminder for you.", Remedy: "Its page says what is due."}}
}
