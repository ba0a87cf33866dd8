package logcap

import (
	"bytes"
	"slices"
	"sync"
)

const (
	// ringLines is how many lines a Ring keeps.
	ringLines = 1000
	// maxLine is how much of a line is looked at.
	maxLine = 8 << 10
)

// Ring keeps the last lines that were written to it, each cut down to what is safe to share. The zero Ring is ready.
type Ring struct {
	mu      sync.Mutex
	partial []byte
	lines   []Line
}

// Write takes the log as text, in pieces of any size, and never fails.
func (r *Ring) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for piece := range bytes.Lines(p) {
		r.partial = append(r.partial, piece[:min(len(piece), maxLine-len(r.partial))]...)
		if !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		line, keep := shareable(string(bytes.TrimSpace(r.partial)))
		if r.partial = r.partial[:0]; keep && (len(r.lines) == 0 || line != r.lines[len(r.lines)-1] || !line.Time.IsZero()) {
			r.lines = append(r.lines[max(0, len(r.lines)+1-ringLines):], line)
		}
	}
	return len(p), nil
}

// Lines gives the oldest first.
func (r *Ring) Lines() []Line {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.lines)
}
