package person

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/person"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

// sending is a draft that was handed to the desk. It stays once that has succeeded, so that the same form is never posted twice.
type sending struct {
	form [sha256.Size]byte
	work int
	// to is where the post can be seen.
	to string
}

func digest(d vault.Draft) [sha256.Size]byte { return sha256.Sum256(fmt.Appendf(nil, "%#v", d)) }

// queue keeps the draft in the vault until a node has the post, and gives the number of the work that sends it.
func (p *part) queue(id vault.Identity, d vault.Draft, in place) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if earlier, ok := p.sendings[d.Token]; ok && earlier.form == digest(d) {
		return earlier.work, nil
	} else if ok { // the browser went back, and the form now says something else
		d.Token = fmt.Sprintf("%s-%d", d.Token, earlier.work)
		if again, ok := p.sendings[d.Token]; ok {
			if again.form == digest(d) {
				return again.work, nil
			}
			d.Token = p.newToken()
		}
	}
	typed := digest(d)
	// The same Date gives the same Message-ID, so not even a post that is still under way is made twice.
	last, kept := p.draft(d.Token)
	if d.Date, d.SentAs = last.Date, last.SentAs; last != d {
		d.Date, d.SentAs = p.Now(), ""
	}
	if !kept && len(p.Vault().Drafts()) >= maxDrafts {
		return 0, fmt.Errorf("the stick keeps %d unsent drafts at most; in another tab, discard some under “You”", maxDrafts)
	}
	if err := p.Note(func(v *vault.Vault) error { v.KeepDraft(d); return nil }); err != nil {
		return 0, err
	}
	work := desk.Work{Title: "Sending your post", Then: at(readPath+"/sent", "draft", d.Token), Done: "It is posted.", Back: at(readPath+"/write", "draft", d.Token)}
	if person.NeedsApproval(in.group, id.Key.Public()) {
		work.Done = "It was sent to the moderators, and appears here once one of them approves it."
		if exportsTo(in.group) != "" {
			work.Done = "It was sent to the group's gateways, and appears here once one of them has passed it on. That often takes ten minutes or more."
		}
	}
	work.Do = func(ctx context.Context) error { return p.post(ctx, id, d, in) }
	number, err := p.Queue(work)
	if err == nil {
		p.sendings[d.Token] = sending{typed, number, in.path()}
	}
	return number, err
}

func (p *part) post(ctx context.Context, id vault.Identity, d vault.Draft, in place) error {
	a, err := p.earlier(ctx, d)
	if err == nil && a == nil {
		a, err = p.postAnew(ctx, id, d, in)
	}
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.sendings, d.Token)
		return fmt.Errorf("%w. Your text is kept as a draft", plainly(err))
	}
	return p.sent(id, d, in, a)
}

// earlier gives the post that the last try made, or nil if the node says that it has none.
func (p *part) earlier(ctx context.Context, d vault.Draft) (*article.Article, error) {
	if _, tried := article.ParseID(d.SentAs); !tried {
		return nil, nil
	}
	c, err := p.Client(ctx)
	var raw []byte
	if err == nil {
		defer c.Close()
		raw, err = c.Article(d.SentAs)
	}
	if errors.Is(err, onntp.ErrNoArticle) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("the box could not look whether the last try arrived (%w); try again in a few minutes", err)
	}
	return article.Read(raw)
}

func (p *part) postAnew(ctx context.Context, id vault.Identity, d vault.Draft, in place) (*article.Article, error) {
	if err := p.Clock(ctx); err != nil {
		return nil, err
	}
	// A node takes a Date for an hour (UN-RFC 0049 section 3.2), and postage needs some of that.
	if p.Now().Sub(d.Date).Abs() > article.MaxAhead/3 {
		d.Date = p.Now()
	}
	post := dock.Post{Draft: person.Compose(p.Vault(), id, d, in.parent), Key: id.Key}
	unpaid, err := article.Sign(ctx, post.Draft, id.Key, 0) // neither postage nor ripening changes the Message-ID
	if err != nil {
		return nil, err
	}
	d.SentAs = unpaid.ID.String()
	_ = p.Note(func(v *vault.Vault) error { v.KeepDraft(d); return nil }) // the desk outlives its work
	_ = p.Save()                                                          // postage can take minutes, and the stick may be pulled; the desk reports a stick that cannot be written
	p.Step("Signing and working out postage")
	if person.NeedsApproval(in.group, id.Key.Public()) {
		return p.Submit(ctx, post, in.group)
	}
	return p.Post(ctx, post)
}

// showSent leads to the post. It lets the page's script stop here, since that would lose the address's fragment.
func (p *part) showSent(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	to := p.sendings[r.FormValue("draft")].to
	p.mu.Unlock()
	if !web.Polling(r) {
		web.Done(w, r, cmp.Or(to, readPath+"/"), "")
	}
}

func (p *part) sent(id vault.Identity, d vault.Draft, in place, a *article.Article) error {
	if in.parent != nil && in.group.View != "chat" && !person.NeedsApproval(in.group, a.Author) {
		p.mu.Lock()
		s := p.sendings[d.Token]
		s.to = reader.PostPath(readPath, a.Group, a.ID)
		p.sendings[d.Token] = s
		p.mu.Unlock()
	}
	p.Used(id)
	return p.Note(func(v *vault.Vault) error { v.DropDraft(d.Token); v.RecordPost(id, a); return nil })
}
