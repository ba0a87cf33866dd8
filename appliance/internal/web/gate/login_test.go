package gate

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/web"
)

func TestEachKindOfRouteServesWhomItShould(t *testing.T) {
	b := newBox(t, "")
	owner, stranger, command := b.owner(), b.visitor(), b.visitor()
	stranger.via, command.via = web.ViaLoopback, web.ViaSocket
	for _, path := range []string{"/", "/settings", "/read/", "/metrics"} {
		owner.get(path).says(200, "private")
		command.get(path).says(200, "private")
	}
	owner.post("/setup/restore").leadsTo("/")
	stranger.get("/read/a?b=c").leadsTo("/login?next=%2Fread%2Fa%3Fb%3Dc")
	stranger.get("/metrics").says(401, "token")
	for pattern, route := range b.o.Routes.All() {
		if method, path, ok := strings.Cut(pattern, " "); ok && strings.HasPrefix(path, AccessPath) {
			if to := stranger.send(method, path, nil).Header().Get("Location"); route.Access != web.Owner || !strings.HasPrefix(to, "/login") {
				t.Errorf("%s leads a stranger to %q", pattern, to)
			}
		}
	}

	owner.post(AccessPath+"/reading", "reading", "open").leadsTo(AccessPath)
	b.restart()
	stranger.get("/read/").says(200, "private")
	stranger.get("/").leadsTo("/read/")
	stranger.post("/settings").leadsTo("/login")
	stranger.get("/metrics").says(401, "token")
	owner.post(AccessPath+"/reading", "reading", "login")
	stranger.get("/read/").leadsTo("/login?next=%2Fread%2F")
}

func TestLoginNeedsNoDiskAndSetsAGuardedCookie(t *testing.T) {
	b := newBox(t, "")
	b.owner()
	b.jam()
	v := b.visitor()
	v.logIn(secret+" ").says(422, "not the box")
	a := v.logIn(secret)
	if cookie := a.Header().Get("Set-Cookie"); !regexp.MustCompile(`^__Host-session8119=\w{32}; Path=/; .*HttpOnly; Secure; SameSite=Strict$`).MatchString(cookie) {
		t.Error(cookie)
	}
	v.get("/").says(200, "private")
	if strings.Contains(b.log.String(), secret) {
		t.Error("the password is in the log")
	}
}

func TestLoginLeadsNowhereButHere(t *testing.T) {
	b := newBox(t, "")
	v := b.owner()
	v.post("/login", "password", secret, "next", "/read/a?b=c").leadsTo("/read/a?b=c")
	for _, next := range []string{"https://other.example", "//other.example", `/\other.example`, "/\t/other.example", `/a/../\other.example`, "other.example"} {
		v.post("/login", "password", secret, "next", next).leadsTo("/")
	}
}

func TestSessionsEnd(t *testing.T) {
	for name, end := range map[string]func(*box, *visitor){
		"logout": func(_ *box, v *visitor) { v.post("/logout") },
		"disuse": func(b *box, _ *visitor) { b.pass(ownerIdle + time.Second) },
		"a factory reset": func(b *box, _ *visitor) {
			b.must(os.RemoveAll(b.dir))
			b.restart()
		},
		"a new password": func(b *box, _ *visitor) {
			other := b.visitor()
			other.logIn(secret)
			other.post(AccessPath+"/password", "current", "wrong", "password", "ça va très bien", "again", "ça va très bien").says(422, "not the box")
			other.post(AccessPath+"/password", "current", secret, "password", "ça va très bien", "again", "ça va très bien").leadsTo(AccessPath)
			other.get("/").says(200, "private")
			b.visitor().logIn("c\u0327a va tre\u0300s bien").leadsTo("/")
		},
		"too many others": func(b *box, _ *visitor) {
			for range maxSessions {
				b.pass(time.Second)
				b.visitor().logIn(secret)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t, "")
			b.owner()
			v, copied := b.visitor(), b.visitor()
			cookie, _, _ := strings.Cut(v.logIn(secret).Header().Get("Set-Cookie"), ";")
			copied.header.Set("Cookie", cookie)
			for range 3 { // neither a restart nor age ends one that is in use
				b.restart()
				b.pass(ownerIdle)
				copied.get("/").says(200, "private")
			}
			end(b, v)
			copied.get("/").leadsTo("/login")
		})
	}
}

func TestACookieFromTheTunnelFitsItsDeviceAlone(t *testing.T) {
	b := newBox(t, "")
	b.owner()
	phone, finder := b.visitor(), b.visitor()
	phone.via, finder.jar = web.ViaTunnel, phone.jar
	phone.logIn(secret)
	for _, finder.via = range []web.Via{web.ViaLAN, web.ViaTunnel} {
		finder.get("/").leadsTo("/login")
	}
	phone.get("/").says(200, "private")
}

