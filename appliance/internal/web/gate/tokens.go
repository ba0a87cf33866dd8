package gate

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"unseenet-box/appliance/internal/records"
)

const (
	maxTokens    = 32
	maxTokenName = 60
)

// access is what the owner has allowed to others.
type access struct {
	OpenReading bool    `json:"open_reading"`
	Tokens      []token `json:"tokens"`
}

// token lets a tool read the box's status. The box keeps only its digest.
type token struct {
	Name   string    `json:"name"`
	Digest []byte    `json:"digest"`
	Made   time.Time `json:"made"`
}

func (g *Gate) accessRecord() records.Value[access] {
	return records.Value[access]{Folder: g.o.Records, Name: "access", Version: 1}
}

func (g *Gate) loadAccess() error {
	a, err := g.accessRecord().Load()
	if errors.Is(err, records.ErrDamaged) {
		g.o.Log.Error("the tools' tokens were lost to a damaged card, and reading needs a login; set them again on the box's page")
		a, err = access{}, nil
	}
	g.access.Store(&a)
	return err
}

func (g *Gate) changeAccess(change func(*access) error) error {
	g.saving.Lock()
	defer g.saving.Unlock()
	a := *g.access.Load()
	a.Tokens = slices.Clone(a.Tokens)
	if err := change(&a); err != nil {
		return err
	}
	if err := g.accessRecord().Save(a); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	g.access.Store(&a)
	return nil
}

func (g *Gate) makeToken(name string) (secret string, err error) {
	if secret, err = g.draw(); err != nil {
		return "", err
	}
	secret = "box_" + secret
	return secret, g.changeAccess(func(a *access) error {
		switch {
		case name == "" || utf8.RuneCountInString(name) > maxTokenName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
			return fmt.Errorf("give it a name of up to %d characters", maxTokenName)
		case slices.ContainsFunc(a.Tokens, func(t token) bool { return t.Name == name }):
			return errors.New("there is a token of that name already; revoke it, or choose another name")
		case len(a.Tokens) >= maxTokens:
			return fmt.Errorf("the box keeps %d tokens at most; revoke one first", maxTokens)
		}
		a.Tokens = append(a.Tokens, token{Name: name, Digest: new(digestOf(secret))[:], Made: g.o.Now()})
		return nil
	})
}

// hasToken takes none from the address, where it would end up in logs.
func (g *Gate) hasToken(r *http.Request) bool {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := digestOf(strings.TrimSpace(secret))
	return strings.EqualFold(scheme, "Bearer") &&
		slices.ContainsFunc(g.access.Load().Tokens, func(t token) bool { return bytes.Equal(t.Digest, given[:]) })
}

func askForToken(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	http.Error(w, "This needs a token. Make one at /settings/access, and send it in the header Authorization: Bearer TOKEN", http.StatusUnauthorized)
}
