package logcap

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type output struct {
	sync.Mutex
	text string
}

func (o *output) Write(p []byte) (int, error) {
	o.Lock()
	defer o.Unlock()
	o.text += string(p)
	return len(p), nil
}

// account gives the lines written, and the messages that they stand for.
func (o *output) account() (lines, messages int) {
	o.Lock()
	defer o.Unlock()
	for line := range strings.Lines(o.text) {
		count := 1
		if _, digits, ok := strings.Cut(line, " count="); ok {
			_, _ = fmt.Sscan(digits, &count)
		}
		lines, messages = lines+1, messages+count
	}
	return lines, messages
}

func TestAnHourOfFailuresIsCountedNotWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out output
		log, _ := New(&out, false)
		const failures = 36_000
		for i := range failures {
			log.With("part", "store").Error("the disk fails", "error", fmt.Errorf("write at %d", i))
			if i == failures/2 {
				log.Warn("something else")
			}
			time.Sleep(time.Hour / failures)
		}
		time.Sleep(window) // the last count comes by itself
		synctest.Wait()
		if lines, messages := out.account(); lines > 7*(burst+1) || messages != failures+1 || !strings.Contains(out.text, "something else") {
			t.Errorf("%d lines stand for %d messages:\n%s", lines, messages, out.text)
		}
	})
}

func TestEndlessKindsAndLongValuesAreBounded(t *testing.T) {
	var out output
	log, flush := New(&out, false)
	for i := range 5000 {
		log.Warn(fmt.Sprint("kind ", i), "error", errors.New(strings.Repeat("x\n", 1000)))
	}
	flush()
	if lines, messages := out.account(); lines != maxKinds+burst+1 || messages != 5000 || len(out.text) > lines*2*maxValue {
		t.Errorf("%d lines of %d octets stand for %d messages", lines, len(out.text), messages)
	}
}

func TestVerboseShowsEveryDebuggingLine(t *testing.T) {
	for verbose, want := range map[bool]int{false: 0, true: 50} {
		var out output
		log, flush := New(&out, verbose)
		for range 50 {
			log.Debug("detail")
		}
		flush()
		if lines, _ := out.account(); lines != want {
			t.Errorf("verbose %v: %d lines", verbose, lines)
		}
	}
}
