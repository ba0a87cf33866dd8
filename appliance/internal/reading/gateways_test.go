package reading

import (
	"fmt"
	"testing"
	"time"

	"unseenet-box/appliance/internal/reading/readingtest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/gatewayed/gatewayedtest"
)

// raced gives one message as two gateways import it, the lower Message-ID first.
func (s *shelf) raced(id string, headers ...string) (kept, hidden *article.Article) {
	headers = append(headers, "Origin-Network: nostr", "Origin-ID: "+id)
	kept, hidden = s.Draft("one", id, headers...), s.Draft("two", id, headers...)
	if kept.ID.String() > hidden.ID.String() {
		return hidden, kept
	}
	return kept, hidden
}

func TestRFC0038Section8TheLowestMessageIDStandsForItsDuplicates(t *testing.T) {
	for _, keptFirst := range []bool{true, false} {
		s := newShelf(t, gatewayedtest.Fields("both", "one", "two"))
		kept, hidden := s.raced("root")
		early, late := hidden, kept
		if keptFirst {
			early, late = kept, hidden
		}
		s.Take(early)
		s.Post("owner", "a", under(early))
		same(t, s.listed(), "root+1")
		s.Take(late)
		s.Post("owner", "b", under(late))
		s.Control("owner", "pin", hidden, "")
		same(t, s.listed(), "root+2")
		same(t, s.pinned(), "root")
		for _, a := range []*article.Article{kept, hidden} {
			thread := s.thread(a, Place{})
			same(t, told(thread.Posts...), "root a b")
			same(t, fmt.Sprint(thread.First.ID, thread.Posts[1].Answers.ID, thread.Posts[2].Answers.ID), fmt.Sprint(kept.ID, kept.ID, kept.ID))
		}

		// Only a gateway's article hides another, and a message outlives the withdrawal of one copy.
		s.Post("owner", "forged", "Origin-Network: nostr", "Origin-ID: root")
		same(t, told(s.chat(0).Lines...), "root a b forged")
		s.Control("owner", "cancel", kept, "")
		same(t, s.thread(hidden, Place{}).First.ID.String(), hidden.ID.String())
	}
}

func TestRFC0038Section8DuplicatesOnDifferentPagesAreShownOnce(t *testing.T) {
	s := newShelf(t, gatewayedtest.Fields("both", "one", "two"))
	s.library.limits.stretch = 100
	keptA, hiddenA := s.raced("A")
	keptB, hiddenB := s.raced("B")
	s.Take(keptA, hiddenB)
	s.fill(120, func(i int) *article.Article { return s.Draft("owner", fmt.Sprint(i)) })
	s.Take(hiddenA, keptB)
	times := map[article.ID]int{}
	for chat := s.chat(0); ; chat = s.chat(chat.Earlier) {
		for _, line := range chat.Lines {
			times[line.ID]++
		}
		if chat.Earlier == 0 {
			break
		}
	}
	same(t, fmt.Sprint(len(times), times[keptA.ID], times[keptB.ID]), "122 1 1")
}

func TestAFloodedDirectorySaysSoAndStopsNoGroup(t *testing.T) {
	n := readingtest.Start(t, gatewayedtest.RootList(articletest.Key("owner")), nil)
	s := &shelf{n.Group("nostr.plums", gatewayedtest.Fields("both", "gate")), t, libraryOf(n)}
	directory := n.Group(gatewayed.DirectoryName, `"view":"data"`).ID
	s.library.limits.announcements = 5
	s.Take(gatewayedtest.Announcing(t, "gate", directory, time.Now(), s.ID))
	s.fill(8, func(i int) *article.Article { return gatewayedtest.Announcing(t, fmt.Sprint(i), directory, time.Now()) })
	d, err := s.library.Gateways(t.Context(), 1)
	same(t, fmt.Sprint(len(d.Gateways), d.Cut, err), "5 5 <nil>")
	s.visit(func(v *Visit) error {
		standing, err := v.Standing()
		same(t, string(standing.Service), string(gatewayed.Served))
		return err
	})
}
