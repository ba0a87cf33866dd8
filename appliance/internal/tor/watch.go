package tor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"unseenet-box/internal/onntp"
	"unseenet-box/internal/torconf"
)

// How far a try has got: Tor's own percentage, and then two steps of ours.
const (
	connected = 100
	well      = 101 // it has circuits, and any service is published
)

// Tor tells of most changes by an event. It is asked as well, which shows that it lives.
const (
	askWhileStarting = time.Second
	askWhileWell     = 30 * time.Second
)

// watch follows one try, from Tor's start to its end.
type watch struct {
	*Supervisor
	patience time.Duration
	control  *control
	socks    torconf.Endpoint

	// reached is how far it has got. It has been there since movedAt, by the clock that nobody sets.
	reached int
	movedAt time.Time
	// What Tor has said since then.
	complaint, reason string
	skew              time.Duration
	clockSet, news    bool

	connected, published, proofOfWork, stalled bool
	wellFor                                    time.Duration
}

// try returns why it ended.
func (w *watch) try(ctx context.Context) error {
	otherwise := Exited
	if w.Control.IsSet() {
		otherwise = NoControl
	}
	tor, err := w.start(ctx)
	if err != nil {
		return troubleOf(err, otherwise)
	}
	unhook := context.AfterFunc(ctx, func() { _ = tor.conn.Close() })
	w.control, w.movedAt = newControl(tor.conn), time.Now()
	w.control.event = w.hear
	if err = w.begin(); err == nil {
		err = w.follow()
	}
	unhook()
	lastWords := tor.stop()
	_ = tor.conn.Close() // which takes the service from a running Tor
	switch {
	case w.clockSet:
		return errClockSet
	case w.stalled:
		return err
	case refused(err):
		return trouble{otherwise, err.Error()}
	}
	return trouble{otherwise, cmp.Or(lastWords, err.Error())}
}

func (w *watch) begin() error {
	if err := w.control.authenticate(w.Password, w.Random); err != nil {
		return err
	}
	commands := []string{"SETEVENTS STATUS_CLIENT STATUS_GENERAL HS_DESC WARN", "TAKEOWNERSHIP", "SETCONF DisableNetwork=0"}
	if w.Control.IsSet() {
		commands = []string{commands[0], "SIGNAL ACTIVE"} // it may have gone dormant
	}
	for _, command := range commands {
		if _, err := w.control.ask(command); err != nil {
			return err
		}
	}
	return nil
}

func (w *watch) follow() error {
	for {
		status, err := w.look()
		if err != nil {
			return err
		}
		still, pause := time.Since(w.movedAt), askWhileStarting
		if w.reached > w.troubledAt {
			status.Cause, status.Detail, status.Since = None, "", time.Time{}
		}
		// One relay that fails is no stall, so even a complaint waits a little.
		if w.reached == well {
			w.wellFor, pause = max(w.wellFor, still), askWhileWell
		} else if still >= w.Patience/5 || still >= w.Patience/20 && (w.reason != "" || w.skew != 0) {
			w.blame(&status, w.diagnose(), w.reached)
		}
		w.report(status, w.socks)
		// A running Tor is not ours to restart, and nothing is gained by asking it anew.
		if w.stalled = w.reached != well && still >= w.patience && !w.Control.IsSet(); w.stalled {
			return w.diagnose()
		}
		if err := w.rest(pause); err != nil || w.clockSet {
			return err
		}
	}
}

// rest ends early only for news. Strangers can cause warnings and descriptor events at will.
func (w *watch) rest(pause time.Duration) error {
	for end := time.Now().Add(pause); !w.news && time.Now().Before(end); {
		if err := w.control.await(time.Until(end)); err != nil {
			return err
		}
	}
	w.news = false
	return nil
}

// look asks Tor how it is, and puts it to work once it is connected.
func (w *watch) look() (Status, error) {
	status := w.Status()
	info, err := w.control.ask("GETINFO status/bootstrap-phase status/circuit-established network-liveness")
	if err != nil {
		return status, err
	}
	_, phase := fields(info.value("status/bootstrap-phase"))
	percent, _ := strconv.Atoi(phase["PROGRESS"])
	status.Percent, status.Step = min(max(percent, 0), connected), onntp.Printable(phase["SUMMARY"])
	if status.Percent == connected && !w.connected {
		if err := w.employ(); err != nil {
			return status, err
		}
		w.connected = true
	}
	reached, cutOff := status.Percent, info.value("network-liveness") == "down"
	if w.connected && !cutOff && info.value("status/circuit-established") == "1" && (w.published || w.Service == nil) {
		reached = well
	}
	if reached != w.reached {
		w.reached, w.movedAt, w.complaint, w.reason = reached, time.Now(), "", ""
	}
	w.note(phase)
	if w.connected && cutOff {
		w.reason = "NOROUTE"
	}
	status.Up, status.Published, status.ProofOfWork = w.connected, w.published, w.proofOfWork
	if reached == well {
		w.skew = 0
		err = w.tellTime()
	}
	return status, err
}

