package settings

import (
	"errors"
	"net/http"
	"slices"
	"strconv"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

// section is one screen of settings or, for peers and reporters, a list with a screen for each.
type section struct {
	*pages
	node.SettingsSection
}

func (s *section) address() string { return "/settings/" + s.Name }

func (s *section) add(routes *web.Routes) {
	form := s.address()
	if s.Repeats != "" {
		form += "/{entry}"
		routes.Handle("GET "+s.address(), web.Owner, s.list)
		routes.Handle("POST "+s.address()+"/remove", web.Owner, s.remove)
	}
	routes.Handle("GET "+form, web.Owner, s.show)
	routes.Handle("POST "+form, web.Owner, s.save)
}

// sheet is what a screen with a form shows.
type sheet struct {
	node.SettingsSection
	Action string
	Form   form
	// Who names the entry that the form was drawn for, wherever in the file it is by now. It is "" for a new one.
	Who string

	// Usage is nil while the node is down.
	Usage   *node.Usage
	Sources []source
	Routes  []string

	Entry  int
	stored stored
}

// open gives false once it has told the owner that there is nothing to show.
func (s *section) open(w http.ResponseWriter, r *http.Request) (sheet, bool) {
	state := s.State()
	doc, err := node.OpenSettings(state.File)
	if err != nil {
		http.Redirect(w, r, "/settings/file", http.StatusSeeOther)
		return sheet{}, false
	}
	page := sheet{SettingsSection: s.SettingsSection, Action: r.URL.Path, stored: stored{SettingsFile: doc}, Routes: state.Routes}
	if s.Name == "space" || s.Name == "sources" {
		if answer, up := s.measure(r.Context()); up {
			page.Usage, page.stored.card, page.Sources = &answer.Usage, answer.Usage.Card, s.sources(answer.Sources)
		}
	}
	if s.Repeats != "" {
		switch number, _ := strconv.Atoi(r.PathValue("entry")); {
		case r.PathValue("entry") == "new":
			page.Entry = doc.Entries(s.Repeats) + 1
		case r.Method == http.MethodPost:
			page.Who = r.PostFormValue("who")
			page.Entry = s.entryOf(doc, page.Who, number)
		case number >= 1 && number <= doc.Entries(s.Repeats):
			page.Entry, page.Who = number, s.who(doc, number)
		}
		if page.Entry == 0 {
			web.Fail(w, r, http.StatusNotFound, "That is no longer in the list", web.Sentence(errGone.Error()))
			return sheet{}, false
		}
	}
	page.Form = newForm(s.offered(state, page), page.stored, page.Entry)
	return page, true
}

// offered leaves out, on the firmware, the programs that are not set: nobody can set one there.
func (s *section) offered(state State, page sheet) []node.Setting {
	return slices.DeleteFunc(slices.Clone(s.Settings), func(setting node.Setting) bool {
		return state.Firmware && setting.Kind == "program" && page.stored.value(setting, page.Entry) == ""
	})
}

var errGone = errors.New("it has been removed or renamed elsewhere, so nothing was changed; open the list again")

// who gives what an entry is known by, which is its first setting.
func (s *section) who(doc node.SettingsFile, entry int) string {
	return stored{SettingsFile: doc}.value(s.Settings[0], entry)
}

// entryOf gives 0 for none. The number that it had is tried first, for two may be alike.
func (s *section) entryOf(doc node.SettingsFile, who string, had int) int {
	count := doc.Entries(s.Repeats)
	if had >= 1 && had <= count && s.who(doc, had) == who {
		return had
	}
	for entry := 1; entry <= count; entry++ {
		if s.who(doc, entry) == who {
			return entry
		}
	}
	return 0
}

func (s *section) show(w http.ResponseWriter, r *http.Request) {
	page, ok := s.open(w, r)
	if !ok {
		return
	}
	_, wrong, warnings := s.State().check(page.stored.SettingsFile)
	for _, finding := range slices.Concat(warnings, wrong) {
		if field := page.Form.find(finding.Place, page.Entry); field != nil {
			field.Warning = beside(finding)
		}
	}
	s.draw(w, r, page, "")
}

func (s *section) draw(w http.ResponseWriter, r *http.Request, page sheet, problem string) {
	f := frame(s.Title)
	if s.Repeats != "" {
		f.Back, f.Title = web.Link{To: s.address(), Text: s.Title}, "Change this "+s.noun()
		if page.Who == "" {
			f.Title = "Add a " + s.noun()
		}
	}
	if f.Problem = problem; problem == "" && s.Name == "sources" {
		f.Live = refresh
	}
	show(w, r, "section.html", f, page)
}

func (s *section) save(w http.ResponseWriter, r *http.Request) {
	if !readForm(w, r) {
		return
	}
	page, ok := s.open(w, r)
	if !ok {
		return
	}
	page.Form.fill(r.PostForm)
	s.pages.save(w, r, proposal{
		back: s.address(), done: "Saved.",
		edit: func(file []byte) (_ []byte, err error) {
			if page.stored.SettingsFile, err = node.OpenSettings(file); err != nil {
				return nil, err
			}
			if s.Repeats != "" {
				if r.PathValue("entry") == "new" {
					page.Entry = page.stored.Entries(s.Repeats) + 1
				} else if page.Entry = s.entryOf(page.stored.SettingsFile, page.Who, page.Entry); page.Entry == 0 {
					return nil, errGone
				}
			}
			changes, err := page.Form.changes(page.stored, page.Entry)
			if err != nil {
				return nil, err
			}
			return node.EditSettings(file, changes...)
		},
		refuse: func(w http.ResponseWriter, r *http.Request, err error) {
			s.draw(w, r, page, page.Form.blame(err, page.Entry))
		},
	})
}
