package person

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/person"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vault"
)

const maxDrafts, maxToken = 50, 64

// place is where a draft goes. Its parent is nil unless it is a reply.
type place struct {
	group  *manifest.Manifest
	parent *reading.Post
	// stopped is a gatewayed group that no gateway announces.
	stopped bool
}

func (p *part) placeOf(ctx context.Context, group, parent string) (in place, err error) {
	err = p.library.Visit(ctx, group, nil, func(v *reading.Visit) (err error) {
		standing, err := v.Standing()
		if err != nil {
			return err
		}
		if in.group, in.stopped = v.Group, standing.Service == gatewayed.Stopped; parent != "" {
			id, _ := article.ParseID(parent) // no post has the zero ID
			in.parent, err = v.Post(id)
		}
		return err
	})
	return in, err
}

func (in place) path() string {
	to := reader.GroupPath(readPath, in.group.Group)
	switch {
	case in.group.View == "chat":
		return to + "#end"
	case in.parent != nil:
		return reader.PostPath(readPath, in.group.Group, in.parent.ID)
	}
	return to
}

// exportsTo names the network to which a group's gateways say that they send posts, or is "".
// Its endorsement plays no part: a post leaves Tor through an unendorsed group just the same.
func exportsTo(g *manifest.Manifest) string {
	if o, claims := gatewayed.Of(g); claims && o.Direction != gatewayed.Import {
		return cmp.Or(markdown.Line(o.Network, maxName), "another network")
	}
	return ""
}

// outside names the networks on which a group's posts are also published (UN-RFC 0023 sections 3.5 and 5.1).
func outside(g *manifest.Manifest) string {
	var networks []string
	if network := exportsTo(g); network != "" {
		networks = append(networks, network)
	}
	for _, portal := range g.Fields.Get("portals").Items() {
		network, _ := portal.Get("network").Str()
		networks = append(networks, cmp.Or(markdown.Line(network, maxName), "another network"))
	}
	return strings.Join(slices.Compact(networks), ", ")
}

type writeView struct {
	vault.Draft
	SubjectField, TextField web.Field
	As                      who
	Signature, Outside      string
	// Link warns that the post would link its identity to another.
	Link                          string
	Moderated, Gatewayed, Stopped bool
	// Answered is the author of the post that is answered, and Quote its text.
	Answered who
	Quote    template.HTML
}

func (p *part) draft(token string) (vault.Draft, bool) {
	all := p.Vault().Drafts()
	if i := slices.IndexFunc(all, func(d vault.Draft) bool { return d.Token == token }); i >= 0 {
		return all[i], true
	}
	return vault.Draft{}, false
}

func (p *part) newToken() string { return p.sitting + rand.Text() }

// knowsForm is false for a form from before this unlocking: it may have been sent, or name another stick's identity.
func (p *part) knowsForm(token string) bool {
	_, kept := p.draft(token)
	p.mu.Lock()
	defer p.mu.Unlock()
	_, sent := p.sendings[token]
	return kept || sent || strings.HasPrefix(token, p.sitting) && len(token) <= maxToken
}

func (p *part) compose(w http.ResponseWriter, r *http.Request) {
	if token := r.FormValue("draft"); token != "" {
		d, kept := p.draft(token)
		if !kept {
			web.Done(w, r, youPath+"/drafts", "That draft has been sent or discarded.")
			return
		}
		in, err := p.placeOf(r.Context(), d.Group, d.Parent)
		p.showDraft(w, r, in, writeView{Draft: d}, err)
		return
	}
	id, _ := p.Chosen()
	d := vault.Draft{Token: p.newToken(), Identity: id.Name, Group: r.FormValue("group"), Parent: r.FormValue("parent"), Signed: true}
	in, err := p.placeOf(r.Context(), d.Group, d.Parent)
	if err == nil {
		_, err = p.writer(d, in)
	}
	if err != nil {
		refuse(w, r, err)
		return
	}
	if d.Chat = r.FormValue("kind") == "chat"; in.parent != nil { // UN-RFC 0028 section 3.4, UN-RFC 0034 section 4.2
		d.Chat, d.Subject = in.parent.Chat || in.group.View == "feed", person.ReplySubject(in.parent)
	}
	d.Chat = d.Chat && in.group.Chats || !in.group.Posts
	p.showDraft(w, r, in, writeView{Draft: d}, nil)
}

// writer gives the identity that the draft names, which need not be the chosen one any more.
func (p *part) writer(d vault.Draft, in place) (vault.Identity, error) {
	id, ok := p.Identity(d.Identity)
	if !ok {
		return id, errNoIdentity
	}
	return id, person.MayWrite(in.group, id.Key.Public(), in.parent != nil)
}

