package person

import (
	"context"
	"errors"
	"net/http"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/article"
	"unseenet-box/internal/vault"
)

// ownPost gives the post that a request names, with the identity that wrote it. Any other signing the cancel would link the two.
func (p *part) ownPost(r *http.Request) (place, vault.Identity, error) {
	in, err := p.placeOf(r.Context(), r.FormValue("group"), r.FormValue("post"))
	if err != nil {
		return in, vault.Identity{}, err
	} else if in.parent == nil {
		return in, vault.Identity{}, reading.ErrNoPost
	}
	id, own := p.learn().owner(in.parent.Author)
	if !own {
		err = errors.New("only a post of your own can be withdrawn here")
	}
	return in, id, err
}

type withdrawView struct{ Group, Post, Excerpt, Back, Link string }

func (p *part) askToWithdraw(w http.ResponseWriter, r *http.Request) {
	in, id, err := p.ownPost(r)
	if err != nil {
		refuse(w, r, err)
		return
	}
	p.showWithdraw(w, r, in, id, "")
}

// showWithdraw says that it is best effort (UN-RFC 0004 section 7.3).
func (p *part) showWithdraw(w http.ResponseWriter, r *http.Request, in place, id vault.Identity, refusal string) {
	frame := p.frame("Withdraw this post?")
	frame.Back, frame.Problem = web.Link{To: in.path(), Text: in.group.Name}, refusal
	show(w, r, "withdraw.html", frame, withdrawView{in.group.Group, in.parent.ID.String(), excerptOf(in.parent), in.path(), p.LinkWarning(id)})
}

func excerptOf(post *reading.Post) string {
	const length = 240
	return markdown.Excerpt(post.Body, markdown.StyleOf(post.Get("Content-Type"), post.Chat), length)
}

func (p *part) withdraw(w http.ResponseWriter, r *http.Request) {
	in, id, err := p.ownPost(r)
	if err != nil {
		refuse(w, r, err)
		return
	}
	if web.Unwarned(r, p.LinkWarning(id)) {
		p.showWithdraw(w, r, in, id, "it was not withdrawn; read the warning below first")
		return
	}
	draft := article.Draft(in.group.Group, p.Now(), "").With("Control", "cancel "+in.parent.ID.String())
	p.Begin(w, r, desk.Work{
		Title: "Withdrawing your post", Then: reader.GroupPath(readPath, in.group.Group), Done: "It is withdrawn.", Back: in.path(),
		Do: func(ctx context.Context) error {
			_, err := p.Post(ctx, dock.Post{Draft: draft, Key: id.Key})
			return plainly(err)
		},
	})
}
