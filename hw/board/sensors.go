package board

import (
	"context"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/gpio/gpioreg"

	"unseenet-box/hw"
)

const (
	// The kernel shows a dip for two seconds. It is remembered until the page is sure to have asked.
	voltsEvery = time.Second
	dipFor     = time.Minute
)

type sensors struct {
	class fs.FS
	// supply is low during a dip, or nil.
	supply gpio.PinIn

	mu sync.Mutex
	// measured is set once anything has told of the voltage.
	measured bool
	dip      time.Time
}

// OpenSensors watches the voltage until ctx ends. What the board cannot measure reads as nought.
func OpenSensors(ctx context.Context) hw.Sensors {
	return newSensors(ctx, os.DirFS("/sys/class"), supplyLine())
}

// supplyLine is a Pi 3 B's, for a kernel without the firmware's monitor. The later boards have none.
func supplyLine() gpio.PinIn {
	if isPi() {
		if line := gpioreg.ByName("PWR_LOW_N"); line != nil && line.In(gpio.PullNoChange, gpio.NoEdge) == nil {
			return line
		}
	}
	return nil
}

func newSensors(ctx context.Context, class fs.FS, supply gpio.PinIn) *sensors {
	s := &sensors{class: class, supply: supply}
	go func() {
		for ctx.Err() == nil {
			s.voltage()
			select {
			case <-ctx.Done():
			case <-time.After(voltsEvery):
			}
		}
	}()
	return s
}

func (s *sensors) Read() (hw.Reading, error) {
	r := s.voltage()
	r.Unplugged = true
	for _, zone := range s.all("thermal/thermal_zone*") {
		if milli, err := strconv.Atoi(s.text(zone, "temp")); err == nil {
			r.Celsius = max(r.Celsius, float64(milli)/1000)
		}
	}
	for _, device := range s.all("net/*/device") { // loopback and tunnels have none
		r.Unplugged = r.Unplugged && s.text(path.Dir(device), "carrier") != "1"
	}
	return r, nil
}

func (s *sensors) voltage() hw.Reading {
	// A line that cannot be read is low too, so it counts only once it has been high.
	low := s.supply != nil && s.supply.Read() == gpio.Low
	measured := s.supply != nil && !low
	for _, monitor := range s.all("hwmon/*") {
		if s.text(monitor, "name") == "rpi_volt" {
			measured, low = true, s.text(monitor, "in0_lcrit_alarm") == "1"
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.measured = s.measured || measured; s.measured && low {
		s.dip = time.Now()
	}
	return hw.Reading{UnderVoltage: !s.dip.IsZero() && time.Since(s.dip) < dipFor, VoltageUnknown: !s.measured}
}

func (s *sensors) all(pattern string) []string {
	names, _ := fs.Glob(s.class, pattern) // the patterns are sound
	return names
}

func (s *sensors) text(folder, name string) string {
	text, _ := fs.ReadFile(s.class, path.Join(folder, name))
	return strings.TrimSpace(string(text))
}
