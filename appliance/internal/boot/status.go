package boot

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/hw"
)

const (
	statusName = "unseenet-status.txt"
	// statusSize never changes, so that the file can be overwritten where it lies.
	statusSize = 4096
	// statusSteady is how long a text must stand before it is written.
	statusSteady = 5 * time.Second
)

// scene is what the status file and the light tell of.
type scene struct {
	network lan.Status
	// failure is why the box does not serve, with the remedy.
	failure string
	// up is true once the page's process has reported.
	up    bool
	notes []string
	// code is the claim code, if the box made it.
	code string
}

// state is "" while it is too early to say.
func (s scene) state() string {
	switch {
	case s.failure != "":
		return "failed"
	case s.network.Settling:
		return ""
	case s.network.Trouble != "":
		return string(s.network.Trouble)
	case s.up && len(s.network.Addresses) > 0:
		return "running"
	}
	return ""
}

// light lets the network's troubles drown what the page's process says, except about a stick.
func (s scene) light(said hw.Pattern) hw.Pattern {
	switch trouble := s.network.Trouble; {
	case s.failure != "":
		return hw.NeedsAttention
	case said == hw.StickBusy || said == hw.SafeToRemove:
		return said
	case trouble == lan.NoAddress && !s.network.Settling:
		return hw.NoAddress
	case trouble != "" && !s.network.Settling:
		return hw.NoLink
	case said == hw.Dark:
		return hw.Starting
	}
	return said
}

// file holds no time, and nothing else that changes by itself, so that most starts leave it as it is.
func (s scene) file() []byte {
	paragraphs := []string{"State: " + s.state(), s.failure}
	if !s.network.Settling {
		paragraphs = append(paragraphs, s.network.Detail)
	}
	if s.network.Trouble == "" && len(s.network.Addresses) > 0 {
		pages := "Page: https://" + s.network.Name + ".local/"
		for _, address := range s.network.Addresses {
			if address.Addr().Is4() {
				pages += "\nPage: https://" + address.Addr().String() + "/"
			}
		}
		paragraphs = append(paragraphs, pages)
	}
	if s.code != "" {
		paragraphs = append(paragraphs, "Claim code: "+s.code+"\nType it on the page to claim the box, or to choose a new password. It works once.")
	}
	paragraphs = slices.DeleteFunc(append(paragraphs, s.notes...), func(p string) bool { return p == "" })
	text := strings.ReplaceAll(strings.Join(paragraphs, "\n\n")+"\n", "\n", "\r\n")
	text = strings.ToValidUTF8(text[:min(len(text), statusSize-2)], "")
	return []byte(text + strings.Repeat(" ", statusSize-2-len(text)) + "\r\n")
}

// scribe decides when the status file is written.
type scribe struct {
	onCard, next []byte
	since        time.Time
	allowance    *rate.Limiter
}

// newScribe allows a start its few changes, and a loose cable one an hour.
func newScribe(onCard []byte) *scribe {
	return &scribe{onCard: onCard, allowance: rate.NewLimiter(rate.Every(time.Hour), 8)}
}

// due gives what is to be written now, or nil.
func (w *scribe) due(s scene, now time.Time) []byte {
	if file := s.file(); !bytes.Equal(file, w.next) {
		w.next, w.since = file, now
	}
	if s.state() == "" || bytes.Equal(w.next, w.onCard) || now.Sub(w.since) < statusSteady || !w.allowance.AllowN(now, 1) {
		return nil
	}
	return w.next
}

// keepStatus never returns.
func (b *box) keepStatus() {
	for w := newScribe(b.statusAtStart); ; time.Sleep(time.Second) {
		s := b.scene()
		if file := w.due(s, time.Now()); file != nil && b.writeStatus(s) == nil {
			w.onCard = file
		}
	}
}

func (b *box) writeStatus(s scene) error {
	err := b.writeBoot(statusName, s.file())
	if err != nil {
		say("the status file cannot be written: %v", err)
	} else {
		say("status file: %s", s.state())
	}
	return err
}

// rest is the pause after a start that failed.
type rest struct {
	length time.Duration
	words  string
}

// restAfter is longer than the one that the status file tells of: with no data partition, that file is all the
// memory there is. At the longest the text no longer changes, so a box that never starts stops writing it.
func restAfter(status []byte) rest {
	rests := []rest{
		{time.Minute, "The box tries again after a minute."},
		{10 * time.Minute, "The box tries again after ten minutes."},
		{time.Hour, "The box tries again after an hour."},
		{24 * time.Hour, "The box tries again after a day, or when it is plugged in anew."},
	}
	last := slices.IndexFunc(rests, func(r rest) bool { return bytes.Contains(status, []byte(r.words)) })
	return rests[min(last+1, len(rests)-1)]
}
