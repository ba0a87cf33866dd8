package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
)

// login is how far a connection has come towards being a peer.
type login struct {
	peer     string // its name, once it has proved it
	user     string
	claimed  keys.Public
	nonce    []byte // nil unless a proof is due
	failures int
	barred   bool // by XUN-NOPEER
}

func (s *session) isPeer() bool { return s.login.peer != "" }

// noPeer gives up peering for the rest of the connection. The tunnel says it before a device can speak.
func (s *session) noPeer([]string) {
	if s.isPeer() {
		s.reply("502 this connection is a peer's already")
		return
	}
	s.login = login{failures: s.login.failures, barred: true}
	s.reply("290 no peering on this connection")
}

const notForPeers = "502 this connection is for reading and posting; peers connect through Tor"

// authinfo is the login by password of RFC 4643.
func (s *session) authinfo(args []string) {
	if s.login.barred {
		s.reply(notForPeers)
		return
	}
	if len(args) < 2 {
		s.reply("501 syntax: AUTHINFO USER name, then AUTHINFO PASS password")
		return
	}
	switch step, value := strings.ToUpper(args[0]), strings.Join(args[1:], " "); {
	case step == "USER":
		s.login.user = value
		s.reply("381 password required")
	case step == "PASS" && s.login.user != "":
		peer, _ := s.o.Settings.Peer(s.login.user)
		given, right := sha256.Sum256([]byte(value)), sha256.Sum256([]byte(peer.Password))
		// A peer with a key has no password (UN-RFC 0016 section 7).
		if subtle.ConstantTimeCompare(given[:], right[:]) == 1 && peer.Password != "" && peer.Key == nil {
			s.welcome(peer.Name, "281 authentication accepted")
		} else {
			s.loginFailed()
		}
	default:
		s.reply("482 authentication commands issued out of sequence")
	}
}

// challenge answers alike for every key, so that nobody can probe for peers (UN-RFC 0016 section 4).
func (s *session) challenge(args []string) {
	if s.login.barred {
		s.reply(notForPeers)
		return
	}
	if len(args) != 1 {
		s.reply("501 syntax: XUN-PEER <node key>")
		return
	}
	claimed, err := keys.ParsePublic(args[0])
	if err != nil {
		s.reply("501 malformed key")
		return
	}
	nonce, err := s.drawNonce()
	if err != nil {
		s.log.note(slog.LevelError, "cannot draw a challenge for a peer", slog.String("error", err.Error()))
		s.reply("403 the node cannot draw a challenge; try again later")
		return
	}
	s.login.claimed, s.login.nonce = claimed, nonce
	s.reply("383 ", s.o.Key.Public().String(), " ", keys.B64(nonce))
}

func (s *Server) drawNonce() ([]byte, error) {
	s.randomMu.Lock()
	defer s.randomMu.Unlock()
	nonce := make([]byte, 32)
	_, err := io.ReadFull(s.o.Random, nonce)
	return nonce, err
}

func (s *session) prove(args []string) {
	nonce, ours, theirs := s.login.nonce, s.o.Key.Public(), s.login.claimed
	s.login.nonce = nil
	switch {
	case nonce == nil:
		s.reply("482 XUN-PEER first")
		return
	case len(args) != 1:
		s.reply("501 syntax: XUN-PEER-PROOF <signature>")
		return
	}
	// Checked for a stranger too, or the time taken would tell who is a peer.
	sig, err := keys.ParseSignature(args[0])
	if err == nil && theirs.Verify(keys.ForPeerAuth, slices.Concat(nonce, ours[:], theirs[:]), sig) {
		for _, peer := range s.o.Settings.Peers {
			if peer.Key != nil && *peer.Key == theirs {
				s.welcome(peer.Name, "281 peer authenticated")
				return
			}
		}
	}
	s.loginFailed()
}

func (s *session) welcome(peer, answer string) {
	s.login.peer, s.admitted = peer, true
	s.seats.leave(s)
	s.conn.limitUnsent(maxUnsentToPeer)
	s.log.note(slog.LevelDebug, "a peer logged in", slog.String("peer", peer))
	s.reply(answer)
}

// loginFailed slows guessing down (UN-RFC 0016 section 8).
func (s *session) loginFailed() {
	s.login.failures++
	s.log.note(slog.LevelInfo, "a node failed to log in; if it is to be a peer, check its key or password in node.toml")
	s.flush()
	s.rest()
	idle.Sleep(s.ctx, time.Duration(s.login.failures)*s.limits.authDelay)
	s.reply("481 authentication failed")
	if s.login.failures >= maxAuthFailures {
		s.hangUp()
	}
}
