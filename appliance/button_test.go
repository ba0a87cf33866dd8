package appliance

import (
	"testing"
	"time"

	"unseenet-box/hw"
	"unseenet-box/hw/hwtest"
)

func TestOnlyALongPressResetsTheBox(t *testing.T) {
	h, board := newTestHost(t), &hwtest.Board{}
	h.box.Board = board.Hardware(t.TempDir())
	until := func(what string, holds func() bool) {
		for end := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
			if time.Now().After(end) {
				t.Fatal("waited in vain for", what)
			}
		}
	}
	first, end := h.begin()
	until("the watch", func() bool { return board.Press(hw.ShortPress) })
	end()
	second, end := h.begin()
	until("the watch", func() bool { return board.Press(hw.LongPress) })
	until("the reset", second.ending)
	end()
	if third, _ := h.begin(); second.keys.Box != first.keys.Box || third.keys.Box == first.keys.Box {
		t.Error("the keys should outlast a short press, and not a long one")
	}
}
