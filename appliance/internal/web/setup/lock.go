package setup

import (
	"errors"
	"net/http"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/gate"
)

// minPassphrase is more than a password's, for a thief guesses it at leisure.
const minPassphrase = 12

type lockForm struct {
	// Was is how the box is now, and Locked what is chosen.
	Was, Locked bool
	gate.NewSecret
	Current web.Field
}

func (s *steps) beginLock() lockForm {
	locked := s.State().Locked
	form := lockForm{locked, locked, gate.AskSecret("Passphrase", "passphrase", minPassphrase), gate.CurrentPassword("The page's password")}
	if locked {
		form.First.Label, form.First.Help = "New passphrase", "Leave it empty to keep the one you have. "+form.First.Help
	}
	return form
}

// read gives the passphrase for SetLock, if there is anything to change.
func (f *lockForm) read(r *http.Request) (passphrase string, change bool, err error) {
	f.Locked = r.PostFormValue("mode") == "locked"
	typed := r.PostFormValue(f.First.Name)+r.PostFormValue(f.Again.Name) != ""
	switch {
	case !f.Locked && typed: // the owner would believe the box to be locked
		return "", false, errors.New("nothing was saved: you typed a passphrase, but chose Unattended; choose again")
	case !f.Locked || f.Was && !typed:
		return "", f.Locked != f.Was, nil
	}
	passphrase, ok := f.Read(r)
	if !ok {
		return "", false, errField
	}
	return passphrase, true, nil
}

func (s *steps) addLock() {
	addStep(s, lockStep, "If the box is stolen", "lock.html", s.beginLock,
		func(_ http.ResponseWriter, r *http.Request, form *lockForm) (string, error) {
			passphrase, change, err := form.read(r)
			if change {
				err = s.SetLock(r.Context(), passphrase)
			}
			return "", err
		})

	screen := web.NewScreen[lockForm](files, "relock.html", "parts.html")
	handler := func(w http.ResponseWriter, r *http.Request) {
		frame, form := gate.UnderAccess("Unattended or locked"), s.beginLock()
		frame.Style = style
		if r.Method == http.MethodPost {
			message, err := s.changeLock(r, &form)
			if err == nil {
				web.Done(w, r, gate.AccessPath, message)
				return
			}
			frame.Problem = err.Error()
		}
		screen.Show(w, r, frame, form)
	}
	s.Routes.Handle("GET "+gate.AccessPath+"/lock", web.Owner, handler)
	s.Routes.Handle("POST "+gate.AccessPath+"/lock", web.Owner, handler)
}

// changeLock asks for the password again, so that a browser left logged in cannot lock the owner out.
func (s *steps) changeLock(r *http.Request, form *lockForm) (message string, err error) {
	passphrase, change, err := form.read(r)
	if !change {
		return "Nothing was changed.", err
	}
	if err := s.Gate.Check(r, r.PostFormValue(form.Current.Name)); err != nil {
		form.Current.Problem = err.Error()
		return "", errField
	}
	if message = "The box is unattended, and starts by itself."; form.Locked {
		message = "The box is locked. It will ask for this passphrase after each start."
	}
	return message, s.SetLock(r.Context(), passphrase)
}
