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

	"unseenet-box/hw"
)

const (
	// The kernel shows a dip for two seconds. It is remembered for long enough that somebody may see it on the page.
	voltsEvery = time.Second
	dipFor     = time.Hour
)

type sensors struct {
	class fs.FS
	mu    sync.Mutex
	dip   time.Time
}

// OpenSensors watches the voltage until ctx ends. What the board cannot measure reads as nought.
func OpenSensors(ctx context.Context) hw.Sensors { return newSensors(ctx, os.DirFS("/sys/class")) }

func newSensors(ctx context.Context, class fs.FS) *sensors {
	s := &sensors{class: class}
	go func() {
		for ctx.Err() == nil {
			s.dipped()
			select {
			case <-ctx.Done():
			case <-time.After(voltsEvery):
			}
		}
	}()
	return s
}

func (s *sensors) Read() (hw.Reading, error) {
	r := hw.Reading{UnderVoltage: s.dipped(), Unplugged: true}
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

func (s *sensors) dipped() bool {
	low := false
	for _, monitor := range s.all("hwmon/*") {
		low = low || s.text(monitor, "name") == "rpi_volt" && s.text(monitor, "in0_lcrit_alarm") == "1"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if low {
		s.dip = time.Now()
	}
	return !s.dip.IsZero() && time.Since(s.dip) < dipFor
}

func (s *sensors) all(pattern string) []string {
	names, _ := fs.Glob(s.class, pattern) // the patterns are sound
	return names
}

func (s *sensors) text(folder, name string) string {
	text, _ := fs.ReadFile(s.class, path.Join(folder, name))
	return strings.TrimSpace(string(text))
}
