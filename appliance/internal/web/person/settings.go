package person

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/person"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

type menuView struct {
	Groups, Contacts, Followed, Ignored, Threads, Drafts, Rules, Identities int64
	// More are other parts' screens.
	More []desk.Entry
}

func (p *part) menu(w http.ResponseWriter, r *http.Request) {
	v := p.Vault()
	count := func(list state.List) int64 { return int64(len(v.Entries(list))) }
	rules, _ := person.CheckRules(v.Preferences(vault.Identity{}).FeedRules)
	show(w, r, "menu.html", p.Frame("You"), menuView{
		count(state.Subscribed), count(state.Contacts), count(state.Following), count(state.Ignored), count(state.Threads),
		int64(len(v.Drafts())), int64(rules), int64(len(v.Identities())), p.Menu(youPath),
	})
}

// choice is a setting that is on or off.
type choice struct {
	Name, Label, Help string
	On                *bool
}

// Checked is for the template.
func (c choice) Checked() bool { return *c.On }

func choicesOf(s *vault.Preferences) []choice {
	return []choice{
		{"markdown", "Write in Markdown", "So that *emphasis*, lists and links are shown as such.", &s.Markdown},
		{"send-notices", "Tell people when I mention them", "", &s.SendNotices},
		{"take-notices", "Tell me when I am mentioned", "", &s.TakeNotices},
		{"pictures", "Show profile pictures", "", &s.Pictures},
		{"hide-bots", "Hide bots", "Those are keys whose profile says that they post automatically.", &s.HideBots},
		{"show-blocked", "Show posts that a hierarchy's maintainers have blocked", "", &s.ShowsBlocked},
	}
}

type settingsView struct {
	// Shown is the settings as the form first had them.
	Identity, Shown string
	Signature       web.Field
	Choices         []choice
	Level           int64
	Levels          []int64
	// Clients are each program's own settings, by its name.
	Clients map[string]string
}

func (p *part) settings(w http.ResponseWriter, r *http.Request) {
	id, ok := p.Chosen()
	if !ok {
		refuse(w, r, errNoIdentity)
		return
	}
	s := p.Vault().Preferences(id)
	s.FeedRules = ""
	shown, _ := json.Marshal(s) // it has only plain fields
	p.showSettings(w, r, id, s, string(shown), nil, nil)
}

func (p *part) showSettings(w http.ResponseWriter, r *http.Request, id vault.Identity, s vault.Preferences, shown string, ofSignature, other error) {
	view := settingsView{Identity: id.Name, Shown: shown, Choices: choicesOf(&s), Level: s.PrivateMinRipe, Clients: map[string]string{}, Signature: web.Field{
		Name: "signature", Label: fmt.Sprintf("Signature of “%.64s”", id.Name), Type: "textarea", Value: s.Signature, Problem: problem(ofSignature),
		Help: "Up to four lines under each post, or nothing. {name} stands for your name, and {key} for your key.",
	}}
	for level := range int64(ripen.Top) + 1 {
		view.Levels = append(view.Levels, level)
	}
	if s.PrivateMinRipe > int64(ripen.Top) { // a later program's
		view.Levels = append(view.Levels, s.PrivateMinRipe)
	}
	for name, own := range p.Vault().Clients().Members() {
		view.Clients[name] = string(own.Canonical())
	}
	frame := p.frame("Your settings")
	if frame.Problem = problem(other); ofSignature != nil {
		frame.Problem = "nothing was saved; see below"
	}
	show(w, r, "settings.html", frame, view)
}

