package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/canon"
)

func TestTrimmingFollowsTheTextsOrder(t *testing.T) {
	s := of(t, `"subscribed":{"kept":"1","kept2":"1"},"unsubscribed":{"left":"1"},"settings":{"at":"1","feed_rules":"RULES"},
		"sent":[{"msgid":"SENT-NEW","at":"2"},{"msgid":"SENT-OLD","at":"1"}],
		"seen":{"left":"9 SEEN-LEFT","kept":"2 SEEN-NEW","for-you:":"1 SEEN-OLD"},
		"threads":{"THREAD-NEW":{"at":"2"},"THREAD-OLD":{"at":"1"}},
		"read":{"kept":{"to":"2 READ-KEPT","also":["ALSO-NEW"]},"kept2":{"to":"1","also":["ALSO-OLD"]},"left":{"to":"9 READ-LEFT"}}`)
	order := []string{"SENT-OLD", "SENT-NEW", "SEEN-LEFT", "THREAD-OLD", "THREAD-NEW", "SEEN-OLD", "SEEN-NEW", "ALSO-OLD", "ALSO-NEW", "READ-LEFT"}
	fields := s.Settings.Fields
	fill := func(n int) { s.Settings.Fields = fields.With("signature", canon.String(strings.Repeat("x", n))) }
	fill(0)
	room := maxSize - s.size()
	for gone := 0; gone <= len(order); gone++ {
		fill(room)
		before := text(s)
		fitted, err := s.Fit()
		if err != nil || fitted.size() > maxSize || text(s) != before {
			t.Fatalf("with %d gone: %d octets, %v", gone, fitted.size(), err)
		}
		for i, word := range slices.Concat(order, []string{"RULES", "READ-KEPT"}) {
			if strings.Contains(text(fitted), word) != (i >= gone) {
				t.Fatalf("with %d gone, %s is wrong", gone, word)
			}
		}
		room += maxSize - fitted.size() + 1 // one octet too many
	}
	fill(room)
	if _, err := s.Fit(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("with nothing left to drop: %v", err)
	}
}

func TestTheNewest256ThreadsAreKept(t *testing.T) {
	s := of(t, `"threads":{},"sent":[{"msgid":"<a>"}]`)
	for i := range 300 {
		s.Lists[Threads][fmt.Sprint(999-i)] = Entry{At: fmt.Sprintf("%03d", i)}
	}
	fitted, err := s.Fit()
	if kept := oldestFirst(fitted.Lists[Threads], Entry.time); err != nil || len(kept) != 256 || kept[0] != "955" || len(fitted.Sent) != 1 {
		t.Errorf("kept %v and %d sent: %v", kept, len(fitted.Sent), err)
	}
}
