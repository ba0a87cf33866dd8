package tor

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Cause is why Tor is not getting on.
type Cause string

// The causes. None is a Tor that is up, or on its way.
const (
	None        Cause = ""
	NoProgram   Cause = "no-program"
	NoTransport Cause = "no-transport"
	NoRoom      Cause = "no-room"
	Exited      Cause = "exited"
	Outdated    Cause = "outdated"
	NoControl   Cause = "no-control"
	NoNetwork   Cause = "no-network"
	Clock       Cause = "clock"
	Blocked     Cause = "blocked"
	DeadBridges Cause = "bridges"
	Unpublished Cause = "unpublished"
	Stalled     Cause = "stalled"
)

// Explain says what is wrong and what to do about it, in constant words.
func (c Cause) Explain() (what, remedy string) {
	switch c {
	case NoProgram:
		return "the program tor is missing", "install it (on Debian: apt install tor), or name it with --tor"
	case NoTransport:
		return "the program that the bridges need is missing", "install it (on Debian: apt install obfs4proxy), or name it in [tor] transport_program"
	case NoRoom:
		return "Tor's files cannot be written", "free some space on the disk and in /dev/shm"
	case Exited:
		return "Tor stopped", "the box starts it again; if that goes on, reinstall Tor, and check the [tor] settings"
	case Outdated:
		return "this Tor is too old for the Tor network", "install a newer Tor; on the firmware, update the box by upload or from a stick"
	case NoControl:
		return "the running Tor cannot be used", "start it, check the [tor] settings, and let this user read its cookie (on Debian: join the group debian-tor)"
	case NoNetwork:
		return "Tor finds no way to the internet", "check the cable or the Wi-Fi, and the router"
	case Clock:
		return "Tor cannot connect, because the clock seems wrong", "set the date and time, or let the box reach a time server; Tor then connects by itself"
	case Blocked:
		return "Tor's connections are refused or cut", "check that the internet works; if it does, this network blocks Tor: get bridges at bridges.torproject.org, and put them in [tor] bridges"
	case DeadBridges:
		return "none of the bridges answers", "check that the internet works; if it does, get new bridges at bridges.torproject.org"
	case Unpublished:
		return "Tor is connected, but has not published the box's onion address", "wait, for the box keeps trying; if it lasts for hours, check the clock"
	case Stalled:
		return "Tor makes no progress", "wait, for the box keeps trying; if it lasts for hours, check the internet and the clock, or use bridges"
	}
	return "", ""
}

// Status is how far Tor has got.
type Status struct {
	// Percent and Step are Tor's own account of its start.
	Percent int
	Step    string
	// Up is true while connections can be tried, and Published once others can find the onion service.
	Up, Published bool
	// ProofOfWork is true if Tor took the order to defend the service by it.
	ProofOfWork bool

	// Cause stays through further tries, until Tor gets further than it was. It began at Since.
	Cause Cause
	// Detail is in Tor's or the system's words, and holds no address of a bridge.
	Detail string
	Since  time.Time
	// Tries counts those that have failed in a row.
	Tries int
}

// String is one sentence for the owner, without its full stop.
func (s Status) String() string {
	what, remedy := s.Cause.Explain()
	switch {
	case s.Cause != None && s.Detail != "":
		return fmt.Sprintf("%s (%s); %s", what, s.Detail, remedy)
	case s.Cause != None:
		return what + "; " + remedy
	case s.Published:
		return "Tor is connected, and the onion address is published"
	case s.Up:
		return "Tor is connected"
	}
	return fmt.Sprintf("Tor is connecting: %d%%", s.Percent)
}

// trouble is an error with its Cause.
type trouble struct {
	cause  Cause
	detail string
}

func (t trouble) Error() string { return Status{Cause: t.cause, Detail: t.detail}.String() }

// troubleOf gives err's own cause, or else the one named.
func troubleOf(err error, otherwise Cause) trouble {
	if t, ok := errors.AsType[trouble](err); ok {
		return t
	}
	return trouble{otherwise, err.Error()}
}

// endOf gives the cause of a try's end. A Tor exits when the consensus requires a protocol that it lacks, and only its last words say so.
func endOf(err error) trouble {
	t := troubleOf(err, Exited)
	if t.cause == Exited && strings.Contains(t.detail, "required in the consensus") {
		return trouble{Outdated, "the network requires a protocol that it lacks"}
	}
	return t
}
