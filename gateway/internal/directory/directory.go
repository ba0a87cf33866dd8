// Package directory announces a gateway (UN-RFC 0038 sections 6.2 and 6.3).
package directory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/onntp"
)

const (
	// renewAfter leaves time for an outage within the week.
	renewAfter = gatewayed.RenewAfter - 12*time.Hour
	// rest is how long postage is saved after the node has refused or dropped an announcement.
	rest = time.Hour
)

// Options are all that an Announcer uses. Clock and Log may be nil.
type Options struct {
	Node    home.Node
	Journal *journal.Journal
	// Directory is its Group ID. Without one nothing is announced.
	Directory string
	// Announcement's Groups are announced while their manifests list the gateway.
	Announcement gatewayed.Announcement
	// Interval is the time between two passes: a minute if zero.
	Interval time.Duration
	Now      func() time.Time
	// Clock says why the time cannot be trusted.
	Clock func() error
	Log   *slog.Logger
}

// Status is as of the last pass.
type Status struct {
	Directory string `json:"directory,omitempty"`
	// Missing is set while the node does not carry the directory.
	Missing   bool      `json:"missing,omitempty"`
	Announced time.Time `json:"announced,omitzero"`
	LastError string    `json:"last_error,omitempty"`
}

// Announcer has one goroutine that calls Pass. Any may call the rest.
type Announcer struct {
	o       Options
	session *journal.Session
	shown   journal.Table[shown]
	// refusal is the node's last no, at refusedAt.
	refusal   error
	refusedAt time.Time

	mu     sync.Mutex
	status Status
	groups []string
}

// shown is the gateway's newest announcement in a directory, as far as that has been read.
type shown struct {
	Cursor []byte
	ID     article.ID
	Date   time.Time
	Body   string
	// Tied is set if another one has the same Date, so that readers may take either.
	Tied bool
}

func (s *shown) see(a *article.Article) {
	n, err := gatewayed.ParseAnnouncement(a)
	if err == nil && !n.Date.Before(s.Date) {
		s.Tied = n.Date.Equal(s.Date) && (s.Tied || n.Body() != s.Body)
		s.ID, s.Date, s.Body = n.ID, n.Date, n.Body()
	}
}

// New does no I/O.
func New(o Options) *Announcer {
	o.Interval, o.Log = cmp.Or(o.Interval, time.Minute), cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	n := &o.Announcement
	// A manifest takes a longer policy than an announcement does.
	n.Name, n.Policy = gatewayed.Cut(strings.TrimSpace(onntp.Printable(n.Name)), gatewayed.MaxName), gatewayed.Cut(n.Policy, gatewayed.MaxPolicy)
	s := o.Journal.Session("directory")
	return &Announcer{o: o, session: s, shown: journal.NewTable[shown](s, "shown"), status: Status{Directory: o.Directory}, groups: n.Groups}
}

// Serve takes the place of the announcement's Groups, from the next pass on.
func (a *Announcer) Serve(groups []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.groups = groups
}

// Status does no I/O.
func (a *Announcer) Status() Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.status
}

// Pass announces if that is due, and says when to come again. With retryNow it does not rest after a refusal.
func (a *Announcer) Pass(ctx context.Context, retryNow bool) (next time.Time, err error) {
	if a.o.Directory == "" {
		return a.o.Now().Add(renewAfter), nil
	}
	s, _ := a.shown.Get(a.o.Directory)
	if err = a.read(ctx, &s); err == nil {
		err = a.announce(ctx, &s, retryNow)
	}
	status := Status{Directory: a.o.Directory, Announced: s.Date, Missing: errors.Is(err, home.ErrNoGroup)}
	if status.Missing {
		if err = nil; !a.Status().Missing {
			a.o.Log.Warn(`the node does not carry the gateway directory, so readers will take this gateway's groups for stopped; let the node carry it, or set directory = ""`, "group", a.o.Directory)
		}
	}
	a.shown.Put(a.o.Directory, s)
	if err = cmp.Or(a.session.Commit(), err); err != nil {
		err = fmt.Errorf("announcing the gateway: %w", err)
		status.LastError = err.Error()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.status = status
	return a.o.Now().Add(a.o.Interval), err
}

// read is what keeps a crash or a lost journal from causing a second announcement.
func (a *Announcer) read(ctx context.Context, s *shown) error {
	for {
		page, err := a.o.Node.Read(ctx, a.o.Directory, s.Cursor)
		if err != nil {
			return err
		}
		for _, posted := range page.Articles {
			if posted.Author == a.o.Node.Key() {
				s.see(posted)
			}
		}
		if s.Cursor = page.Cursor; !page.More {
			return nil
		}
	}
}

func (a *Announcer) announce(ctx context.Context, s *shown, retryNow bool) error {
	if a.o.Clock != nil {
		if err := a.o.Clock(); err != nil {
			return err
		}
	}
	n, err := a.current(ctx)
	if err != nil {
		return err
	}
	if due, err := a.due(ctx, *s, n.Body()); !due || err != nil {
		return err
	}
	if !retryNow && a.o.Now().Sub(a.refusedAt).Abs() < rest {
		return a.refusal
	}
	signed, err := a.o.Node.Sign(ctx, n.Draft(a.o.Directory, a.o.Now()))
	if err == nil {
		err = a.o.Node.Post(ctx, signed.Raw)
	}
	if err == nil {
		s.see(signed)
		a.refusedAt = time.Time{}
	} else if reason := article.ReasonOf(err); reason != "" && reason != article.Later {
		a.refusal, a.refusedAt = err, a.o.Now()
	}
	return err
}

// current fails if a manifest cannot be had, rather than announce a group as stopped.
func (a *Announcer) current(ctx context.Context) (gatewayed.Announcement, error) {
	n, self := a.o.Announcement, a.o.Node.Key()
	n.Groups = nil
	a.mu.Lock()
	groups := a.groups
	a.mu.Unlock()
	for _, group := range groups {
		m, err := a.o.Node.Manifest(ctx, group)
		if err != nil && !errors.Is(err, home.ErrNoGroup) {
			return n, err
		} else if err == nil && slices.Contains(m.Moderators, self) && !slices.Contains(m.Banned, self) {
			n.Groups = append(n.Groups, group)
		}
	}
	return n, n.Check()
}

func (a *Announcer) due(ctx context.Context, s shown, body string) (bool, error) {
	switch age := article.Rounded(a.o.Now()).Sub(s.Date); {
	case age < 0: // a new one would not count as the newest
		return false, nil
	case body != s.Body, age >= renewAfter, s.Tied && age > 0:
		return true, nil
	case age < rest:
		return false, nil
	}
	held, err := a.o.Node.Holds(ctx, s.ID)
	return !held, err
}
