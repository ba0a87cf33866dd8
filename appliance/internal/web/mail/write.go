package mailscreens

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/mail"
	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/vault"
)

const (
	// maxText leaves room in an article for the headers, the seal and base64.
	maxText       = 40_000
	maxDrafts     = 50
	maxReferences = 10
	maxQuoted     = 4000
)

type writeView struct {
	Identity, Token, References string
	From                        who
	To, Subject, Text           web.Field
	// Receiver is whom To stands for, if that is known. Elsewhere is set if that is not who is answered.
	Receiver                 *who
	Elsewhere                bool
	Contacts                 []web.Link
	Chat, Unmarked, WasDraft bool
	// Link warns that sending would link two identities.
	Link string
}

func (s *screens) draftAddress(v *visit, token string) string {
	return home + "/new?draft=" + s.handle(v, token)
}

func (s *screens) showForm(v *visit) {
	held := s.desk.Vault()
	_, signature := held.Sender(v.id)
	view := writeView{Token: rand.Text(), To: web.Field{Value: v.r.FormValue("to")}}
	if signature != "" {
		view.Text.Value = "\n\n-- \n" + signature
	}
	if handle := cmp.Or(v.r.FormValue("reply"), v.r.FormValue("with")); handle != "" {
		switch c, l := s.find(v, handle); {
		case l != nil:
			view.answer(*l)
		case c != nil:
			view.To.Value = inboxOf(c)
		default:
			v.gone()
			return
		}
	}
	if handle := v.r.FormValue("draft"); handle != "" {
		drafts := held.PrivateDrafts(v.id)
		i := slices.IndexFunc(drafts, func(p vault.Private) bool { return s.handle(v, p.Token) == handle })
		if i < 0 {
			v.gone()
			return
		}
		p := drafts[i]
		view.Token, view.References, view.Chat, view.Unmarked = p.Token, strings.Join(p.References, " "), p.Chat, p.Unmarked
		view.To.Value, view.Subject.Value, view.Text.Value = p.Inbox, p.Subject, p.Text
	}
	s.form(v, view, "")
}

// answer follows UN-RFC 0009 section 2.5, and UN-RFC 0028 section 3.4.
func (view *writeView) answer(l mail.Letter) {
	view.To.Value, view.Elsewhere = l.ReplyInbox(), mail.Owner(l.ReplyInbox()) != l.Partner()
	if view.Chat = l.Chat(); view.Chat {
		view.Text.Value = ""
		return
	}
	view.References = strings.Join(references(append(slices.Clone(l.References), l.ID.String())), " ")
	if view.Subject.Value = markdown.Line(l.Inner.Get("Subject"), maxSubject-len("Re: ")); !strings.HasPrefix(strings.ToLower(view.Subject.Value), "re:") {
		view.Subject.Value = "Re: " + view.Subject.Value
	}
	text, _, _ := textOf(l)
	text, _, _ = strings.Cut(text, "\r\n-- \r\n")
	var quote strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text) + "\n") {
		if quote.Len()+len(line) > maxQuoted {
			break
		}
		quote.WriteString("> " + line)
	}
	view.Text.Value = quote.String() + view.Text.Value
}

// references keeps the first and the latest of those that are Message-IDs.
func references(all []string) []string {
	all = slices.DeleteFunc(all, func(text string) bool { _, ok := article.ParseID(text); return !ok })
	if len(all) > maxReferences {
		all = slices.Delete(all, 1, len(all)-maxReferences+1)
	}
	return all
}

func (s *screens) form(v *visit, view writeView, problem string) {
	held := s.desk.Vault()
	from, _ := held.Sender(v.id)
	contacts := mail.Contacts(held)
	view.Identity, view.From = v.identity(), who{Name: markdown.Line(from, maxName), Fingerprint: v.identity()}
	view.WasDraft = slices.ContainsFunc(held.PrivateDrafts(v.id), func(p vault.Private) bool { return p.Token == view.Token })
	view.Subject.Name, view.Subject.Label, view.Link = "subject", "Subject", s.desk.LinkWarning(v.id)
	for _, c := range contacts {
		view.Contacts = append(view.Contacts, web.Link{To: c.Name, Text: c.Key.Fingerprint()})
	}
	if inbox, err := mail.Resolve(view.To.Value, contacts); err == nil {
		to := &mail.Conversation{Partner: mail.Owner(inbox)}
		if i := slices.IndexFunc(contacts, func(c mail.Contact) bool { return c.Key.Fingerprint() == to.Partner }); i >= 0 {
			to.Contact = contacts[i].Name
		} else if known, _ := s.find(v, s.handle(v, to.Partner)); known != nil {
			to = known
		}
		view.Receiver = new(whoIs(to))
	}
	frame := s.frame("Write privately", toList())
	frame.Problem = problem
	s.write().Show(v.w, v.r, frame, view)
}