func (w *watch) employ() error {
	if w.socks = w.Socks; !w.Control.IsSet() {
		w.socks = torconf.Endpoint{Network: "unix", Address: w.own(socksSocket)}
		// Not sooner: under this option new guards would wait ten minutes to be saved, and not half of one.
		if _, err := w.control.ask("SETCONF AvoidDiskWrites=1"); err != nil {
			return err
		}
	} else if !w.socks.IsSet() {
		info, err := w.control.ask("GETINFO net/listeners/socks")
		if err != nil {
			return err
		}
		listeners, _ := fields(info.value("net/listeners/socks"))
		if w.socks, err = firstEndpoint(listeners); err != nil {
			return err
		}
	}
	if w.Service == nil {
		return nil
	}
	return w.publish()
}

// firstEndpoint prefers a port, for Tor's sockets are often closed to other users.
func firstEndpoint(listeners []string) (found torconf.Endpoint, err error) {
	for _, listener := range listeners {
		if e, err := torconf.ParseEndpoint(listener); err == nil && found.Network != "tcp" {
			found = e
		}
	}
	if !found.IsSet() {
		return found, errors.New("it has no SOCKS port")
	}
	return found, nil
}

// tellTime passes on a time that the authorities signed. Tor has circuits, so this is no old consensus from its cache.
func (w *watch) tellTime() error {
	if w.Consensus == nil {
		return nil
	}
	info, err := w.control.ask("GETINFO consensus/valid-after")
	if validAfter, fault := time.Parse(time.DateTime, info.value("consensus/valid-after")); fault == nil {
		w.Consensus(validAfter)
	}
	if refused(err) {
		return nil
	}
	return err
}

// hear takes an event (control-spec sections 4.1.10 and 4.1.25).
func (w *watch) hear(line string) {
	words, pairs := fields(line)
	if len(words) < 3 {
		return
	}
	w.news = w.news || strings.HasPrefix(words[0], "STATUS_")
	switch {
	case words[0] == "HS_DESC":
		if !w.published && w.connected && w.Service != nil && words[1] == "UPLOADED" && words[2]+".onion" == w.Service.Address {
			w.published, w.news = true, true
		}
	// Years off, Tor takes no relay's certificates, and so never hears a relay's time. Only its log says so.
	case words[0] == "WARN":
		if strings.Contains(line, "certificate expired") || strings.Contains(line, "your clock is wrong") {
			w.reason, w.complaint = "CLOCK_SKEW", "the relays' certificates are out of date by it"
		}
	case words[2] == "BOOTSTRAP":
		w.note(pairs)
	case words[2] == "CLOCK_SKEW":
		if seconds, err := strconv.ParseInt(cmp.Or(pairs["SKEW"], pairs["MIN_SKEW"]), 10, 33); err == nil {
			w.skew = time.Duration(seconds) * time.Second
		}
	case words[2] == "CLOCK_JUMPED":
		// A Tor that is connected mends itself; one that is kept from the processor also speaks of a jump.
		w.clockSet = !w.connected && !w.Control.IsSet() && w.Status().Cause != None
	}
}

// note keeps the complaint of a BOOTSTRAP line. Its HOSTADDR may be a bridge's, and is not kept.
func (w *watch) note(phase map[string]string) {
	if strings.Contains(phase["WARNING"], "state file") {
		return // the clock may as well have been wrong when that was written
	}
	// A machine without IPv6 has no route to some relays, so any other failure says more.
	if reason := phase["REASON"]; reason != "" && (reason != "NOROUTE" || w.reason == "") && w.reason != "CLOCK_SKEW" {
		w.reason, w.complaint = reason, telling().ReplaceAllString(onntp.Printable(phase["WARNING"]), "[hidden]")
	}
}

func (w *watch) diagnose() trouble {
	detail := strings.TrimSuffix(fmt.Sprintf("at %d%%: %s", min(w.reached, connected), w.complaint), ": ")
	switch {
	case w.skew > 0:
		return trouble{Clock, "Tor finds it " + roughly(w.skew) + " ahead"}
	case w.skew < 0:
		return trouble{Clock, "Tor finds it " + roughly(-w.skew) + " behind"}
	// Tor does not complain of a connection that it cannot even begin.
	case w.reason == "NOROUTE", w.reason == "" && w.reached == 0:
		return trouble{NoNetwork, detail}
	// No clock keeps a connection from being made.
	case w.reason == "CLOCK_SKEW", w.reason != "CONNECTREFUSED" && w.reason != "TIMEOUT" && w.ClockInDoubt != nil && w.ClockInDoubt():
		return trouble{Clock, detail}
	case w.reason == "PT_MISSING":
		return trouble{NoTransport, detail}
	case w.connected && w.Service != nil && !w.published:
		return trouble{Unpublished, ""}
	case len(w.Bridges) > 0 && w.reached <= handshaken:
		return trouble{DeadBridges, detail}
	case w.reason != "" && w.reason != "RESOURCELIMIT", w.reached > 0 && w.reached < handshaken:
		return trouble{Blocked, detail}
	}
	return trouble{Stalled, detail}
}

// handshaken is the percentage at which Tor has spoken with a relay (control-spec section 5.5).
const handshaken = 15

func roughly(d time.Duration) string {
	return strings.TrimSpace(humanize.RelTime(time.Time{}, time.Time{}.Add(d), "", ""))
}
