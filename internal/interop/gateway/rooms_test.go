//go:build slow

package gateway_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/synapse"
)

func operatorSignsIn(s *scene) {
	const variable = "UNSEENET_GATEWAY_MATRIX_PASSWORD="
	g := s.newGateway(0).own()
	account, file := s.room.accounts[g.account], filepath.Join(g.dir, "matrix.token")
	must(s.t, os.Remove(file))
	g.fails("matrix-login", "create-groups")
	g.env = []string{variable + "a wrong one"}
	g.fails("does not take that password", "matrix-login")

	g.env = []string{variable + account.Password}
	said := g.do("matrix-login")
	token, err := os.ReadFile(file)
	must(s.t, err)
	account.Token = strings.TrimSpace(string(token))
	info, err := os.Stat(file)
	if must(s.t, err); info.Mode().Perm() != 0o600 || !strings.Contains(said, account.ID) || strings.Contains(said, account.Token) {
		s.t.Errorf("the token's file has mode %v, and it says %q", info.Mode(), said)
	}
	g.do("create-groups")
	g.once()

	account.Do(http.MethodPost, "logout", "{}")
	s.say("in")
	s.submit("out")
	g.fails("matrix-login", "import-once")
	s.holds(nil, nil)
	g.do("matrix-login")
	g.once()
	s.holds([]string{"in"}, []string{"out"})
}

func invitationsGoOnTheDesk(s *scene) {
	const reason = "We carry only rooms about gardens"
	g, r := s.newGateway(0).own(), s.room
	delete(g.section, "rooms")
	unwanted, secret := r.person.Create(s.id+"-unwanted", r.accounts[g.account]), r.person.Create(s.id+"-secret")
	r.encrypt(secret)
	r.person.Invite(secret, r.accounts[g.account])
	g.run()
	s.eventually("the operator is asked", func() bool { return len(s.letters(g.operator, "asks to be gatewayed")) >= 2 })
	pending := map[string]string{}
	for _, i := range g.status().Invitations {
		if i.State == "pending" {
			pending[i.Source] = i.ID
		}
	}
	if is, _ := r.standing(r.Room, g); is != "invite" || len(pending) != 2 {
		s.t.Fatalf("the gateway's membership is %q, and on the desk wait %v", is, pending)
	}

	g.do("refuse", pending[unwanted.Alias], reason)
	g.do("approve", pending[r.Alias])
	s.say("in")
	s.submit("out")
	s.comesToHold([]string{"in"}, []string{"out"})
	if notices := slices.DeleteFunc(r.person.Messages(r.Room), func(e synapse.Event) bool { return !e.Notice }); len(notices) != 1 || !strings.Contains(notices[0].Body, s.group) {
		s.t.Errorf("the room is told %+v", notices)
	}
	for declined, words := range map[synapse.Room]string{unwanted: reason, secret: "encrypted"} {
		s.eventually(declined.Alias+" is told why not", func() bool {
			is, why := r.standing(declined, g)
			return is == "leave" && strings.Contains(why, words)
		})
	}
}

func encryptionStopsBothWays(s *scene) {
	g := s.founder(0)
	s.say("in the open")
	g.once()
	s.room.encrypt(s.room.Room)
	s.say("by a client that has not noticed")
	s.submit("out")
	g.fails("encrypted", "import-once")
	s.holds([]string{"in the open"}, nil)
}

func redactionAfterARestartTakesTheEdits(s *scene) {
	g, r := s.founder(0), s.room
	stranger := r.Person(s.t, s.id+"-stranger")
	stranger.Join(r.Room)
	p := g.run()
	first := s.say("at ten")
	stranger.Edit(r.Room, first, "never")
	r.person.Edit(r.Room, first, "at eleven")
	s.say("kept")
	s.comesToHold([]string{"at ten", "at eleven", "kept"}, nil)
	if edit := s.find("at eleven"); edit.Get("Matrix-Edit") != first || !slices.Contains(edit.References(), s.find("at ten").ID.String()) {
		s.t.Errorf("the edit is:\n%s", edit.Raw)
	}
	p.stop()

	g.run()
	r.person.Redact(r.Room, first)
	s.eventually("both are withdrawn", func() bool { return len(s.onNode()) <= 1 })
	s.holds([]string{"kept"}, nil)
}

func reactionsCrossBothWays(s *scene) {
	g, r := s.founder(0), s.room
	said := s.say("in")
	given := r.person.React(r.Room, said, "👍")
	g.once()
	s.holds([]string{"in", "👍"}, nil)
	target := s.find("in").ID.String()
	if a := s.find("👍"); a.Get("Message-Kind") != "reaction" || a.Get("References") != target {
		s.t.Errorf("the reaction is:\n%s", a.Raw)
	}

	// The room is shown that somebody gave it, and not how many did (UN-RFC 0048 section 9).
	for _, reader := range []string{"a reader", "another reader"} {
		s.post(articletest.Post(s.t, articletest.Key(reader), s.group, time.Now(), "😂", "Message-Kind: reaction", "Reaction: 😂", "Subject:", "References: "+target))
	}
	r.person.Redact(r.Room, given)
	g.once()
	g.once()
	s.same("the node", s.onNode(), []string{"in", "😂", "😂"})
	shown := slices.DeleteFunc(r.person.Events(r.Room, "m.reaction"), func(e synapse.Event) bool { return e.Sender != g.account })
	if len(shown) != 1 || shown[0].Content.Get(`m\.relates_to.key`).Str != "😂" || shown[0].Content.Get(`m\.relates_to.event_id`).Str != said {
		s.t.Errorf("the gateway's reactions are %+v", shown)
	}
}
