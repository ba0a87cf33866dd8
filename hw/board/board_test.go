package board

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/gpio/gpiotest"

	"unseenet-box/hw"
)

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// film has a letter for each eighth of a second, taken in its middle.
func film(line gpio.PinIn, frames int) string {
	var seen strings.Builder
	for range frames {
		pass(62500 * time.Microsecond)
		seen.WriteString(map[gpio.Level]string{gpio.High: "#", gpio.Low: "."}[line.Read()])
		pass(62500 * time.Microsecond)
	}
	return seen.String()
}

func TestEachPatternIsAsTheManualDrawsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		manual, err := os.ReadFile("../../docs/troubleshooting.md")
		if err != nil {
			t.Fatal(err)
		}
		line := &gpiotest.Pin{}
		led := newLED(t.Context(), t.TempDir(), line)
		var films []string
		for i, name := range []string{"Starting", "Unclaimed", "Well", "Needs attention", "Stick busy", "Safe to remove", "No link", "No address"} {
			led.Show(hw.Starting + hw.Pattern(i))
			seen := film(line, 3)
			led.Show(hw.Starting + hw.Pattern(i)) // which must not begin it anew
			seen += film(line, 37)
			if !strings.Contains(string(manual), fmt.Sprintf("| %s | `%s` |", name, seen)) || slices.Contains(films, seen) {
				t.Errorf("%s is %s", name, seen)
			}
			films = append(films, seen)
		}
	})
}

func put(t *testing.T, dir string, files ...string) {
	t.Helper()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file[1]+"\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheBoardsOwnLEDIsFoundByAnyNameAndLate(t *testing.T) {
	for _, name := range []string{"ACT", "led0", "green:status", "green:activity"} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			led := newLED(t.Context(), dir, nil)
			pass(time.Minute + time.Millisecond)
			for _, name := range []string{name, "PWR", "led1", "mmc0::"} {
				put(t, dir, name+"/max_brightness", "255", name+"/brightness", "7", name+"/trigger", "heartbeat")
			}
			is := func(name, want string) {
				t.Helper()
				pass(time.Second)
				if got, _ := os.ReadFile(filepath.Join(dir, name)); strings.TrimSpace(string(got)) != want {
					t.Errorf("%s is %q, and not %q", name, got, want)
				}
			}
			led.Show(hw.Well)
			is(name+"/brightness", "255")
			is(name+"/trigger", "none")
			is("PWR/brightness", "7")
			led.Show(hw.Dark)
			is(name+"/brightness", "0")
		})
	}
}

// wired is a button and a light, after a start with the line at a level.
func wired(t *testing.T, level gpio.Level) (line, light *gpiotest.Pin, presses func() string) {
	line, light = &gpiotest.Pin{L: level}, &gpiotest.Pin{}
	led := newLED(t.Context(), t.TempDir(), light)
	led.Show(hw.Well)
	heard := make(chan hw.Press, 1000)
	go newButton(t.Context(), line, led).Watch(t.Context(), func(p hw.Press) { heard <- p })
	t.Cleanup(func() { pass(time.Second) })
	return line, light, func() (all string) {
		for pass(time.Minute); len(heard) > 0; {
			all += map[hw.Press]string{hw.ShortPress: "s", hw.LongPress: "L"}[<-heard]
		}
		return all
	}
}

func TestPresses(t *testing.T) {
	for _, c := range []struct {
		name string
		// held is how long the line is low, high, low and so forth from the start, in milliseconds.
		held []int
		want string
	}{
		{"no button", nil, ""},
		{"a press", []int{0, 5000, 100}, "s"},
		{"a press that bounces", []int{0, 5000, 3, 4, 5, 2, 300, 4, 3, 6, 2}, "s"},
		{"a spike", []int{0, 5000, 15}, ""},
		{"five quick presses", []int{0, 5000, 80, 80, 80, 80, 80, 80, 80, 80, 80}, "sssss"},
		{"let go during the warning", []int{0, 5000, 9500}, ""},
		{"a long press", []int{0, 5000, 12000}, "L"},
		{"a long press with a spike", []int{0, 5000, 6000, 10, 6000}, "L"},
		{"held on past it", []int{0, 5000, 21000}, ""},
		{"low from the start, briefly", []int{500}, ""},
		{"low from the start, as long as a reset", []int{12000}, ""},
		{"stuck, and then mended", []int{60000, 5000, 100}, "s"},
		{"restless before", []int{0, 5000, 100, 1000, 12000}, "s"},
		{"restless after", []int{0, 5000, 12000, 500, 5000}, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			line, _, presses := wired(t, len(c.held) == 0 || c.held[0] == 0)
			for i, milliseconds := range c.held {
				if milliseconds > 0 {
					_ = line.Out(i%2 == 1)
					pass(time.Duration(milliseconds) * time.Millisecond)
				}
			}
			_ = line.Out(gpio.High)
			if got := presses(); got != c.want {
				t.Errorf("%s gives %q, and not %q", c.name, got, c.want)
			}
		})
	}
}

func TestTheLightWarnsBeforeAReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line, light, presses := wired(t, gpio.High)
		pass(5 * time.Second)
		_ = line.Out(gpio.Low)
		seen := film(light, 8*22)
		if flicker := seen[17:80]; strings.Count(flicker, "#.") < 10 || strings.Contains(seen[:16]+seen[161:], ".") || strings.Contains(seen[81:160], "#") {
			t.Errorf("the light shows %s", seen)
		}
		if got := presses(); got != "" {
			t.Errorf("a line that is stuck gives %q", got)
		}
	})
}

// A loose wire follows the mains, or drifts, but does not rest.
func TestAFloatingLineNeverResets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, longestHigh := range []time.Duration{sampleEvery, calmBefore - 3*sampleEvery} {
		now := time.Now()
		f := finger{down: true, read: true, since: now.Add(-longUntil)}
		for i := range 2000 {
			level := []time.Duration{2*sampleEvery + time.Duration(random.Int64N(int64(longUntil))), time.Duration(random.Int64N(int64(longestHigh)))}[i%2]
			for end := now.Add(level); now.Before(end); now = now.Add(sampleEvery) {
				if press, ok := f.feel(i%2 == 0, now); ok && press == hw.LongPress {
					t.Fatalf("reset at change %d", i)
				}
			}
		}
	}
}

// A board that is short of memory can stand still for seconds, and that is when people press the button.
func TestAShortPressDuringAStallIsShort(t *testing.T) {
	now := time.Now()
	f := finger{down: true, read: true, since: now.Add(-longUntil)}
	var presses []hw.Press
	read := func(down bool, length time.Duration) {
		for end := now.Add(length); now.Before(end); now = now.Add(sampleEvery) {
			if press, ok := f.feel(down, now); ok {
				presses = append(presses, press)
			}
		}
	}
	read(false, 5*time.Second)
	read(true, 100*time.Millisecond)
	now = now.Add(12 * time.Second)
	read(false, 5*time.Second)
	if len(presses) != 1 || presses[0] != hw.ShortPress {
		t.Errorf("the presses are %v", presses)
	}
}

func TestSensors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		class, supply := t.TempDir(), &gpiotest.Pin{}
		s := newSensors(t.Context(), os.DirFS(class), supply)
		reads := func(after time.Duration, want hw.Reading) {
			t.Helper()
			pass(after)
			if got, err := s.Read(); got != want || err != nil {
				t.Errorf("got %+v and %v, want %+v", got, err, want)
			}
		}
		put(t, class, "net/lo/carrier", "1", "net/eth0/device/x", "", "net/eth0/carrier", "0", "hwmon/hwmon0/name", "cpu_thermal")
		reads(time.Second/2, hw.Reading{VoltageUnknown: true, Unplugged: true})
		put(t, class, "net/wlan0/device/x", "", "net/wlan0/carrier", "1", "thermal/thermal_zone0/temp", "61500", "thermal/thermal_zone1/temp", "40000")
		for _, set := range []func(low bool){
			func(low bool) { _ = supply.Out(gpio.Level(!low)) },
			func(low bool) {
				put(t, class, "hwmon/hwmon1/name", "rpi_volt", "hwmon/hwmon1/in0_lcrit_alarm", map[bool]string{true: "1", false: "0"}[low])
			},
		} {
			set(false)
			reads(time.Second, hw.Reading{Celsius: 61.5})
			set(true)
			pass(2 * time.Second)
			set(false)
			reads(dipFor/2, hw.Reading{Celsius: 61.5, UnderVoltage: true})
			reads(dipFor, hw.Reading{Celsius: 61.5})
		}
	})
}

func TestPinsThatCannotWorkAreRefused(t *testing.T) {
	for pins, words := range map[Pins]string{
		{}: "", {LED: 17, Button: 27}: "", {LED: 3, NoButton: true}: "", {LED: 3, Button: 4}: "",
		{LED: 40}: "GPIO number", {Button: -1}: "GPIO number", {LED: 3}: "button's line", {LED: 5, Button: 5}: "button's line",
	} {
		if err := pins.Check(); (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
			t.Errorf("%+v gives %v", pins, err)
		}
	}
}
