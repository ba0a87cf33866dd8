package gatewaying

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
)

const signInPatience, signOutPatience = 45 * time.Second, 5 * time.Second

// Matrix is the gateway's account there, and zero if it has none.
type Matrix struct {
	Homeserver string `json:"homeserver"`
	User       string `json:"user"`
}

// Usenet is the gateway's news server, and zero if it has none.
type Usenet struct {
	Server      string `json:"server"`
	TLS         string `json:"tls"`
	Certificate string `json:"certificate,omitempty"`
	User        string `json:"user,omitempty"`
	// Host is the gateway's domain name there, which posting needs.
	Host string `json:"host,omitempty"`
}

// Reaches tells whether groups of a network can be added. Nostr needs nothing first.
func (s Settings) Reaches(network string) bool {
	return network == "nostr" || network == "matrix" && s.Matrix.User != "" || network == "usenet" && s.Usenet.Server != ""
}

func (s Settings) carries(network string) bool {
	return slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Network == network })
}

// matrixName takes a room or a user as a client's link has it, or without its first sign.
func matrixName(typed, sign string) string {
	if link, ok := strings.CutPrefix(typed, "https://matrix.to/#/"); ok {
		link, _, _ = strings.Cut(link, "?")
		if plain, err := url.PathUnescape(link); err == nil {
			return plain
		}
	}
	if strings.Contains(typed, ":") && !strings.ContainsAny(typed[:1], "#!@") && !strings.Contains(typed, "/") {
		return sign + typed
	}
	return typed
}

func (a Matrix) tidied(f Faults) Matrix {
	a.User = matrixName(keys.TrimSpace(a.User), "@")
	_, server, _ := strings.Cut(a.User, ":")
	if a.Homeserver = cmp.Or(keys.TrimSpace(a.Homeserver), server); !strings.Contains(a.Homeserver, "://") {
		a.Homeserver = "https://" + a.Homeserver
	}
	if f.check("user", gateway.CheckMatrixUser(a.User)); f["user"] == "" {
		f.check("homeserver", gateway.CheckHomeserver(a.Homeserver))
	}
	f.line("homeserver", a.Homeserver, maxLine)
	return a
}

func (u Usenet) tidied(f Faults) Usenet {
	for _, text := range []*string{&u.Server, &u.Certificate, &u.User, &u.Host} {
		*text = keys.TrimSpace(*text)
	}
	if _, address, ok := strings.Cut(u.Server, "://"); ok {
		u.Server = strings.TrimSuffix(address, "/")
	}
	c := Settings{Usenet: u, Details: Details{Abuse: "any@example.org"}}.config("", "")
	_, unfit := c.Usenet.Roots()
	f.check("server", gateway.CheckNewsServer(u.Server))
	f.check("tls", c.Usenet.CheckTLS())
	f.check("certificate", unfit)
	f.line("server", u.Server, maxLine)
	f.line("user", u.User, maxLine)
	if u.Host != "" && c.CheckUsenetExport() != nil {
		f["host"] = "this is not a domain name; write it like gateway.example.org"
	}
	return u
}

// SignInToMatrix keeps the token that the password brings, and not the password.
func (m *Manager) SignInToMatrix(ctx context.Context, a Matrix, password string) error {
	f, s := Faults{}, m.View().Settings
	if s.Matrix = a.tidied(f); password == "" {
		f["password"] = "give the account's password"
	}
	for _, g := range s.Groups {
		if g.Network == "matrix" && g.Portal != "" && f["user"] == "" && s.config("", "").Matrix.CheckPortalRoom(g.ID) != nil {
			f["user"] = "the portal " + g.ID + " needs an account on its own server; close the portal first"
		}
	}
	token, err := m.signIn(ctx, "matrix", s, password, f)
	if err != nil {
		return err
	}
	m.signOut(ctx, "matrix")
	return m.change(func(k *kept) error {
		if k.Matrix.User != s.Matrix.User && k.carries("matrix") { // the manifests name it
			k.Serial++
		}
		k.Matrix, k.MatrixToken = s.Matrix, token
		return nil
	})
}

