package settings

import (
	"net/http"

	"unseenet-box/appliance/internal/speed"
)

type trial struct{ Figures, Estimates []speed.Finding }

// speed answers the form with the findings, and keeps none: they are of that moment.
func (p *pages) speed(w http.ResponseWriter, r *http.Request) {
	f, found := frame("Speed"), trial{}
	switch {
	case r.Method != http.MethodPost:
	case p.measuring.TryLock():
		defer p.measuring.Unlock()
		err := p.Bench(r.Context(), func(finding speed.Finding) {
			if finding.Estimate {
				found.Estimates = append(found.Estimates, finding)
			} else {
				found.Figures = append(found.Figures, finding)
			}
		})
		if err != nil {
			f.Problem = "the box did not finish measuring: " + err.Error()
		}
	default:
		f.Problem = "the box is being measured already; try again in a minute"
	}
	show(w, r, "speed.html", f, found)
}
