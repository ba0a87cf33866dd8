package server

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestWhoHasWorkedLeastGoesFirst(t *testing.T) {
	f, _ := prepare(t)
	synctest.Test(t, func(t *testing.T) {
		server := New(f.server.o)
		server.turns.free = 1
		worked := func(peer string, octets int) *session {
			s := newSession(t.Context(), server, &script{})
			s.login.peer = peer
			s.moved(octets)
			return s
		}
		flood, peer, gone, occasional := worked("", 1<<20), worked("friend", 1<<20), worked("", 0), worked("", 3000)
		working := worked("", 0)
		working.work()
		called := make(chan *session, 4)
		for _, s := range []*session{flood, peer, gone, occasional} {
			go func() {
				if s.work(); s.working {
					called <- s
				}
			}()
			synctest.Wait()
		}
		gone.end(context.Canceled)
		synctest.Wait()
		for i, want := range []*session{occasional, peer, flood} {
			working.rest()
			if working = <-called; working != want {
				t.Fatalf("turn %d went to another", i)
			}
		}
	})
}
