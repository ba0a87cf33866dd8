//go:build slow

package gateway_test

import (
	"fmt"
	"mime"
	"net/mail"
	"strings"
	"time"

	"unseenet-box/internal/interop/inn"
)

const (
	newsUser, newsPassword = "gateway", "correct horse"
	newsVariable           = "UNSEENET_GATEWAY_USENET_PASSWORD="
)

func (s *scene) crossesBothWays(g *gateway) {
	s.t.Helper()
	g.do("create-groups")
	s.say("in")
	s.submit("out")
	g.once()
	s.holds([]string{"in"}, []string{"out"})
}

func signsInOverTLS(s *scene, how, server string) {
	g := s.newGateway(0).own()
	g.section["server"], g.section["tls"], g.section["user"] = quote(server), quote(how), quote(newsUser)
	g.env = []string{newsVariable + newsPassword}
	g.fails("not trusted", "usenet-login")
	g.env = []string{newsVariable + "a wrong one", "SSL_CERT_FILE=" + s.news.CertFile}
	g.fails("refuses the login", "usenet-login")
	g.env[0] = newsVariable + newsPassword
	g.do("usenet-login")
	g.env = g.env[1:]
	s.crossesBothWays(g)
}

func providerCannotListItsCapabilities(s *scene) {
	g := s.newGateway(0).own()
	g.section["user"], g.env = quote(newsUser), []string{newsVariable + newsPassword}
	s.news.fussy.Store(true)
	s.crossesBothWays(g)
}

func crosspostCrossesOnce(s *scene) {
	g, other := s.newGateway(0).own(), *s
	other.id += "-other"
	other = *other.onUsenet(s.news.Server)
	here, there := s.news.name, other.news.name
	g.section["groups"] = fmt.Sprintf("[%q, %q]", here, there)
	g.do("create-groups")
	s.news.Post(s.t,
		inn.Post{Groups: here + "," + there, Body: "here first"},
		inn.Post{Groups: "local.elsewhere," + there + "," + here, Body: "there first"},
	)
	g.once()
	s.holds([]string{"here first"}, nil)
	other.holds([]string{"there first"}, nil)
	if a := s.find("here first"); a.Get("Usenet-Newsgroups") != here+","+there {
		s.t.Errorf("the crosspost is:\n%s", a.Raw)
	}
}

func unarchivedArticlesExpire(s *scene) {
	const week = 7 * 24 * time.Hour
	g, written, unarchived := s.founder(0), time.Now().Add(-time.Hour).Truncate(time.Second), []string{"X-No-Archive: yes"}
	s.news.Post(s.t,
		inn.Post{Groups: s.news.name, Body: "too old", Headers: unarchived, Date: written.Add(-week)},
		inn.Post{Groups: s.news.name, Body: "off the record", Headers: unarchived, Date: written},
	)
	s.say("for the record")
	g.once()
	s.holds([]string{"off the record", "for the record"}, nil)
	expires, err := mail.ParseDate(s.find("off the record").Get("Expires"))
	if must(s.t, err); !expires.Equal(written.Add(week)) || s.find("for the record").Has("Expires") {
		s.t.Errorf("what was written at %v expires at %v, and the other has:\n%s", written, expires, s.find("for the record").Raw)
	}
}

func onlyProvenCancelsCount(s *scene) {
	g, n, texts := s.founder(0), s.news, []string{"the right key", "another's key", "no key", "no lock"}
	var ids []string
	for i, text := range texts {
		ids = append(ids, n.Post(s.t, inn.Post{Groups: n.name, Body: text, Locked: i < 3})...)
	}
	g.once()
	s.holds(texts, nil)
	for i, key := range []string{n.Key(s.t, ids[0]), n.Key(s.t, ids[0]), "", n.Key(s.t, ids[3])} {
		n.Cancel(s.t, n.name, ids[i], key)
	}
	for range 2 {
		g.once()
		s.holds(texts[1:], nil)
	}
}

// INN obeys a cancel only if its key opens the lock.
func exportIsCancelled(s *scene) {
	g := s.founder(0)
	regretted := s.submit("kept", "regretted").ID.String()
	g.once()
	s.news.Cancel(s.t, s.news.name, regretted, s.news.Key(s.t, regretted))
	s.holds(nil, []string{"kept", "regretted"})
	g.do("retract", regretted)
	g.once()
	s.same("the far side", s.overThere(), []string{"kept"})
	s.same("the node", s.onNode(), []string{"kept", "regretted"})
}

func subjectsStayOneHeader(s *scene) {
	const encoded = "=?utf-8?q?Hello=0D=0AControl:_cancel_=3Cx@example.org=3E=0D=0A=0D=0Athere?="
	g := s.founder(0)
	s.news.Post(s.t, inn.Post{Groups: s.news.name, Subject: encoded + "\n and folded", Body: "in"})
	// A header in Unseenet holds no CR or LF, but it can hold what a careless program turns into them.
	s.submitWith("out", "Subject: "+encoded+"\u2028Approved: yes")
	g.once()
	s.holds([]string{"in"}, []string{"out"})
	want := "Hello Control: cancel <x@example.org> there and folded"
	if a := s.find("in"); strings.Join(strings.Fields(a.Get("Subject")), " ") != want || a.Has("Control") {
		s.t.Errorf("the import is:\n%s", a.Raw)
	}
	h := s.news.fromUnseenet()[0].Header
	shown, err := new(mime.WordDecoder).DecodeHeader(h.Get("Subject"))
	if must(s.t, err); !strings.HasPrefix(shown, encoded) || strings.ContainsAny(shown, "\r\n") || h.Get("Control")+h.Get("Approved") != "" {
		s.t.Errorf("a newsreader shows the subject %q, of %v", shown, h)
	}
}