func (p *part) saveSettings(w http.ResponseWriter, r *http.Request) {
	id, ok := p.Identity(r.PostFormValue("identity"))
	if !ok {
		refuse(w, r, errNoIdentity)
		return
	}
	shown := p.Vault().Preferences(id)
	_ = json.Unmarshal([]byte(r.PostFormValue("shown")), &shown) // without it, every field of the form counts
	s := shown
	var ofSignature, err error
	// One that another program took is not refused here, as long as it is left alone.
	if typed := strings.Trim(person.Lines(r.PostFormValue("signature")), "\n"); typed != strings.Trim(person.Lines(s.Signature), "\n") {
		s.Signature, ofSignature = typed, person.CheckSignature(typed)
	}
	for _, c := range choicesOf(&s) {
		*c.On = r.PostFormValue(c.Name) != ""
	}
	if level, err := strconv.ParseInt(r.PostFormValue("level"), 10, 64); err == nil && -1 <= level && level <= int64(ripen.Top) {
		s.PrivateMinRipe = level
	}
	if ofSignature == nil {
		err = p.change(r.Context(), func(v *vault.Vault, now time.Time) error {
			return v.SetPreferences(id, withChanges(v.Preferences(id), shown, s), now)
		})
	}
	if ofSignature != nil || err != nil {
		p.showSettings(w, r, id, s, r.PostFormValue("shown"), ofSignature, err)
		return
	}
	web.Done(w, r, youPath+"/settings", "Saved.")
}

// withChanges takes from a form only what the person changed in it. A sync may have brought the rest since it was shown.
func withChanges(current, shown, typed vault.Preferences) vault.Preferences {
	was, is := choicesOf(&shown), choicesOf(&typed)
	for i, c := range choicesOf(&current) {
		if *is[i].On != *was[i].On {
			*c.On = *is[i].On
		}
	}
	if typed.Signature != shown.Signature {
		current.Signature = typed.Signature
	}
	if typed.PrivateMinRipe != shown.PrivateMinRipe {
		current.PrivateMinRipe = typed.PrivateMinRipe
	}
	return current
}

type rulesView struct {
	Text    web.Field
	Remarks []string
	Used    string
	// Shown is the digest of the saved rules that the person has seen. Others are those that came meanwhile.
	Shown, Others string
}

var errOtherRules = errors.New("your rules were changed elsewhere while this form was open; save again to replace them with these")

func rulesDigest(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(person.Lines(text))))
}

func (p *part) rules(w http.ResponseWriter, r *http.Request) {
	text := p.Vault().Preferences(vault.Identity{}).FeedRules
	p.showRules(w, r, text, rulesView{Shown: rulesDigest(text)}, nil)
}

func (p *part) showRules(w http.ResponseWriter, r *http.Request, text string, view rulesView, refusal error) {
	view.Text = web.Field{Name: "rules", Label: "Your rules, one to a line", Type: "textarea", Value: text, Problem: problem(refusal)}
	frame := p.frame("Feed rules")
	if refusal != nil {
		frame.Problem = "the rules were not saved; see below"
	} else {
		var count int
		count, view.Remarks = person.CheckRules(text)
		view.Used = fmt.Sprintf("%d of %d rules, %d of %d bytes.", count, person.MaxRules, len(text), person.MaxRulesSize)
	}
	show(w, r, "rules.html", frame, view)
}

// saveRules keeps the text as it was written, with the lines that cannot be used (UN-RFC 0051 section 6).
func (p *part) saveRules(w http.ResponseWriter, r *http.Request) {
	text, view := person.Lines(r.PostFormValue("rules")), rulesView{Shown: r.PostFormValue("shown")}
	err := p.change(r.Context(), func(v *vault.Vault, now time.Time) error {
		if len(text) > person.MaxRulesSize {
			return fmt.Errorf("these are %d bytes, and %d fit; shorten them", len(text), person.MaxRulesSize)
		}
		s := v.Preferences(vault.Identity{})
		switch typed, saved := rulesDigest(text), rulesDigest(s.FeedRules); {
		case view.Shown == "" || view.Shown == saved || typed == saved:
			s.FeedRules = text
		case view.Shown != typed: // a form that was left as it was keeps what a sync has brought
			view.Shown, view.Others = saved, s.FeedRules
			return errOtherRules
		}
		return v.SetPreferences(vault.Identity{}, s, now)
	})
	if err != nil {
		p.showRules(w, r, text, view, err)
		return
	}
	web.Done(w, r, youPath+"/rules", "Saved.")
}
