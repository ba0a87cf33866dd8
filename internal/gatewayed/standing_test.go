package gatewayed

import "testing"

func FuzzStandingIsWrittenBackAsItWasRead(f *testing.F) {
	f.Add("true stopped 1790000000")
	f.Add("false unknown 0")
	f.Fuzz(func(t *testing.T, line string) {
		if s, err := ParseStanding(line); err == nil {
			if again, err := ParseStanding(s.String()); err != nil || again != s {
				t.Errorf("%q gives %v, then %v (%v)", line, s, again, err)
			}
		}
	})
}
