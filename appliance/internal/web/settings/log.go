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
	slices.Reverse(lines)
	show(w, r, "log.html", frame("Log"), lines[:min(len(lines), shownLines)])
}

func (p *pages) downloadLog(w http.ResponseWriter, _ *http.Request) {
	var text strings.Builder
	text.WriteString(p.Software + "\n")
	for _, line := range p.Log() {
		text.WriteString(line.String() + "\n")
	}
	download(w, "unseenet-box-log.txt", text.String())
}
