package appliance

import (
	"context"
	"slices"
	"strings"
	"time"

	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/home"
	keeperscreens "unseenet-box/appliance/internal/web/keeper"
	"unseenet-box/hw"
	"unseenet-box/internal/hierarchy"
)

type keeperPart struct{ *keeper.Keeper }

func (s *station) addKeeper() error {
	b, nodeClock := s.box, &keeper.NodeClock{Machine: s.box.Now}
	queue := b.newQueue(s.options.Child[0], b.users.Prover)
	k, err := keeper.Open(keeper.Options{
		Dir: b.folder().Keeper(), Records: s.records, Connect: s.client, Registrars: s.registrars, Turn: queue.Turn,
		Clock: nodeClock.Read, Random: b.Random, Log: b.Log,
	})
	if err != nil {
		return err
	}
	s.keeper.Keeper = k
	k.Answer(&s.sticks.calls)
	s.sticks.notice = func(viewer web.Viewer) (string, web.Link) { return keeperscreens.Notice(k, viewer) }
	keeperscreens.Add(s.routes, k)
	s.home.add(func(time.Time) home.News { return keeperscreens.News(k) })
	s.background(k.Run)
	s.background(func(ctx context.Context) { s.remind(ctx, nodeClock) })
	if sensors := b.Board.Sensors; sensors != nil {
		s.background(func(ctx context.Context) {
			queue.MindHeat(ctx, func() (float64, error) { reading, err := sensors.Read(); return reading.Celsius, err }, k.SetHot)
		})
	}
	return nil
}

// registrars are the groups of name certificates that every node carries (UN-RFC 0055 section 4).
func (s *station) registrars() []string {
	settings, _ := s.settings()
	return slices.DeleteFunc(hierarchy.Infrastructure(settings.RootList()), func(group string) bool { return !strings.HasPrefix(group, "unseenet.names@") })
}

// remind keeps the keeper's clock and the light up to date.
func (s *station) remind(ctx context.Context, nodeClock *keeper.NodeClock) {
	asked, shown := time.Time{}, hw.Dark
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		if age := time.Since(asked); age > time.Minute || age > 5*time.Second && s.keeper.ClockInDoubt() {
			if answer, err := s.box.measure(ctx); err == nil {
				nodeClock.Set(answer.Clock)
				asked = time.Now()
			}
		}
		pattern := hw.Dark
		if len(s.keeper.Reminders()) > 0 {
			pattern = hw.NeedsAttention
		}
		if pattern != shown {
			shown = pattern
			s.light.set(keeperVoice, pattern)
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}
