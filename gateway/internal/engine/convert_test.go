package engine

import (
	"testing"
	"time"

	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
)

// Whatever a stranger writes is set aside, or becomes a valid article with its origin pair and no header of theirs.
func FuzzDraft(f *testing.F) {
	f.Add("1", "Ann", "Hello", "text", "{}")
	f.Add("1", "Ann\r\nControl: cancel <x>", "\x85\u2028 ", "\r\n.\r\n\xff\x00\r", "two\nlines")
	f.Add(" 1", "\xff", "", "", "\xff")
	key := articletest.Key("gateway")
	f.Fuzz(func(t *testing.T, id, name, subject, body, proof string) {
		e := &Engine{o: Options{Group: "a@b", Now: time.Now}, profile: network.Profile{Network: "n"}, book: openBook(journal.Memory(nil), "")}
		draft, err := e.draft(network.Message{
			Place: network.Place{ID: id, Author: name}, From: name, Subject: subject, Body: body, Proof: proof,
			Headers: []article.Header{{Name: "Origin-Date", Value: subject}},
		})
		if err != nil {
			return
		}
		a, err := article.Sign(t.Context(), draft, key, 0)
		if err != nil {
			t.Fatal(err)
		}
		const signing = 4
		if pair, _ := gatewayed.PairOf(a.Message); pair.ID != id || len(a.Headers) != len(draft.Headers)+signing {
			t.Errorf("it became %q", a.Raw)
		}
	})
}
