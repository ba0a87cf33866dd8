package settings

import (
	"net/http"
	"slices"
	"strings"
)

// shownLines keeps the screen short. The download has them all.
const shownLines = 200

func (p *pages) showLog(w http.ResponseWriter, r *http.Request) {
	lines := p.Log()
	if slices.Reverse(lines); p.Power != nil {
		for i, line := range lines {
			lines[i].Message, lines[i].Details = withoutShell(line.Message), withoutShell(line.Details)
		}
	}
	show(w, r, "log.html", frame("Log"), lines[:min(len(lines), shownLines)])
}

// withoutShell ends a line of the log where it turns to commands and flags, of which the firmware has none.
func withoutShell(text string) string {
	for _, sign := range []string{" --", "apt install", "; unseenet-box "} {
		if i := strings.Index(text, sign); i >= 0 {
			text = text[:max(strings.LastIndexAny(text[:i+1], ";.,"), 0)]
		}
	}
	return text
}

func (p *pages) downloadLog(w http.ResponseWriter, _ *http.Request) {
	var text strings.Builder
	text.WriteString(p.Software + "\n")
	for _, line := range p.Log() {
		text.WriteString(line.String() + "\n")
	}
	download(w, "unseenet-box-log.txt", text.String())
}
