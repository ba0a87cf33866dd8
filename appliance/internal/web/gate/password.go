package gate

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/appliance/internal/web"
)

// PasswordRecord names the record that a reset keeps if the box is to stay its owner's.
const PasswordRecord = "password"

const (
	// Argon2id at OWASP's floor, which a board of 512 MB bears even while a vault is being unlocked.
	hashPasses, hashKiB = 2, 19 << 10
	// A restored record may ask for more, up to this.
	maxPasses, maxKiB = 16, 64 << 10

	minPassword = 8
	// maxSecret is in octets.
	maxSecret = 1024
)

type password struct {
	Salt   []byte `json:"salt"`
	Hash   []byte `json:"hash"`
	Passes uint32 `json:"passes"`
	KiB    uint32 `json:"kib"`
	// SpentCode is the digest of the card's last code, in case the card would not take a new one.
	SpentCode []byte `json:"spent_code"`

	lost bool
}

func (g *Gate) passwordRecord() records.Value[password] {
	return records.Value[password]{Folder: g.o.Records, Name: PasswordRecord, Version: 1}
}

func (g *Gate) loadPassword() error {
	p, err := g.passwordRecord().Load()
	if errors.Is(err, records.ErrDamaged) || p.Hash != nil && (p.Passes == 0 || p.Passes > maxPasses || p.KiB > maxKiB) {
		g.o.Log.Error("the page's password was lost to a damaged card; choose a new one, as for one that is forgotten")
		p, err = password{lost: true}, nil
	}
	if err == nil && p.Hash == nil { // the sessions of the box that was here before must not fit
		var salt string
		salt, err = g.draw()
		p.Salt = []byte(salt)
	}
	g.password.Store(&p)
	return err
}

// hash takes an accented letter alike from every keyboard.
func (g *Gate) hash(p *password, typed string) []byte {
	g.hashing.Lock()
	defer g.hashing.Unlock()
	defer debug.FreeOSMemory()
	return argon2.IDKey([]byte(norm.NFKC.String(typed)), p.Salt, p.Passes, p.KiB, 1, 32)
}

// refusal is a sentence for the field of a secret.
type refusal string

func (r refusal) Error() string { return string(r) }

// Check asks whether typed is the owner's password, as slowly as a login does. The error fits beside the field.
func (g *Gate) Check(r *http.Request, typed string) error {
	return g.check(r, g.password.Load(), typed)
}

func (g *Gate) check(r *http.Request, p *password, typed string) error {
	err := g.passwordTries.Try(r.Context(), g.o.Server.guesser(r), func() (bool, error) {
		if p.Hash == nil {
			return false, refusal("The box has lost its password. Choose a new one by “Forgot the password?” on the login page.")
		}
		return len(typed) <= maxSecret && subtle.ConstantTimeCompare(g.hash(p, typed), p.Hash) == 1, nil
	})
	if errors.Is(err, throttle.ErrWrong) {
		g.o.Log.Warn("the page was given a wrong password")
		return refusal("That is not the box's password.")
	}
	return err
}

// SetPassword ends every session, link and code, and logs this browser in. The caller has seen that it may.
func (g *Gate) SetPassword(w http.ResponseWriter, r *http.Request, typed string) error {
	g.saving.Lock()
	defer g.saving.Unlock()
	was := g.session(r)
	if !was.owner && !was.holds { // another browser came first
		return errors.New("this browser may no longer choose the password; start again")
	}
	salt, err := g.draw()
	if err != nil {
		return err
	}
	p := &password{
		Salt: []byte(salt), Passes: min(hashPasses, g.o.Cost.Passes), KiB: min(hashKiB, g.o.Cost.KiB),
		SpentCode: g.password.Load().SpentCode,
	}
	p.Hash = g.hash(p, typed)
	if code, err := g.readCode(); err == nil && was.holds {
		p.SpentCode = new(digestOf(code))[:]
	}
	if err := g.passwordRecord().Save(*p); err != nil {
		return fmt.Errorf("the password was not saved: %w", err)
	}
	g.password.Store(p)
	g.o.Server.sessions.end(func(digest, session) bool { return true })
	g.hand.forget()
	g.provideCode()
	return g.logIn(w, r, p)
}

// NewSecret is the two fields in which a password or a passphrase is chosen.
type NewSecret struct {
	First, Again web.Field
	shortest     int
}

// AskSecret gives the fields, empty. What is a word like "password".
func AskSecret(label, what string, shortest int) NewSecret {
	field := web.Field{Type: "password", Autocomplete: "new-password"}
	s := NewSecret{First: field, Again: field, shortest: shortest}
	s.First.Name, s.First.Label = what, label
	s.First.Help = fmt.Sprintf("At least %d characters. A few unrelated words are strong, and easy to remember.", shortest)
	s.Again.Name, s.Again.Label = "again", "Type it again"
	return s
}

// AskPassword is AskSecret for the owner's password.
func AskPassword(label string) NewSecret {
	s := AskSecret(label, "password", minPassword)
	s.First.Required, s.Again.Required = true, true
	return s
}

// Read gives what was chosen, or else puts the problem beside its field.
func (s *NewSecret) Read(r *http.Request) (secret string, ok bool) {
	switch secret = r.PostFormValue(s.First.Name); {
	case utf8.RuneCountInString(secret) < s.shortest:
		s.First.Problem = fmt.Sprintf("That is too short. Use at least %d characters.", s.shortest)
	case len(secret) > maxSecret:
		s.First.Problem = "That is too long. Use 1,024 plain characters at most."
	case secret != r.PostFormValue(s.Again.Name):
		s.Again.Problem = "The two are not the same. Type both again."
	default:
		return secret, true
	}
	return "", false
}

// refused is the frame of a form whose secret did not pass.
func refused(frame web.Frame, summary string, err error) web.Frame {
	frame.Problem = summary
	if _, wait := errors.AsType[throttle.Wait](err); wait {
		frame.Status = http.StatusTooManyRequests
	}
	return frame
}
