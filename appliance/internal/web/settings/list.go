package settings

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

// refresh is how often the state of peers and sources is fetched again, in seconds.
const refresh = 5

// row is a peer or a reporter in its list.
type row struct {
	Entry int
	Who   string
	condition
	Warnings []string
}

// condition is how another node fares, in the owner's words.
type condition struct {
	// Tone is a class of the stylesheet.
	Badge, Tone string
	Notes       []string
	// Cause is technical.
	Cause string
}

type listing struct {
	State
	node.SettingsSection
	Noun string
	Rows []row
}

func (s *section) noun() string {
	if s.Name == "peers" {
		return "peer"
	}
	return "reporter"
}

func (s *section) list(w http.ResponseWriter, r *http.Request) {
	data := listing{State: s.State(), SettingsSection: s.SettingsSection, Noun: s.noun()}
	doc, err := node.OpenSettings(data.File)
	if err != nil {
		http.Redirect(w, r, "/settings/file", http.StatusSeeOther)
		return
	}
	f := frame(s.Title)
	var peers []node.PeerStatus
	absent := condition{Badge: "Not in use", Tone: "warn"}
	if s.Name == "peers" && doc.Entries(s.Repeats) > 0 {
		answer, up := s.measure(r.Context())
		if peers, f.Live = answer.Peers, refresh; !up {
			absent.Badge = "Not running"
		}
	}
	_, wrong, warnings := data.check(doc)
	for entry := 1; entry <= doc.Entries(s.Repeats); entry++ {
		row := row{Entry: entry, Who: s.who(doc, entry)}
		if i := slices.IndexFunc(peers, func(p node.PeerStatus) bool { return strings.TrimSpace(p.Name) == row.Who }); i >= 0 {
			row.condition = s.peer(peers[i])
		} else if s.Name == "peers" {
			row.condition = absent
		} else {
			row.Notes = s.chosen(doc, entry)
		}
		for _, finding := range slices.Concat(wrong, warnings) {
			if finding.Table == s.Repeats && finding.Entry == entry {
				row.Warnings = append(row.Warnings, "its "+finding.Key+" "+finding.Problem)
			}
		}
		data.Rows = append(data.Rows, row)
	}
	show(w, r, "list.html", f, data)
}

// chosen gives an entry's choices by their labels.
func (s *section) chosen(doc node.SettingsFile, entry int) (notes []string) {
	for _, field := range newForm(s.Settings, stored{SettingsFile: doc}, entry) {
		for _, option := range field.Choices {
			if option.Value == field.Value {
				notes = append(notes, field.Label+": "+strings.ToLower(option.Label))
			}
		}
	}
	return notes
}

func (p *pages) peer(status node.PeerStatus) (c condition) {
	switch status.State {
	case node.PeerWorking:
		c = condition{Badge: "Working", Tone: "good"}
	case node.PeerFailing:
		c = condition{Badge: "Failing", Tone: "bad", Cause: status.Failure.Cause}
		c.Notes = []string{status.Failure.What, status.Failure.Remedy}
	default:
		c = condition{Badge: "Not reached yet"}
	}
	if !status.LastContact.IsZero() {
		c.Notes = append(c.Notes, "last reached "+web.Ago(status.LastContact, p.Now()))
	}
	if status.Queue > 0 {
		c.Notes = append(c.Notes, "up to "+web.Count(status.Queue, "post")+" to be sent")
	}
	return c
}

type source struct {
	Title, Address string
	condition
}

func (p *pages) sources(all []node.SourceStatus) (shown []source) {
	for _, status := range all {
		s := source{Title: status.Title, Address: status.Address}
		switch status.State {
		case node.SourceWorking:
			s.Badge, s.Tone = "Working", "good"
		case node.SourceFilling:
			s.Badge = "Fetching"
		case node.SourceFailing:
			s.Badge, s.Tone, s.Cause = "Failing", "bad", status.Cause
			s.Notes = append(s.Notes, "the box keeps trying")
		default:
			s.Badge = "Not reached yet"
		}
		if !status.LastPull.IsZero() {
			s.Notes = append(s.Notes, "last read "+web.Ago(status.LastPull, p.Now()))
		}
		if status.Outdated {
			s.Notes = append(s.Notes, "its software is out of date")
		}
		shown = append(shown, s)
	}
	return shown
}

func (s *section) remove(w http.ResponseWriter, r *http.Request) {
	who := r.PostFormValue("who")
	had, _ := strconv.Atoi(r.PostFormValue("entry")) // it is only a hint
	s.pages.save(w, r, proposal{
		back: s.address(), done: "The " + s.noun() + " is removed.",
		caution: fmt.Sprintf("The %s “%s” is removed, and its settings are forgotten. Posts that the box holds stay.", s.noun(), who),
		edit: func(file []byte) ([]byte, error) {
			doc, err := node.OpenSettings(file)
			if err != nil {
				return nil, err
			}
			entry := s.entryOf(doc, who, had)
			if entry == 0 {
				return nil, errGone
			}
			return node.EditSettings(file, node.SettingChange{Table: s.Repeats, Entry: entry, Remove: true})
		},
		refuse: func(w http.ResponseWriter, r *http.Request, err error) {
			web.Fail(w, r, http.StatusUnprocessableEntity, "Nothing was removed", web.Sentence(err.Error()))
		},
	})
}
