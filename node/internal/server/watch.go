package server

import (
	"bytes"
	"errors"
	"time"

	"unseenet-box/internal/onntp"
	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/store"
)

// watcher is a session inside XUN-WATCH (UN-RFC 0008 section 2). It has a place in
// the store's order of arrival and no queue, so a slow one misses nothing.
type watcher struct {
	*session
	pattern   wildmat.Pattern
	told      uint64
	keepalive *time.Timer
}

func (s *session) watch(args []string) {
	w := watcher{s, wildmat.Pattern(argument(args, 0, "*")), s.o.Store.LastSeq(), time.NewTimer(s.limits.keepalive)}
	defer w.keepalive.Stop()
	s.reply("290 watching")
	for s.in.Buffered() > 0 || w.untilInput() {
		line, err := onntp.ReadLine(s.in, nil, onntp.MaxLine)
		if s.inputError(err) != nil && !errors.Is(err, onntp.ErrTooLarge) {
			return
		}
		if bytes.EqualFold(bytes.TrimSpace(line), []byte("DONE")) {
			if w.tell() {
				s.reply("292 done")
			}
			return
		}
	}
}

// untilInput tells of arrivals until the client says something, or else the session ends.
func (w *watcher) untilInput() (spoke bool) {
	if w.deadline(w.conn.SetReadDeadline, time.Time{}) != nil {
		w.end(errGone)
		return false
	}
	input := make(chan struct{})
	w.watching = true
	go func() {
		defer close(input)
		_, _ = w.in.Peek(1) // the next read meets an error again
	}()
	defer func() {
		if !spoke {
			w.end(errPanic) // every other way here has ended the session already
		}
		<-input
		w.watching = false
	}()
	for {
		changed := w.o.Store.Changed()
		if !w.tell() {
			return false
		}
		w.flush()
		w.attend()
		select {
		case <-input:
			return w.proceed()
		case <-changed:
		case <-w.keepalive.C:
			w.dropStaleBlobs()
			w.reply("293 keepalive")
			w.keepalive.Reset(w.limits.keepalive)
		}
	}
}

func (w *watcher) tell() bool {
	last := w.o.Store.LastSeq()
	if last == w.told {
		return true
	}
	whole := w.pause() && w.arrivals(w.told, last, func(e store.Entry) {
		if e.Number != 0 && w.mayList(w.pattern, e) {
			w.put("291 ", e.Group)
			w.status(" ", e.Number, e.ID.String())
			w.keepalive.Reset(w.limits.keepalive)
		}
	})
	w.told, w.midAnswer = last, !whole
	return whole
}
