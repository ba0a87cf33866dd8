package sticks

import (
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/hw"
	"unseenet-box/hw/hwtest"
)

func TestAStickThatIsBecomingASpareIsNotCalledSafe(t *testing.T) {
	board := &hwtest.Board{}
	board.Plug("spare", t.TempDir())
	plugged := make(chan hw.Stick, 1)
	go board.Hardware("").Sticks.Watch(t.Context(), func(s hw.Stick) { plugged <- s })
	own := &stick{number: 1, state: Open}
	q := &Queue{o: Options{Now: time.Now, Light: board.Show}, turn: &turn{stick: own, phase: desk.Settled}}
	q.sticks = []*stick{{Stick: <-plugged, number: 2, state: NoVault}}
	err := q.writeOther(2, func() error {
		if v := q.View("").Sticks[0]; v.Blank() || v.State != Open || board.Light() != hw.StickBusy || q.light(true, time.Now()) != hw.StickBusy {
			t.Errorf("while it is written, the page has %+v and the light %v", v, board.Light())
		}
		return nil
	})
	if light := q.light(true, time.Now()); err != nil || light != hw.SafeToRemove {
		t.Errorf("afterwards the light is %v: %v", light, err)
	}
}
