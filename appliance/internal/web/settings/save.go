package settings

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

// maxWaiting bounds the questions that are open at once. The oldest gives way.
const maxWaiting = 4

// proposal is a change that the owner has asked for.
type proposal struct {
	// edit is given the stored file without its passwords, and may be called more than once.
	edit func(shown []byte) ([]byte, error)
	// refuse shows the form again.
	refuse func(http.ResponseWriter, *http.Request, error)
	// back is where the owner goes afterwards, whether or not it is saved.
	back, done string
	// caution is a consequence that the settings themselves do not show.
	caution string

	id     string
	agreed []string
}

// mistakes are why a file was refused.
type mistakes []node.SettingFinding

func (m mistakes) Error() string {
	var lines []string
	for _, mistake := range m {
		lines = append(lines, mistake.Error())
	}
	return strings.Join(lines, "\n")
}

// question lists what a change would do that cannot be undone.
type question []string

func (question) Error() string { return "the owner must be asked first" }

// save is the one way by which these screens change node.toml.
func (p *pages) save(w http.ResponseWriter, r *http.Request, change proposal) {
	doubted := false
	err := p.Save(r.Context(), func(old []byte) ([]byte, error) {
		doc, err := change.apply(old)
		if err != nil {
			return nil, err
		}
		next, wrong, warnings := p.State().check(doc)
		if len(wrong) > 0 {
			return nil, mistakes(wrong)
		}
		consequences := p.consequences(r.Context(), next)
		if change.caution != "" {
			consequences = slices.Insert(consequences, 0, change.caution)
		}
		if slices.ContainsFunc(consequences, func(c string) bool { return !slices.Contains(change.agreed, c) }) {
			return nil, question(consequences)
		}
		doubted = hasNewWarning(old, warnings)
		return []byte(doc.Text()), nil
	})
	switch consequences, mustAsk := errors.AsType[question](err); {
	case mustAsk:
		p.ask(w, r, change, consequences)
	case err != nil:
		change.refuse(w, r, err)
	case doubted:
		web.Done(w, r, change.back, change.done+" Please read the warning below.")
	default:
		web.Done(w, r, change.back, change.done)
	}
}

// apply gives the new file, with the passwords put back.
func (change proposal) apply(old []byte) (doc node.SettingsFile, err error) {
	stored, shown := shownFile(old)
	edited, err := change.edit([]byte(shown))
	if err == nil {
		doc, err = node.OpenSettings(edited)
	}
	if err != nil {
		return doc, err
	}
	file, missing := stored.Unmask(doc)
	_, programs, err := node.KeepPrograms(old, file)
	if err != nil {
		return doc, err
	}
	if len(missing)+len(programs) > 0 {
		return doc, mistakes(append(missing, programs...))
	}
	return node.OpenSettings(file)
}

// shownFile gives a stored file, which is empty if it is not TOML, and its text without passwords.
func shownFile(file []byte) (node.SettingsFile, string) {
	doc, err := node.OpenSettings(file)
	if err != nil {
		return doc, node.RefusedSettings(file)
	}
	return doc, doc.Masked()
}

func hasNewWarning(old []byte, warnings []node.SettingFinding) bool {
	doc, _ := shownFile(old)
	_, _, before := node.CheckSettings(doc)
	return slices.ContainsFunc(warnings, func(is node.SettingFinding) bool {
		return !slices.ContainsFunc(before, func(was node.SettingFinding) bool { return was.Place == is.Place && was.Problem == is.Problem })
	})
}

func (p *pages) consequences(ctx context.Context, next node.Settings) []string {
	state := p.State()
	var card *node.Card
	if answer, up := p.measure(ctx); up {
		card = &answer.Usage.Card
	}
	consequences := node.SettingsConsequences(state.Running, next, card)
	if state.Lost != "" && len(next.Tor().Bridges) == 0 {
		consequences = append(consequences, "These settings take the place of those that could not be used, and name no bridges. "+
			"If the box needs bridges, add them first: without them, your internet provider can see that it uses Tor.")
	}
	return consequences
}

type asking struct {
	ID, Back     string
	Consequences []string
}

func (p *pages) ask(w http.ResponseWriter, r *http.Request, change proposal, consequences []string) {
	id := make([]byte, 16)
	if _, err := io.ReadFull(p.Random, id); err != nil {
		change.refuse(w, r, err)
		return
	}
	change.id, change.agreed = hex.EncodeToString(id), consequences
	p.mu.Lock()
	p.waiting = append(p.waiting[max(0, len(p.waiting)+1-maxWaiting):], change)
	p.mu.Unlock()
	f := frame("Save this change?")
	f.Back = web.Link{}
	show(w, r, "confirm.html", f, asking{change.id, change.back, consequences})
}

func (p *pages) confirm(w http.ResponseWriter, r *http.Request) {
	id := r.PostFormValue("change")
	var change proposal
	p.mu.Lock()
	if i := slices.IndexFunc(p.waiting, func(c proposal) bool { return c.id == id }); i >= 0 {
		change = p.waiting[i]
		p.waiting = slices.Delete(p.waiting, i, i+1)
	}
	p.mu.Unlock()
	if change.id == "" {
		web.Fail(w, r, http.StatusConflict, "That question is no longer open",
			"It was answered already, or the box has restarted since. Look at the settings, and make the change again if it is not there.")
		return
	}
	p.save(w, r, change)
}

// readForm tells the owner if the form did not arrive whole, for its missing fields would pass as empty ones.
func readForm(w http.ResponseWriter, r *http.Request) bool {
	err := r.ParseForm()
	if err != nil {
		web.Fail(w, r, http.StatusBadRequest, "The form did not arrive whole", "It was too large, or the connection broke. Nothing was saved; go back and try again.")
	}
	return err == nil
}
