// Package setup leads the owner of a new box through five steps.
package setup

import (
	"context"
	"embed"
	"errors"
	"net/http"
	"sync"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/gate"
)

//go:embed *.html setup.css
var files embed.FS

const style = "/setup.css"

// State is what the box holds of the owner's choices.
type State struct {
	Community, Locked bool
	// Tor is false for a box that was started without.
	Tor bool
	// Settings is the text of node.toml.
	Settings []byte
}

// Options are what the steps are made from. What the functions change is synced when they return.
type Options struct {
	Routes  *web.Routes
	Records *records.Folder
	Gate    *gate.Gate
	State   func() State
	SetRole func(ctx context.Context, community bool) error
	// SetLock with no passphrase makes the box unattended.
	SetLock      func(ctx context.Context, passphrase string) error
	SaveSettings func(ctx context.Context, edit func(old []byte) ([]byte, error)) (warnings []string, err error)
	Join         func(context.Context) error
}

// The steps, in their order.
const (
	passwordStep = iota + 1
	roleStep
	lockStep
	carryStep
	joinStep
)

func pathOf(step int) string {
	return "/setup/" + [...]string{passwordStep: "password", roleStep: "role", lockStep: "lock", carryStep: "carry", joinStep: "join"}[step]
}

// progress outlasts a power cut. A step is noted after its choice is saved, so at worst it is asked again.
type progress struct {
	Done int `json:"done"`
}

type steps struct {
	Options
	record records.Value[progress]

	mu   sync.Mutex
	done int
}

// Add puts the steps on the routes, and the lock's screen among the settings.
func Add(o Options) error {
	s := &steps{Options: o, record: records.Value[progress]{Folder: o.Records, Name: "setup", Version: 1}}
	kept, err := s.record.Load()
	if err != nil && !errors.Is(err, records.ErrDamaged) {
		return err
	}
	s.done = kept.Done
	for _, pattern := range []string{"GET /setup", "GET /setup/{$}"} {
		o.Routes.Handle(pattern, web.Owner, func(w http.ResponseWriter, r *http.Request) { web.Done(w, r, pathOf(s.next()), "") })
	}
	o.Routes.Handle("GET "+style, web.Anyone, http.FileServerFS(files).ServeHTTP)
	s.addPassword()
	s.addRole()
	s.addLock()
	s.addCarry()
	s.addJoin()
	return nil
}

func (s *steps) next() int {
	if !s.Gate.Claimed() {
		return passwordStep
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(max(s.done, passwordStep)+1, joinStep)
}

func (s *steps) finish(step int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if step <= s.done || step == passwordStep || step == joinStep { // the box itself knows of those two
		return nil
	}
	err := s.record.Save(progress{step})
	if err == nil {
		s.done = step
	}
	return err
}

// errField is a refusal whose cause stands beside a field.
var errField = errors.New("nothing was saved; see what is marked below")

// stepView is a step's form, with its number.
type stepView[T any] struct {
	Step int
	Form T
}

// addStep serves a form, which begin fills from the box and save takes in. No step can be skipped, and
// all but the first can be gone back to.
func addStep[T any](s *steps, step int, title, file string, begin func() T, save func(http.ResponseWriter, *http.Request, *T) (message string, err error)) {
	screen := web.NewScreen[stepView[T]](files, file, "parts.html")
	handler := func(w http.ResponseWriter, r *http.Request) {
		if next := s.next(); step > next || step == passwordStep && next != step {
			web.Done(w, r, pathOf(next), "")
			return
		}
		frame, form := web.Frame{Title: title, Style: style}, begin()
		if step > roleStep {
			frame.Back = web.Link{To: pathOf(step - 1), Text: "Back"}
		}
		if r.Method == http.MethodPost {
			message, err := save(w, r, &form)
			if err == nil {
				err = s.finish(step)
			}
			switch {
			case err != nil:
				frame.Problem = err.Error()
			case step == joinStep:
				web.Done(w, r, "/", message)
				return
			default:
				web.Done(w, r, pathOf(step+1), message)
				return
			}
		}
		screen.Show(w, r, frame, stepView[T]{step, form})
	}
	s.Routes.Handle("GET "+pathOf(step), web.Owner, handler)
	s.Routes.Handle("POST "+pathOf(step), web.Owner, handler)
}

func (s *steps) addPassword() {
	addStep(s, passwordStep, "Choose a password", "password.html", func() gate.NewSecret { return gate.AskPassword("Password") },
		func(w http.ResponseWriter, r *http.Request, form *gate.NewSecret) (string, error) {
			typed, ok := form.Read(r)
			if !ok {
				return "", errField
			}
			return "", s.Gate.SetPassword(w, r, typed)
		})
}

func (s *steps) addRole() {
	addStep(s, roleStep, "Who is the box for?", "role.html", s.State,
		func(_ http.ResponseWriter, r *http.Request, form *State) (string, error) {
			form.Community = r.PostFormValue("role") == "community"
			return "", s.SetRole(r.Context(), form.Community)
		})
}
