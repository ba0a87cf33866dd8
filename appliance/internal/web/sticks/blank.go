package sticks

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"unseenet-box/appliance/internal/desk"
	queue "unseenet-box/appliance/internal/sticks"
	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/gate"
)

// minPassphrase is above the box's own password's, since a finder of the stick can guess at leisure.
const minPassphrase = 12

// blankForm is for a stick without a vault.
type blankForm struct {
	Stick   int
	Arrived time.Time
	Name    web.Field
	// Secret is for a new identity, and Passphrase and Back for a copy.
	Secret     gate.NewSecret
	Passphrase web.Field
	Back       int
}

func (s *screens) addBlank(routes *web.Routes) {
	routes.Handle("GET /sticks/new", web.Anyone, s.onBlank(func(w http.ResponseWriter, r *http.Request, f blankForm) { showNew(w, r, web.Frame{}, askNew(f)) }))
	routes.Handle("POST /sticks/new", web.Anyone, s.onBlank(s.makeNew))
	routes.Handle("GET /sticks/restore", web.Anyone, s.onBlank(func(w http.ResponseWriter, r *http.Request, f blankForm) {
		showRestore(w, r, web.Frame{}, askRestore(f))
	}))
	routes.Handle("POST /sticks/restore", web.Anyone, s.onBlank(s.restore))
}

// onBlank goes on only if one stick alone has no vault, and a form was made for that very stay of it.
func (s *screens) onBlank(next func(http.ResponseWriter, *http.Request, blankForm)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var blank []queue.View
		for _, v := range s.Queue.View("").Sticks {
			if v.Blank() && s.Queue.On() {
				blank = append(blank, v)
			}
		}
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case len(blank) > 1:
			web.Fail(w, r, http.StatusConflict, "Which stick?", web.Sentence(queue.ErrSeveral.Error()))
		case r.Method == http.MethodPost && (len(blank) == 0 || r.PostFormValue("stick") != strconv.Itoa(blank[0].Number)):
			web.Done(w, r, "/sticks", "Nothing was written, since that stick has been taken out or has a vault by now.")
		case len(blank) == 0:
			http.Redirect(w, r, "/sticks", http.StatusSeeOther)
		default:
			name := web.Field{Name: "name", Required: true, Value: strings.Join(strings.Fields(r.PostFormValue("name")), " ")}
			next(w, r, blankForm{Stick: blank[0].Number, Arrived: blank[0].Arrived, Name: name})
		}
	}
}

func askNew(f blankForm) blankForm {
	f.Name.Label, f.Name.Help = "Your name in the network", "Everybody who reads your posts sees it. It need not be your real one."
	f.Secret = gate.AskSecret("A passphrase for the stick", "passphrase", minPassphrase)
	f.Secret.First.Required, f.Secret.Again.Required = true, true
	return f
}

func askRestore(f blankForm) blankForm {
	f.Name.Label, f.Name.Help = "The name of the copies", "Your name in the network, unless you chose another. Capitals and spaces do not matter."
	f.Passphrase = web.Field{Name: "passphrase", Label: "The passphrase of the stick that was copied", Type: "password", Required: true}
	return f
}

func showNew(w http.ResponseWriter, r *http.Request, frame web.Frame, f blankForm) {
	showBlank(w, r, frame, f, "Make a new identity", "new.html")
}

func showRestore(w http.ResponseWriter, r *http.Request, frame web.Frame, f blankForm) {
	showBlank(w, r, frame, f, "Restore a copy from this box", "restore.html")
}

func showBlank(w http.ResponseWriter, r *http.Request, frame web.Frame, f blankForm, title, file string) {
	frame.Title, frame.Section, frame.Back = title, web.Sticks, web.Link{To: "/sticks", Text: "Your stick"}
	web.NewScreen[blankForm](files, file).Show(w, r, frame, f)
}

const markedBelow = "nothing was written; the cause is marked below"

// typable tells whether the text can be typed again in another program, and stands in a header as it is.
func typable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) })
}

func (s *screens) makeNew(w http.ResponseWriter, r *http.Request, f blankForm) {
	f = askNew(f)
	if name := f.Name.Value; name == "" || utf8.RuneCountInString(name) > longestName || !typable(name) || strings.ContainsAny(name, `<>@"`) {
		f.Name.Problem = `use up to 40 letters, and none of the signs <, >, @ and "`
	}
	passphrase, ok := f.Secret.Read(r)
	if ok && !typable(passphrase) {
		ok, f.Secret.First.Problem = false, "it has an invisible character, which you could not type again; type it instead of pasting it"
	}
	if !ok || f.Name.Problem != "" {
		showNew(w, r, web.Frame{Problem: markedBelow}, f)
		return
	}
	visitor, err := s.Queue.Furnish(r.Context(), f.Stick, s.Guesser(r), desk.Origin{Name: f.Name.Value}, passphrase)
	if err != nil {
		showNew(w, r, web.Frame{Problem: err.Error()}, f)
		return
	}
	admit(w, r, visitor, "/me/welcome")
}

func (s *screens) restore(w http.ResponseWriter, r *http.Request, f blankForm) {
	f = askRestore(f)
	f.Back, _ = strconv.Atoi(r.PostFormValue("back")) // anything else is the newest
	if f.Name.Value == "" || utf8.RuneCountInString(f.Name.Value) > 2*longestName {
		f.Name.Problem = "type the name that you gave the copies"
		showRestore(w, r, web.Frame{Problem: markedBelow}, f)
		return
	}
	origin := desk.Origin{Name: f.Name.Value, Restore: true, Back: f.Back}
	visitor, err := s.Queue.Furnish(r.Context(), f.Stick, s.Guesser(r), origin, r.PostFormValue("passphrase"))
	if err == nil {
		admit(w, r, visitor, "/me/")
		return
	}
	frame := web.Frame{Problem: err.Error()}
	if _, wait := errors.AsType[throttle.Wait](err); wait {
		frame.Status = http.StatusTooManyRequests
	}
	showRestore(w, r, frame, f)
}
