package usb

import (
	"context"
	"maps"
	"testing"
	"time"

	"unseenet-box/hw"
)

func TestAStickThatIsSlowToShowItselfWasStillIn(t *testing.T) {
	h := &hub{began: time.Now()}
	h.ready = []*stick{{label: "slow", seen: h.began.Add(startUp - time.Second)}, {label: "plugged in", seen: h.began.Add(time.Hour)}}
	ended, end := context.WithCancel(t.Context())
	end()
	wasIn := map[string]bool{}
	h.Watch(ended, func(s hw.Stick) { wasIn[s.Label()] = s.WasIn() })
	if !maps.Equal(wasIn, map[string]bool{"slow": true, "plugged in": false}) {
		t.Error(wasIn)
	}
}