// check marks what keeps the form from being sent. A draft may lack anything, and is only bounded.
func (view *writeView) check(p *vault.Private, contacts []mail.Contact, sending bool) bool {
	if inbox, err := mail.Resolve(view.To.Value, contacts); err == nil {
		p.Inbox = inbox
	} else if sending || len(p.Inbox) > maxSubject {
		view.To.Problem = err.Error()
	}
	switch {
	case utf8.RuneCountInString(p.Subject) > maxSubject:
		view.Subject.Problem = fmt.Sprintf("a subject has at most %d characters; shorten it", maxSubject)
	case sending && !p.Chat && p.Subject == "": // UN-RFC 0028 section 3.3
		view.Subject.Problem = "a post needs a subject; give one, or send it as a chat line"
	case sending && p.Chat && p.Subject != "":
		view.Subject.Problem = "a chat line has no subject; remove it, or send this as a post"
	}
	if size := len(p.Text) + strings.Count(p.Text, "\n"); size > maxText {
		view.Text.Problem = fmt.Sprintf("the text takes %s, and a private post holds %s; send it in parts", web.Size(int64(size)), web.Size(maxText))
	} else if sending && keys.TrimSpace(p.Text) == "" {
		view.Text.Problem = "write something first"
	}
	return view.To.Problem+view.Subject.Problem+view.Text.Problem == ""
}

func (s *screens) takeForm(v *visit) {
	field := func(name string) string {
		return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(strings.ToValidUTF8(v.r.PostFormValue(name), "\ufffd"))
	}
	view := writeView{
		Token: markdown.Line(field("token"), maxName), References: field("references"), Chat: field("kind") == "chat", Unmarked: field("unmarked") != "",
		To: web.Field{Value: field("to")}, Subject: web.Field{Value: field("subject")}, Text: web.Field{Value: field("text")},
	}
	p := vault.Private{
		Token: view.Token, From: v.identity(), Inbox: view.To.Value, Subject: strings.Join(keys.Fields(view.Subject.Value), " "),
		Text: strings.TrimRight(view.Text.Value, "\n") + "\n", ContentType: mail.PlainType, Chat: view.Chat, Unmarked: view.Unmarked, Date: s.desk.Now(),
	}
	held, action := s.desk.Vault(), field("do")
	if held.Preferences(v.id).Markdown {
		p.ContentType = mail.MarkdownType
	}
	if !p.Chat {
		p.References = references(keys.Fields(view.References))
	}
	var err error
	switch {
	case action == "discard":
		err = s.keep(v, "The draft is deleted.", func(v *vault.Vault) error { v.DropPrivateDraft(p.Token); return nil })
	case !view.check(&p, mail.Contacts(held), action != "keep"):
		s.form(v, view, "nothing was sent; the cause is marked below")
	case action == "keep":
		err = s.keep(v, "The draft is on your stick.", func(held *vault.Vault) error { return keepDraft(held, v.id, p.Token, p) })
	case web.Unwarned(v.r, s.desk.LinkWarning(v.id)):
		s.form(v, view, "nothing was sent; read the warning below first")
	default:
		err = s.send(v, p)
	}
	if err != nil {
		s.form(v, view, err.Error())
	}
}

func (s *screens) keep(v *visit, done string, change func(*vault.Vault) error) error {
	err := s.desk.Note(change)
	if err == nil {
		err = s.desk.Save()
	}
	if err == nil {
		web.Done(v.w, v.r, home, done)
	}
	return err
}

// keepDraft puts p in place of the draft that its form was filled from.
func keepDraft(v *vault.Vault, id vault.Identity, form string, p vault.Private) error {
	for _, old := range v.PrivateDrafts(id) {
		if (old.Token == form || old.Token == p.Token) && digest(old) == digest(p) {
			p.ID, p.To, p.Findable, p.Date = old.ID, old.To, old.Findable, old.Date // it may have arrived
		}
	}
	if v.DropPrivateDraft(form); len(v.PrivateDrafts(id)) >= maxDrafts {
		return fmt.Errorf("you have %d drafts already; delete some in another tab, and try again", maxDrafts)
	}
	v.KeepPrivateDraft(p)
	return nil
}

func digest(p vault.Private) string {
	hash := keys.Hash("unseenet-box mail form", fmt.Appendf(nil, "%q %q %q %q %t", p.From, p.Inbox, p.Subject, p.Text, p.Chat))
	return keys.B32(hash[:10])
}

// send takes a form only once. The same form with other words, as after Back, is another letter.
func (s *screens) send(v *visit, p vault.Private) error {
	form, then := p.Token, s.talkAddress(v, mail.Owner(p.Inbox))
	if p.Chat {
		then += "?chatting"
	}
	origin, _, _ := strings.Cut(form, "-")
	p.Token = origin + "-" + digest(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	if progress, known := s.desk.Progress(s.sending[p.Token]); !known || progress.Problem != "" {
		if slices.ContainsFunc(s.desk.Vault().Sent(v.id), func(sent vault.Private) bool { return sent.Token == p.Token }) {
			web.Done(v.w, v.r, then, "That was sent already.")
			return nil
		}
		if err := s.desk.Note(func(held *vault.Vault) error { return keepDraft(held, v.id, form, p) }); err != nil {
			return err
		}
		number, err := s.desk.Queue(desk.Work{
			Title: "Sending your private post", Do: func(ctx context.Context) error { return s.box.SendDraft(ctx, v.id, p.Token) },
			Then: then, Done: "Sent.", Back: s.draftAddress(v, p.Token),
		})
		if err != nil {
			return err
		}
		s.sending[p.Token] = number
	}
	http.Redirect(v.w, v.r, fmt.Sprint("/me/work/", s.sending[p.Token]), http.StatusSeeOther)
	return nil
}
