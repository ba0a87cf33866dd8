package clock

import (
	"fmt"
	"time"
)

// Doubt is why the clock is not believed, and empty if it is.
type Doubt string

// The doubts.
const (
	BeforeBuild Doubt = "before-build"
	WentBack    Doubt = "went-back"
	Jumped      Doubt = "jumped"
)

// Status is one look at the clock.
type Status struct {
	// Now is what the box goes by, and Machine what the machine's clock shows.
	Now, Machine time.Time
	Doubt        Doubt
}

// String names the cause and the remedy.
func (s Status) String() string {
	const (
		layout = "2 January 2006 15:04 UTC"
		remedy = "If that is wrong, set the clock. If it is right, Tor or another node will confirm it, or you can: unseenet-box clock --confirm"
	)
	shows, known := s.Machine.UTC().Format(layout), s.Now.UTC().Format(layout)
	switch s.Doubt {
	case BeforeBuild:
		return fmt.Sprintf("The clock shows %s, before this program was built. Set it, or let the machine reach a time server.", shows)
	case WentBack:
		return fmt.Sprintf("The clock shows %s, but the box has already seen %s. %s", shows, known, remedy)
	case Jumped:
		return fmt.Sprintf("The clock shows %s, over %d days after the last time that the box knows, %s. %s", shows, MaxJump/(24*time.Hour), known, remedy)
	}
	return fmt.Sprintf("The clock shows %s, and is believed.", shows)
}