// showDraft shows the text even if its place cannot be found.
func (p *part) showDraft(w http.ResponseWriter, r *http.Request, in place, view writeView, err error) {
	k, title := p.learn(), "Write a post"
	view.SubjectField = web.Field{Name: "subject", Label: "Subject", Value: view.Subject, Problem: view.SubjectField.Problem}
	view.TextField = web.Field{Name: "text", Label: "Text", Type: "textarea", Value: view.Text, Problem: view.TextField.Problem, Required: true}
	if id, ok := p.Identity(view.Identity); ok {
		from, signature := k.vault.Sender(id)
		view.As, view.Signature = who{Name: markdown.Line(from, maxName), Fingerprint: id.Key.Public().Fingerprint()}, signature
		view.Link = p.LinkWarning(id)
		view.Moderated = in.group != nil && person.NeedsApproval(in.group, id.Key.Public())
		if k.vault.Preferences(id).Markdown && !view.Chat {
			view.TextField.Help = "You can use Markdown, such as *emphasis* and **bold**."
		}
	}
	if in.group != nil {
		view.Outside, view.Gatewayed, view.Stopped = outside(in.group), exportsTo(in.group) != "", in.stopped
	}
	if view.Chat {
		title = "Say something"
	}
	if parent := in.parent; parent != nil {
		const quoted = 400
		title, view.Answered = "Reply", p.named(parent.Author, parent.Get("From"))
		view.Quote = markdown.HTML(markdown.Excerpt(parent.Body, markdown.StyleOf(parent.Get("Content-Type"), parent.Chat), quoted), markdown.Plain, readPath)
	}
	frame := p.frame(title)
	frame.Back, frame.Problem = web.Link{To: reader.GroupPath(readPath, view.Group), Text: groupOf(view.Group).Name}, problem(err)
	if view.SubjectField.Problem != "" || view.TextField.Problem != "" {
		frame.Problem = "it was not sent; see below"
	}
	show(w, r, "write.html", frame, view)
}

func (p *part) send(w http.ResponseWriter, r *http.Request) {
	d := vault.Draft{
		Token: r.PostFormValue("draft"), Identity: r.PostFormValue("identity"), Group: r.PostFormValue("group"), Parent: r.PostFormValue("parent"),
		Subject: person.Line(r.PostFormValue("subject")), Text: person.Lines(r.PostFormValue("text")),
		Chat: r.PostFormValue("kind") == "chat", Signed: r.PostFormValue("signed") != "",
	}
	view := writeView{TextField: web.Field{Problem: problem(person.CheckText(d.Text))}}
	if !d.Chat {
		view.SubjectField.Problem = problem(person.CheckSubject(d.Subject))
	}
	var id vault.Identity
	in, err := p.placeOf(r.Context(), d.Group, d.Parent)
	if err == nil {
		id, err = p.writer(d, in)
	}
	switch {
	case err != nil, view.TextField.Problem != "", view.SubjectField.Problem != "":
	case !p.knowsForm(d.Token):
		d.Token, err = p.newToken(), errors.New("this form is from before the stick was unlocked, and may have been sent already; look in the group, check whom you write as, and then send it again")
	case web.Unwarned(r, p.LinkWarning(id)):
		err = errors.New("it was not sent; read the warning below first")
	case outside(in.group) != "" && r.PostFormValue("outside") != outside(in.group):
		err = errors.New("this group is also published outside Tor; tick the box below if you accept that")
	default:
		var work int
		if work, err = p.queue(id, d, in); err == nil {
			web.Done(w, r, fmt.Sprint("/me/work/", work), "")
			return
		}
	}
	view.Draft = d
	p.showDraft(w, r, in, view, err)
}

type draftRow struct {
	Token, Title, Identity, To string
	Group                      group
	Sending                    bool
}

func (p *part) drafts(w http.ResponseWriter, r *http.Request) {
	var rows []draftRow
	for _, d := range p.Vault().Drafts() {
		row := draftRow{Token: d.Token, Identity: d.Identity, Group: groupOf(d.Group), To: at(readPath+"/write", "draft", d.Token)}
		row.Title = markdown.Line(cmp.Or(d.Subject, d.Text), maxTitle)
		p.mu.Lock()
		_, row.Sending = p.sendings[d.Token]
		p.mu.Unlock()
		rows = append(rows, row)
	}
	show(w, r, "drafts.html", p.frame("Unsent drafts"), rows)
}

func (p *part) discard(w http.ResponseWriter, r *http.Request) {
	token := r.PostFormValue("draft")
	done(w, r, p.Change(func(v *vault.Vault) error { v.DropDraft(token); return nil }), youPath+"/drafts", "The draft is discarded.")
}
