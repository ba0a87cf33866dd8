package appliance

import (
	"context"

	"unseenet-box/hw"
)

// addResetButton erases the box at a long press. The board has warned with its light by then.
func (s *station) addResetButton() error {
	held := make(chan struct{}, 1)
	s.onPress(func(p hw.Press) {
		if p == hw.LongPress && len(held) == 0 {
			held <- struct{}{}
		}
	})
	s.background(func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-held:
				if err := s.factoryReset(); err != nil {
					s.box.Log.Error("the button could not reset the box; hold it again, or flash the card anew", "error", err)
				}
			}
		}
	})
	return nil
}
