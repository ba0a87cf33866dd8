package appliance

import (
	"context"
	"sync"

	"unseenet-box/hw"
)

// onPress and onStick are for a part that is being added. What they are given must not block.

func (s *station) onPress(pressed func(hw.Press)) { s.presses = append(s.presses, pressed) }

func (s *station) onStick(arrived func(hw.Stick)) { s.arrived = append(s.arrived, arrived) }

func (s *station) watchButton(ctx context.Context) {
	if button := s.box.Board.Button; button != nil {
		button.Watch(ctx, tellAll(s.presses))
	}
}

func (s *station) watchSticks(ctx context.Context) {
	if sticks := s.box.Board.Sticks; sticks != nil {
		sticks.Watch(ctx, func(plugged hw.Stick) { tellAll(s.arrived)(s.updates.meet(plugged)) })
	}
}

func tellAll[T any](listeners []func(T)) func(T) {
	return func(event T) {
		for _, listener := range listeners {
			listener(event)
		}
	}
}

// voice is a part that has something for the light to say. A later one drowns an earlier.
type voice int

const (
	healthVoice voice = iota
	keeperVoice
	setupVoice
	stickVoice
	updateVoice
	voices
)

// light shares the one LED between the parts.
type light struct {
	show func(hw.Pattern)
	mu   sync.Mutex
	says [voices]hw.Pattern
}

// set with hw.Dark falls silent.
func (l *light) set(v voice, p hw.Pattern) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.says[v] = p
	shown := hw.Starting
	for _, p := range l.says {
		if p != hw.Dark {
			shown = p
		}
	}
	l.show(shown)
}

func (l *light) saying(v voice) hw.Pattern {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.says[v]
}