// UseNewsServer saves a server that has let the gateway in. The password may be left out while it would go the same way as before.
func (m *Manager) UseNewsServer(ctx context.Context, u Usenet, password string) error {
	m.mu.Lock()
	s, was, old := m.kept.Settings, m.kept.Usenet, m.kept.UsenetPassword
	m.mu.Unlock()
	f := Faults{}
	s.Usenet = u.tidied(f)
	if was.Host = s.Usenet.Host; password == "" && was == s.Usenet {
		password = string(old)
	}
	if s.Usenet.User != "" && password == "" {
		f["password"] = "give the password for that user"
	} else if s.Usenet.User == "" && password != "" {
		f["user"] = "give the user whose password that is"
	}
	secret, err := m.signIn(ctx, "usenet", s, password, f)
	if err != nil {
		return err
	}
	return m.change(func(k *kept) error {
		if k.Usenet.Host != s.Usenet.Host && k.carries("usenet") {
			k.Serial++
		}
		k.Usenet, k.UsenetPassword = s.Usenet, secret
		return nil
	})
}

// signIn leaves the server to the gateway's process, which is confined.
func (m *Manager) signIn(ctx context.Context, network string, s Settings, typed string, f Faults) (gateway.Secret, error) {
	password, err := gateway.NewSecret(typed)
	if f.check("password", err); len(f) > 0 {
		return "", f
	}
	ctx, cancel := context.WithTimeout(ctx, signInPatience)
	defer cancel()
	c := s.config(m.o.Folder, "")
	answer, err := m.askOnceUp(ctx, gateway.Request{Action: gateway.SignIn, ID: network, Settings: &c, Password: password})
	return answer.Secret, err
}

// askOnceUp is for a request to a server. It waits for the process, which restarts after each change.
func (m *Manager) askOnceUp(ctx context.Context, r gateway.Request) (gateway.Answer, error) {
	for !m.View().Paused {
		answer, err := m.ask(ctx, r)
		if errors.Is(err, gateway.ErrNotRunning) {
			if !idle.Sleep(ctx, time.Second/4) {
				return answer, errStopped
			}
			continue
		} else if err != nil && ctx.Err() != nil {
			err = errors.New("the server did not answer in time; check its address and its port, and try again")
		}
		return answer, err
	}
	return gateway.Answer{}, errOff
}

// LeaveRoom takes the account out of a room that is no longer carried.
func (m *Manager) LeaveRoom(ctx context.Context, g Group) error {
	const patience = 20 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := m.askOnceUp(ctx, gateway.Request{Action: gateway.Leave, ID: g.Network, Group: g.ID})
	return err
}

// signOut does not wait for a server that may be gone for good.
func (m *Manager) signOut(ctx context.Context, network string) (done bool) {
	ctx, cancel := context.WithTimeout(ctx, signOutPatience)
	defer cancel()
	_, err := m.ask(ctx, gateway.Request{Action: gateway.SignOut, ID: network})
	return err == nil
}

// Forget removes the account on a network, with its secret. It tells whether a token was made worthless too.
func (m *Manager) Forget(ctx context.Context, network string) (signedOut bool, err error) {
	inUse := fmt.Errorf("the gateway still carries something on %s; stop that first, on its own page", gateway.NetworkNamed(network).Title)
	if m.View().carries(network) {
		return false, inUse
	}
	signedOut = m.signOut(ctx, network)
	return signedOut, m.change(func(k *kept) error {
		switch {
		case k.carries(network):
			return inUse
		case network == "matrix":
			k.Matrix, k.MatrixToken = Matrix{}, ""
		case network == "usenet":
			k.Usenet, k.UsenetPassword = Usenet{}, ""
		}
		return nil
	})
}
