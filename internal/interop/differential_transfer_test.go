package interop

import (
	"fmt"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
)

func transferNode() string {
	return articletest.CheapNode +
		peerEntry("narrow", "password = \"secret\"\naccept = \"*,!test.kept@*\"") +
		peerEntry("keyed", fmt.Sprintf("key = \"%s\"", alice.Public()))
}

// IHAVE and streaming (UN-RFC 0005 section 5), and how peers prove themselves (UN-RFC 0016).
func transferCases(d *duel) {
	// alone plays a case on a connection of its own.
	alone := func(name, want string, login []string, talk func(*line) answer) {
		d.play(name, want, func(s side) answer {
			l := &line{addr: s.reader.addr, login: login}
			defer l.close()
			return talk(l)
		})
	}
	peer := func(name, want, command string) {
		d.play(name, want, func(s side) answer { return s.peer.ask(command) })
	}
	g := d.group()
	d.ihave("IHAVE before the manifest", "436", g.article(alice))
	d.offer("TAKETHIS before the manifest", "431", g.article(alice), side.takethis)
	d.ihave("IHAVE in what is no group", "436", g.article(alice, "Newsgroups: nonsense"))
	d.ihave("IHAVE of a manifest", "235", g.manifest(""))
	post := d.ihave("IHAVE", "235", g.article(alice))
	d.ihave("IHAVE again", "435", post)
	d.offer("TAKETHIS of what is here", "439", post, side.takethis)
	d.offer("TAKETHIS", "239", g.article(alice), side.takethis)
	spoilt := g.article(alice)
	d.ihave("IHAVE of a spoilt copy", "437", spoilt.with("=Other text."))
	d.offer("TAKETHIS of a spoilt copy", "439", spoilt.with("=Other text."), side.takethis)
	peer("CHECK after a spoilt copy", "238", "CHECK "+spoilt.id)
	d.ihave("the good copy after those", "235", spoilt)
	d.offer("TAKETHIS of nothing", "439", specimen{id: absentID, group: g.id}, side.takethis)
	for name, way := range map[string]func(side, specimen) answer{"IHAVE": side.ihave, "TAKETHIS": side.takethis} {
		g := d.group().carried()
		padded := func(padding string) specimen { return g.article(alice, "="+padding) }
		d.offer(name+" of one octet too many", "43", sized(article.MaxSize+1, padded), way)
		d.offer(name+" of far too many", hangsUp, sized(article.MaxSize+2000, padded), way)
		d.offer(name+" under another ID", "23", d.group().carried().article(alice), func(s side, a specimen) answer {
			a.id = absentID
			return way(s, a)
		})
	}
	peer("CHECK of what is here", "438", "CHECK "+post.id)
	peer("CHECK of a foreign ID", "238", "CHECK <1@example.org>")
	peer("CHECK alone", "no answer", "CHECK")
	peer("IHAVE alone", "no answer", "IHAVE")
	peer("TAKETHIS alone", "501", "TAKETHIS")
	peer("MODE STREAM", "203", "MODE STREAM")
	peer("a peer gets an article without Path", "220", "ARTICLE "+post.id)
	one, two := g.article(alice), g.article(alice)
	peer("a stream without waiting", "238", strings.Join([]string{
		"CHECK " + one.id, "TAKETHIS " + one.id, block(one.raw), "TAKETHIS " + two.id, block(two.raw), "TAKETHIS " + one.id, block(one.raw), "CHECK " + two.id,
	}, "\r\n"))
	d.offered = append(d.offered, one, two)

	unasked := g.article(alice)
	d.askEach([]row{
		{"IHAVE from a reader", "480", "IHAVE " + unasked.id},
		{"CHECK from a reader", "480", "CHECK " + unasked.id},
		{"TAKETHIS from a reader", "439", "TAKETHIS " + unasked.id + "\r\n" + block(unasked.raw)},
		{"AUTHINFO alone", "501", "AUTHINFO"},
		{"AUTHINFO PASS first", "482", "AUTHINFO PASS secret"},
		{"AUTHINFO of another kind", "482", "AUTHINFO SASL PLAIN"},
		{"XUN-PEER alone", "501", "XUN-PEER"},
		{"XUN-PEER with a bad key", "501", "XUN-PEER ed25519:abc"},
		{"a proof before the challenge", "482", "XUN-PEER-PROOF ed25519:abc"},
		{"a user that nobody knows", "381", "authinfo user nobody"},
	})
	check := "CHECK " + absentID + "\r\n"
	for _, try := range []struct{ name, want, user, password string }{
		{"the right password", "281, then 238", "friend", "secret"},
		{"a wrong password", "481, then 480", "friend", "Secret"},
		{"a password for a peer that has a key", "481, then 480", "keyed", "secret"},
	} {
		alone(try.name, try.want, login(try.user)[:1], func(l *line) answer {
			return plainly(l.step("AUTHINFO PASS "+try.password+"\r\n").brief + ", then " + l.step(check).brief)
		})
	}
	for _, try := range []struct {
		name, want      string
		claimed, signer keys.Private
	}{
		{"a peer's key", "281, then 238", alice, alice},
		{"a peer's key without its secret", "481, then 480", alice, bob},
		{"a key that is no peer's", "481, then 480", bob, bob},
	} {
		alone(try.name, try.want, nil, func(l *line) answer {
			return plainly(prove(l, try.claimed.Public(), try.signer).brief + ", then " + l.step(check).brief)
		})
	}
	kept := d.groupOf(owner, "test.kept").carried()
	refused, posted := kept.article(alice), kept.article(alice)
	alone("a group that this peer may not send", "437", login("narrow"), func(l *line) answer {
		return l.hand("IHAVE "+refused.id, block(refused.raw)+"\r\n")
	})
	alone("it may POST there", taken, login("narrow"), func(l *line) answer { return l.hand("POST", block(posted.raw)+"\r\n") })
	d.ihave("another peer may send it", "235", refused)
}

func prove(l *line, claimed keys.Public, signer keys.Private) answer {
	heard, _ := l.say("XUN-PEER " + claimed.String() + "\r\n")
	words := strings.Fields(heard)
	if len(words) != 3 || words[0] != "383" {
		return plainly(heard)
	}
	// If either does not parse, the proof fails and the case shows it.
	node, _ := keys.ParsePublic(words[1])
	nonce, _ := keys.FromB64(words[2])
	return l.step("XUN-PEER-PROOF " + signer.Sign(keys.ForPeerAuth, append(append(nonce, node[:]...), claimed[:]...)).String() + "\r\n")
}
