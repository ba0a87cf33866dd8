package sticks

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/onntp"
)

const longestName = 40

// Pairing is the desk's part that pairs and unpairs.
func Pairing(d *desk.Desk) {
	m := me{d}
	d.Under("/me/", desk.Entry{To: "/me/pairing", Text: "Pairing", Help: "Dock this stick without its passphrase"})
	d.Handle("GET /me/pairing", func(w http.ResponseWriter, r *http.Request) { m.showPairing(w, r, "", "") })
	d.Handle("POST /me/pairing", m.pair)
	d.Handle("POST /me/pairing/end", m.unpair)
}

type pairing struct {
	Here      *desk.Pairing
	Elsewhere int64
	Name      web.Field
	// Stays is empty for a stick with one identity, which nothing can link.
	Stays []stay
	Hours int
}

func (m me) showPairing(w http.ResponseWriter, r *http.Request, nameProblem, problem string) {
	here, elsewhere := m.Paired()
	page := pairing{Here: here, Elsewhere: int64(elsewhere), Hours: int(stayOf(r).Hours()), Name: web.Field{
		Name: "name", Label: "A name for the stick", Value: r.PostFormValue("name"), Problem: nameProblem, Required: true,
		Help: "Like “the blue one”. The box's owner sees it, so that they can unpair the stick if you lose it.",
	}}
	if len(m.Identities()) > 1 {
		page.Stays = stays()
	}
	frame := m.Frame("Pairing")
	if frame.Problem = problem; nameProblem != "" {
		frame.Status = http.StatusUnprocessableEntity
	}
	web.NewScreen[pairing](files, "pairing.html").Show(w, r, frame, page)
}

func (m me) pair(w http.ResponseWriter, r *http.Request) {
	name := onntp.Printable(strings.Join(strings.Fields(r.PostFormValue("name")), " "))
	if name == "" || utf8.RuneCountInString(name) > longestName {
		m.showPairing(w, r, "give the stick a name of up to 40 letters", "")
	} else if err := m.Pair(r.Context(), name, stayOf(r)); err != nil {
		m.showPairing(w, r, "", err.Error())
	} else {
		web.Done(w, r, "/me/pairing", "Paired. From now on, plugging the stick in is enough.")
	}
}

func (m me) unpair(w http.ResponseWriter, r *http.Request) {
	if err := m.Unpair(r.Context(), r.PostFormValue("from") == "all"); err != nil {
		m.showPairing(w, r, "", err.Error())
		return
	}
	web.Done(w, r, "/me/pairing", "Unpaired.")
}
