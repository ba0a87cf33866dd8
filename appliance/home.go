package appliance

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/history"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/tunnel"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/api"
	"unseenet-box/appliance/internal/web/home"
	"unseenet-box/hw"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/idle"
)

// measurePatience is how long the node may keep a look waiting.
const measurePatience = 3 * time.Second

type homePart struct {
	tellers []func(now time.Time) home.News
	// tunnel is set by that part, which is added later.
	tunnel  func() tunnel.Status
	history *history.History
	// looking has those who ask together share one look, so that a node that hangs holds up each but once. It guards watch.
	looking singleflight.Group
	watch   health.Watch
	// doubt is the node's clock at the last look, if that was in doubt.
	doubt atomic.Pointer[clock.Status]
}

// add is for a part that is being added. What it is given must be quick, and is called from any goroutine.
func (p *homePart) add(news func(now time.Time) home.News) { p.tellers = append(p.tellers, news) }

func (p *homePart) news(now time.Time) (all home.News) {
	for _, tell := range p.tellers {
		all = all.Plus(tell(now))
	}
	return all
}

func (s *station) addHome() error {
	// The charts tell when a household is active, so they are sealed. They are apart from the records, and so from the backup.
	kept, err := records.Open(records.Options{Dir: s.box.folder().History(), Key: s.keys.Box, Random: s.box.Random, Log: s.box.Log})
	if err != nil {
		return err
	}
	s.home.history = history.Open(records.Value[history.Saved]{Folder: kept, Name: "charts", Version: history.Version}, s.box.Log)
	if s.mishap != nil {
		notice := home.Notice{Text: "The last reset or restore did not happen. " + web.Sentence(s.mishap.Error()), Urgent: true}
		s.home.add(func(time.Time) home.News { return home.News{Notices: []home.Notice{notice}} })
	}
	s.home.tunnel = func() tunnel.Status { return tunnel.Status{} }
	s.home.add(s.tunnelNews)
	s.home.add(s.machineNews)
	home.Add(s.routes, home.Options{
		Look: s.look, History: s.home.history, News: s.home.news, Facts: s.homeFacts, SetLAN: s.setLAN, Now: s.box.Now,
		ConfirmClock: func(ctx context.Context) error {
			_, err := s.ask(ctx, control.Request{Action: control.ConfirmClock})
			return err
		},
	})
	api.Add(s.routes, func(ctx context.Context) api.Status { return api.StatusOf(s.look(ctx), s.updates.release()) })
	s.background(s.keepWatch)
	return nil
}

// keepWatch looks while nobody else does, for the light, the charts and the age of each trouble.
func (s *station) keepWatch(ctx context.Context) {
	defer s.home.history.Save()
	for ctx.Err() == nil {
		pause, report := 10*time.Second, s.look(ctx)
		s.home.history.SaveIfDue()
		if level := report.Verdict.Level; level == health.Busy || level == health.Down {
			pause = time.Second
		}
		idle.Sleep(ctx, pause)
	}
}

func (s *station) look(ctx context.Context) health.Report {
	report, _, _ := s.home.looking.Do("", func() (any, error) {
		report := s.home.watch.Judge(s.observe(context.WithoutCancel(ctx)))
		s.light.set(healthVoice, patternOf(report.Verdict.Level))
		if n := report.Node; n != nil && n.Clock.Doubt != "" {
			s.home.doubt.Store(&n.Clock)
		} else {
			s.home.doubt.Store(nil)
		}
		// Every look is booked, so that the charts agree with the figures beside them.
		if n := report.Node; n != nil {
			s.home.history.Add(history.Sample{
				At: n.Clock.Now, Believed: n.Clock.Doubt == "", Taken: n.Taken, TakenBefore: n.TakenBefore,
				Written: n.Usage.Card.Wear.Total, Used: n.Usage.DiskBytes, Repairs: n.Repairs.Count,
			})
		}
		return report, nil
	})
	return report.(health.Report)
}

func patternOf(level health.Level) hw.Pattern {
	switch level {
	case health.Well:
		return hw.Well
	case health.Busy:
		return hw.Starting
	default:
		return hw.NeedsAttention
	}
}

func (s *station) observe(ctx context.Context) health.Observations {
	state, now := s.state(), s.box.Now()
	o := s.box.observeMachine()
	o.Phase, o.For, o.Ended, o.EndedAt = health.NodeStarting, now.Sub(state.Node.Since), state.Node.Why, state.Node.Ended
	o.SettingsLost, o.Joined, o.Tor = state.Lost != "", state.Joined, state.Tor
	if machine := s.machineStatus(); machine != nil {
		o.Network, o.Board = &machine.Network, cmp.Or(o.Board, &hw.Reading{VoltageUnknown: true}) // it is a board even if it has no sensors
	}
	if state.Node.Address != "" {
		o.Phase = health.NodeRunning
		if o.Node, _ = s.box.measure(ctx); o.Node != nil { // without figures it is silent, whatever the reason
			now = o.Node.Clock.Now
		}
	} else if state.Node.Why != "" {
		o.Phase = health.NodeEnded
	}
	o.Reminded = s.home.news(now).Urgent()
	return o
}

func (b *Box) observeMachine() health.Observations {
	o := health.Observations{Link: health.ReadLink(net.Interfaces, os.DirFS("/proc")), NoRoom: health.NoRoom(b.Data)}
	if sensors := b.Board.Sensors; sensors != nil {
		if reading, err := sensors.Read(); err == nil {
			o.Board = &reading
			// The board knows its ports better than the list of interfaces does.
			if reading.Unplugged {
				o.Link = health.Unplugged
			} else if o.Link == health.Unplugged {
				o.Link = health.Linked
			}
		}
	}
	return o
}

func (b *Box) measure(ctx context.Context) (*control.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, measurePatience)
	defer cancel()
	answer, err := control.Ask(ctx, b.folder().Runtime(), control.Request{Action: control.Measure})
	if err != nil {
		return nil, err
	}
	return &answer, nil
}

func (s *station) tunnelNews(time.Time) (news home.News) {
	if problem := s.home.tunnel().Problem; problem != nil {
		news.Notices = []home.Notice{{Text: web.Sentence(problem.Error()), Link: web.Link{To: "/settings/devices", Text: "See the tunnel"}, Urgent: true}}
	}
	return news
}

func (s *station) machineNews(time.Time) (news home.News) {
	if machine := s.machineStatus(); machine != nil {
		for _, note := range machine.Notes {
			news.Notices = append(news.Notices, home.Notice{Text: web.Sentence(note)})
		}
	}
	return news
}

func (s *station) homeFacts() home.Facts {
	state := s.state()
	ways := home.Ways{Here: state.Node.Address, Shared: state.Shared, Fixed: !s.listen.loopback()}
	if t := state.Settings.Tor(); !t.Socks.IsSet() || t.Control.IsSet() {
		ways.Onion = state.Onion
	}
	if t := s.home.tunnel(); t.On && t.Box.IsValid() {
		ways.Tunnel = t.Node()
	}
	addresses, _ := net.InterfaceAddrs() // the screen says if there are none
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			ways.Machine = append(ways.Machine, prefix.Addr())
		}
	}
	return home.Facts{
		Name: state.Settings.Name(), Version: s.updates.release(), NodeKey: state.NodeKey,
		Locked: state.Locked, Community: state.Role == communityRole, Ways: ways, Machine: s.machineStatus(),
	}
}
