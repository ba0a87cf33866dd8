package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/appliance/internal/web"
)

const (
	// A session ends after this long without a request.
	ownerIdle  = 30 * 24 * time.Hour
	holderIdle = time.Hour
	// cookieLife is the most that browsers allow.
	cookieLife  = 400 * 24 * time.Hour
	maxSessions = 64

	sessionCookie web.Cookie = "session"
	// knownCookie marks a browser that has logged in before. It lets nobody in.
	knownCookie web.Cookie = "known"
)

// session is what a browser has shown. The zero session is a stranger's.
type session struct {
	// owner knew the password. holds had the box in hand, and may choose one.
	owner, holds bool
	// salt is that of the password at the time, so that a reset or a restore ends the session.
	salt string
	used time.Time
}

// sessions are in memory alone, so that a full disk stops no login.
type sessions struct {
	mu     sync.Mutex
	byHash map[digest]session
}

// digest stands for a random secret where that is kept or compared.
type digest = [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

func (s *sessions) put(secret string, begun session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byHash == nil {
		s.byHash = map[digest]session{}
	}
	if len(s.byHash) >= maxSessions {
		delete(s.byHash, slices.MinFunc(slices.Collect(maps.Keys(s.byHash)), func(a, b digest) int { return s.byHash[a].used.Compare(s.byHash[b].used) }))
	}
	s.byHash[digestOf(secret)] = begun
}

func (s *sessions) use(secret, salt string, now time.Time) session {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := digestOf(secret)
	found, ok := s.byHash[key]
	if idle := now.Sub(found.used); !ok || found.salt != salt || idle > ownerIdle || found.holds && idle > holderIdle {
		delete(s.byHash, key)
		return session{}
	}
	found.used = now
	s.byHash[key] = found
	return found
}

func (s *sessions) end(which func(digest, session) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byHash, which)
}

// tied makes a cookie from the tunnel good for its own device alone. With the tunnel off, a
// phone sends that cookie to whatever network it is on.
func tied(r *http.Request, secret string) string {
	if web.ViewerOf(r).Via == web.ViaTunnel {
		return Guesser(r).Name + " " + secret
	}
	return " " + secret
}

func sessionSecret(r *http.Request) string { return tied(r, sessionCookie.Of(r)) }

func (g *Gate) session(r *http.Request) session {
	return g.o.Server.sessions.use(sessionSecret(r), string(g.password.Load().Salt), g.o.Now())
}

// logIn begins a session with a new secret, under the password that was just given or chosen.
func (g *Gate) logIn(w http.ResponseWriter, r *http.Request, p *password) error {
	secret, err := g.draw()
	if err != nil {
		return err
	}
	g.o.Server.sessions.put(tied(r, secret), session{owner: true, salt: string(p.Salt), used: g.o.Now()})
	sessionCookie.Set(w, r, secret, cookieLife)
	if knownAs(r, g.o.Server) == "" {
		name := fmt.Sprintf("%.8x", digestOf("known "+secret))
		knownCookie.Set(w, r, name+"."+g.o.Server.Certificate.Load().Seal(name), cookieLife)
	}
	return nil
}

// draw gives a secret that nobody can guess.
func (g *Gate) draw() (string, error) {
	var drawn [16]byte
	if _, err := io.ReadFull(g.o.Random, drawn[:]); err != nil {
		return "", fmt.Errorf("the machine gives no random numbers (%w); restart it", err)
	}
	return hex.EncodeToString(drawn[:]), nil
}

func knownAs(r *http.Request, s *Server) string {
	name, seal, _ := strings.Cut(knownCookie.Of(r), ".")
	if digestOf(seal) != digestOf(s.Certificate.Load().Seal(name)) {
		return ""
	}
	return name
}

// Guesser tells a throttle who is sending a secret.
func Guesser(r *http.Request) throttle.Guesser {
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	switch via := web.ViewerOf(r).Via; via {
	case web.ViaLAN, web.ViaTunnel:
		return throttle.Guesser{Name: from.Addr().String(), Known: via == web.ViaTunnel}
	default: // any program can pick among loopback's addresses
		return throttle.Guesser{Name: "this machine", Known: true}
	}
}

// guesser gives a browser that has logged in before tries of its own, which no stranger can use up.
func (s *Server) guesser(r *http.Request) throttle.Guesser {
	if name := knownAs(r, s); name != "" {
		return throttle.Guesser{Name: name, Known: true}
	}
	return Guesser(r)
}
