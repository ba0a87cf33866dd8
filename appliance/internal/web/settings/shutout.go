package settings

import (
	"errors"
	"net/http"
	"strings"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
	"unseenet-box/node"
)

// shutOut is the screen of dropped groups, or that of refused files.
type shutOut struct {
	node.ShutOut
	// Down is set if the node cannot say what the lists hold.
	Down  bool
	Field web.Field
	// Asking is set once Field holds an ID, and the owner is to confirm.
	Asking bool
	Reason web.Field
}

func (p *pages) drawShutOut(w http.ResponseWriter, r *http.Request, file string, f web.Frame, data shutOut) {
	if f.Private = true; data.Field.Problem != "" {
		f.Problem = "nothing was changed; the cause is marked below"
	}
	if !data.Asking {
		answer, up := p.query(r.Context(), control.ListShutOut)
		data.ShutOut, data.Down = answer.ShutOut, !up
	}
	show(w, r, file, f, data)
}

func (p *pages) showDropped(w http.ResponseWriter, r *http.Request) {
	p.drawDropped(w, r, r.FormValue("group"), nil)
}

func (p *pages) drawDropped(w http.ResponseWriter, r *http.Request, group string, err error) {
	group = strings.ToLower(strings.TrimSpace(group))
	f, data := frame("Dropped groups"), shutOut{Field: web.Field{
		Name: "group", Label: "Group ID", Value: group, Required: true, Help: "The name, an @ and the 16 characters of the fingerprint.",
	}}
	switch _, _, valid := manifest.SplitID(group); {
	case err != nil:
		data.Field.Problem = refusal(err)
	case valid:
		data.Asking, f.Title, f.Back = true, "Drop this group?", web.Link{To: "/settings/drop", Text: f.Title}
	case group != "":
		data.Field.Problem = "this is not a whole Group ID; copy it from the group's page under Read"
	}
	p.drawShutOut(w, r, "drop.html", f, data)
}

func (p *pages) drop(w http.ResponseWriter, r *http.Request) {
	group := r.PostFormValue("group")
	if answer, err := p.Ask(r.Context(), control.Request{Action: control.DropGroup, Subject: group}); err != nil {
		p.drawDropped(w, r, group, err)
	} else {
		web.Done(w, r, "/settings/drop", "The group is dropped, with "+web.Count(answer.Articles, "post")+".")
	}
}

func (p *pages) undrop(w http.ResponseWriter, r *http.Request) {
	if _, err := p.Ask(r.Context(), control.Request{Action: control.UndropGroup, Subject: r.PostFormValue("group")}); err != nil {
		web.Fail(w, r, http.StatusUnprocessableEntity, "The group is still dropped", web.Sentence(refusal(err)))
	} else {
		web.Done(w, r, "/settings/drop", "The group may be carried again. It comes back when the box next hears of it.")
	}
}

func (p *pages) showRefused(w http.ResponseWriter, r *http.Request) {
	p.drawRefused(w, r, r.FormValue("blob"), nil)
}

func (p *pages) drawRefused(w http.ResponseWriter, r *http.Request, id string, err error) {
	id = strings.ToLower(strings.TrimSpace(id))
	f, data := frame("Refused files"), shutOut{
		Field:  web.Field{Name: "blob", Label: "The file's ID", Value: id, Required: true, Help: "“blob1:” and 52 more characters."},
		Reason: web.Field{Name: "reason", Label: "A note to yourself (optional)", Value: r.PostFormValue("reason"), Help: "Its first 200 characters are kept, on this box alone."},
	}
	switch {
	case blob.ValidID(id):
		data.Asking, f.Title, f.Back = true, "Refuse this file?", web.Link{To: "/settings/refuse", Text: f.Title}
		if err != nil {
			f.Problem = refusal(err)
		}
	case id != "" || err != nil:
		data.Field.Problem = "this is not a whole ID of a file; copy it from the post that has the file"
	}
	p.drawShutOut(w, r, "refuse.html", f, data)
}

func (p *pages) refuse(w http.ResponseWriter, r *http.Request) {
	id, reason := r.PostFormValue("blob"), []rune(strings.TrimSpace(r.PostFormValue("reason")))
	request := control.Request{Action: control.RefuseBlob, Subject: id, Reason: string(reason[:min(len(reason), 200)])}
	if _, err := p.Ask(r.Context(), request); err != nil {
		p.drawRefused(w, r, id, err)
	} else {
		web.Done(w, r, "/settings/refuse", "The file is refused.")
	}
}

func refusal(err error) string {
	if errors.Is(err, control.ErrNotRunning) {
		return "the node is not running just now, and Home says why; try again when it is"
	}
	return err.Error()
}
