package api

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"unseenet-box/internal/releasetest"
)

func TestSurfaceOfTheStatusAndTheMetrics(t *testing.T) {
	lines := releasetest.Fields("status", reflect.TypeFor[Status]())
	// The description's own test holds it to what the box answers.
	for _, list := range gjson.GetBytes(description, "@dig:enum").Array() {
		for _, word := range list.Array() {
			lines = append(lines, "status may say "+word.String())
		}
	}
	full := Status{Tor: &Tor{}, Board: &Board{UnderVoltage: new(bool)}, Node: &Node{}}
	value := regexp.MustCompile(`=""| \S+\n`)
	for line := range strings.Lines(string(metricsOf(full))) {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, "metric "+value.ReplaceAllString(line, ""))
		}
	}
	releasetest.Surface(t, "api", lines)
}