func TestStrangersGuessSlowlyAndDoNotLockOutTheOwner(t *testing.T) {
	b := newBox(t, "")
	owner := b.owner()
	owner.post("/logout")
	for range 30 {
		b.visitor().logIn("a guess").says(422, "not the box")
	}
	forger := b.visitor()
	forger.header.Set("Cookie", "__Host-known8119=a.b")
	forger.logIn(secret).says(429, "Wait 20 seconds")
	owner.logIn(secret).leadsTo("/")
}

func TestATokenIsShownOnceOpensOnlyToolsAndIsRevoked(t *testing.T) {
	b := newBox(t, "")
	owner, tool := b.owner(), b.visitor()
	token := regexp.MustCompile(`box_\w{32}`).FindString(owner.post(AccessPath, "name", "<b>hall</b>").Body.String())
	b.restart()
	tool.header.Set("Authorization", "bearer "+token)
	tool.get("/metrics").says(200, "private")
	tool.get("/").leadsTo("/login")
	tool.post(AccessPath, "name", "more").leadsTo("/login")
	b.visitor().get("/metrics?access_token="+token).says(401, "token")
	page := owner.get(AccessPath)
	if page.says(200, "&lt;b&gt;hall"); strings.Contains(page.Body.String()+b.log.String(), token) {
		t.Error("the token is shown again")
	}
	owner.post(AccessPath, "name", "<b>hall</b>").says(422, "of that name already")
	owner.post(AccessPath, "name", strings.Repeat("å", 61)).says(422, "up to 60")
	for i := range maxTokens - 1 {
		owner.post(AccessPath, "name", fmt.Sprint(i)).says(200, "box_")
	}
	owner.post(AccessPath, "name", "last").says(422, "32 tokens at most")

	owner.post(AccessPath+"/revoke", "name", "<b>hall</b>").leadsTo(AccessPath)
	tool.get("/metrics").says(401, "token")
	b.restart()
	tool.get("/metrics").says(401, "token")
	b.jam()
	owner.post(AccessPath+"/revoke", "name", "0").says(422, "Nothing was changed")
}

func TestALockedBoxOnlyAsksForItsPassphrase(t *testing.T) {
	b := newBox(t, "")
	owner, v := b.owner(), b.visitor()
	b.handler = b.server.Locked(b.o.Now, func(passphrase string) (bool, error) { return passphrase == "herons", nil })
	owner.get("/settings").leadsTo("/unlock")
	v.get("/unlock").says(200, b.server.Certificate.Load().Fingerprint())
	v.get("/static/style.css").says(200, "{")
	v.get("/api/v1/status").says(401, "token")
	for range 5 {
		v.post("/unlock", "passphrase", secret).says(422, "not the passphrase")
	}
	v.post("/unlock", "passphrase", "herons").says(429, "Wait")
	owner.post("/unlock", "passphrase", "herons").leadsTo("/")
	v.via = web.ViaSocket
	v.get("/api/v1/status").says(http.StatusLocked, "locked")
}

func TestTheCommandsSocketWorksInADeepFolderAndAfterACrash(t *testing.T) {
	dir := t.TempDir() + "/" + strings.Repeat("long ", 40)
	b := newBox(t, "")
	b.must(os.Mkdir(dir, 0o700))
	b.server.Show(b.Gate)
	crashed, err := ListenSocket(dir)
	b.must(errors.Join(err, crashed.Close()))
	if _, err := AskInvitation(t.Context(), dir); !errors.Is(err, ErrNoPage) {
		t.Error(err)
	}
	l, err := ListenSocket(dir)
	b.must(err)
	go func() { _ = b.server.Serve(t.Context(), l, web.ViaSocket) }()
	if invitation, err := AskInvitation(t.Context(), dir); !strings.HasPrefix(invitation, "To claim") {
		t.Error(invitation, err)
	}
}

// BenchmarkPasswordHash shows what one login costs on this machine.
func BenchmarkPasswordHash(b *testing.B) {
	for b.Loop() {
		new(Gate).hash(&password{Salt: make([]byte, 32), Passes: hashPasses, KiB: hashKiB}, secret)
	}
}

func TestABodyIsHeldToItsRoutesLimitAlsoWhileTheBoxIsLocked(t *testing.T) {
	b := newBox(t, "")
	b.o.Routes.HandleUpload("POST /upload", web.Owner, 2*web.FormLimit, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "taken") })
	owner, long := b.owner(), strings.Repeat("a", web.FormLimit)
	b.visitor().logIn(long).says(413, "262 kB at most")
	owner.post("/upload", "file", long).says(200, "taken")
	owner.post("/upload", "file", long+long).says(413, "524 kB at most")
	b.handler = b.server.Locked(b.o.Now, func(string) (bool, error) { return true, nil })
	b.visitor().post("/unlock", "passphrase", long).says(413, "262 kB at most")
}
