package settings

import (
	"strings"
	"testing"

	"unseenet-box/internal/ripen"
)

func TestANodeIsAnnouncedOnlyIfItsOwnerAsks(t *testing.T) {
	silent := Announce{RipenTo: ripen.Unripe}
	for lines, want := range map[string]struct {
		Announce
		says string
	}{
		"":                              {silent, ""},
		"announce = false":              {silent, ""},
		"announce = true":               {Announce{true, ripen.Unripe}, "tells everybody this box's onion address"},
		"announce = true\nripen_to = 2": {Announce{true, 2}, "household's secret"},
		"ripen_to = 1":                  {silent, "no effect without announce = true"},
		"announce = 'false'":            {Announce{}, "must be true or false"},
		"announce = true\nripen_to = 5": {Announce{}, "must be 0 to 4"},
	} {
		s, said, err := Parse([]byte("[node]\n" + lines))
		if err != nil {
			said = append(said, err.Error())
		}
		if all := strings.Join(said, "\n"); s.Announce != want.Announce || !strings.Contains(all, want.says) || want.says == "" && all != "" {
			t.Errorf("%q gives %+v and %q", lines, s.Announce, all)
		}
	}
}
