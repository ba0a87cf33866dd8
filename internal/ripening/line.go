package ripening

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"unseenet-box/internal/ripen"
)

// Line says how far it is to goal, and how long that will take.
func (s Status) Line(goal ripen.Level) string {
	line := "t = " + count(s.Done())
	if s.Chain.NextLength(min(goal, ripen.Top)) == 0 {
		return line + "; it can ripen no further"
	}
	left := strings.TrimSpace(humanize.CustomRelTime(time.Time{}, time.Time{}.Add(s.Left(goal)), "", "", []humanize.RelTimeMagnitude{
		{D: 2 * time.Second, Format: "a second", DivBy: 1},
		{D: 2 * time.Minute, Format: "%d seconds", DivBy: time.Second},
		{D: 3 * time.Hour, Format: "%d minutes", DivBy: time.Minute},
		{D: 3 * humanize.Day, Format: "%d hours", DivBy: time.Hour},
		{D: humanize.LongTime, Format: "%d days", DivBy: humanize.Day},
	}))
	return fmt.Sprintf("%s, %d%% of level %s; about %s of work left, at %s a second",
		line, 100*s.Done()/goal.Threshold(), goal, left, count(uint64(s.Speed)))
}

func count(n uint64) string { return humanize.Comma(int64(n)) }
