package mailscreens

import (
	"cmp"
	"crypto/rand"
	"html/template"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"unseenet-box/appliance/internal/mail"
	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/names"
)

const (
	maxName, maxSubject, maxExcerpt = 64, 200, 140
	// A page has few, since a hostile text is slow to render.
	rowsInPage, lettersInPage = 30, 20
)

// who has no Fingerprint if it is anonymous.
type who struct {
	Name, Fingerprint string
	Contact           bool
}

func whoIs(c *mail.Conversation) who {
	if c.Partner == "" {
		return who{Name: "Anonymous"}
	}
	name := cmp.Or(markdown.Line(c.Contact, maxName), markdown.Line(names.Uncertified(c.Claimed), maxName), "No name")
	return who{name, c.Partner, c.Contact != ""}
}

// textOf says what a letter is whose body is not for people.
func textOf(l mail.Letter) (text string, style markdown.Style, note string) {
	switch media := l.Inner.MediaType(); {
	case strings.EqualFold(l.Inner.Get("Message-Kind"), "reaction"):
		return "", markdown.Plain, "Reacted with " + markdown.Line(l.Inner.Get("Reaction"), maxName)
	case media != "" && media != "application/json" && !strings.HasPrefix(media, "text/"):
		return "", markdown.Plain, "This is for an Unseenet program, and the box cannot show it: " + markdown.Line(media, maxName)
	}
	return l.Inner.Body, markdown.StyleOf(l.Inner.Get("Content-Type"), l.Chat()), ""
}

func subjectOf(l mail.Letter) string {
	if l.Chat() {
		return ""
	}
	return markdown.Line(l.Inner.Get("Subject"), maxSubject)
}

type listView struct {
	Identity, Key string
	HasInbox      bool
	// Apart is set for the list of what is set aside, and Aside counts that.
	Apart        bool
	Aside        int
	Rows         []row
	Drafts       []web.Link
	Newer, Older string
	Used, Room   int64
	Damaged      int64
	Strangers    bool
}

func (listView) Folder() string { return mail.Folder }
func (v listView) Tight() bool  { return v.Used > v.Room/4*3 }

type row struct {
	To, Subject, Excerpt, Why string
	Who                       who
	Date                      time.Time
	Unread                    int
	Chat, Own                 bool
}

func why(aside mail.Aside) string {
	return [...]string{mail.Ignored: "Ignored", mail.Closed: "Chat closed", mail.Unripe: "Key not ripe enough"}[aside]
}

// page cuts a list that has the newest first.
func page[T any](v *visit, all []T, size int, address string) (some []T, newer, older string) {
	number, _ := strconv.Atoi(v.r.FormValue("page"))
	number = max(0, min(number, (len(all)-1)/size))
	if number > 0 {
		newer = address + "page=" + strconv.Itoa(number-1)
	}
	if (number+1)*size < len(all) {
		older = address + "page=" + strconv.Itoa(number+1)
	}
	return all[number*size : min(len(all), (number+1)*size)], newer, older
}

func (s *screens) showList(v *visit) {
	key, vault := v.id.Key.Public(), s.desk.Vault()
	view := listView{
		Identity: v.identity(), Key: key.String(), HasInbox: vault.Manifest(mail.InboxOf(key)).Exists(),
		Apart: v.r.URL.Query().Has("aside"), Used: int64(v.view.Used), Room: mail.Room, Damaged: int64(v.view.Damaged),
	}
	frame, address := s.frame("Private posts", web.Link{}), home+"?"
	if view.Apart {
		frame, address = s.frame("Set aside", toList()), home+"?aside&"
	}
	if v.unreadable != nil {
		frame.Problem = v.unreadable.Error()
	}
	var listed []*mail.Conversation
	for _, c := range v.view.Conversations {
		if view.Strangers = view.Strangers || c.Stranger; c.Aside != mail.Listed {
			view.Aside++
		}
		if view.Apart == (c.Aside != mail.Listed) {
			listed = append(listed, c)
		}
	}
	listed, view.Newer, view.Older = page(v, listed, rowsInPage, address)
	for _, c := range listed {
		last := c.Letters[len(c.Letters)-1]
		r := row{To: s.talkAddress(v, c.Partner), Who: whoIs(c), Why: why(c.Aside), Date: last.Date, Chat: last.Chat(), Own: last.To != ""}
		if !view.Apart {
			text, style, note := textOf(last)
			r.Subject, r.Excerpt, r.Unread = subjectOf(last), cmp.Or(note, markdown.Excerpt(text, style, maxExcerpt)), len(c.Unread)
		}
		view.Rows = append(view.Rows, r)
	}
	for _, p := range vault.PrivateDrafts(v.id) {
		view.Drafts = append(view.Drafts, web.Link{To: s.draftAddress(v, p.Token), Text: cmp.Or(markdown.Line(cmp.Or(p.Subject, p.Text), maxName), "An empty draft")})
	}
	s.list().Show(v.w, v.r, frame, view)
}

type talkView struct {
	Identity, Token, Handle string
	Who                     who
	Why, Link               string
	// Inbox is where a new letter goes, and Person the page about them.
	Inbox, Person string
	// Chatting brings the person back to the end, for their next line.
	Chatting     bool
	Letters      []letterView
	Newer, Older string
}

type letterView struct {
	Handle, Subject, Note     string
	Who                       who
	Date                      time.Time
	Body                      template.HTML
	Chat, Own, Unread, Answer bool
	Files                     bool
}

func (s *screens) showTalk(v *visit) {
	c, _ := s.find(v, v.r.PathValue("who"))
	if c == nil {
		v.gone()
		return
	}
	view := talkView{Identity: v.identity(), Token: rand.Text(), Handle: s.handle(v, c.Partner), Who: whoIs(c), Why: why(c.Aside), Inbox: inboxOf(c)}
	if view.Chatting = v.r.URL.Query().Has("chatting"); c.Key != nil {
		view.Person = "/me/you/person?key=" + url.QueryEscape(c.Key.String())
	}
	view.Link = s.desk.LinkWarning(v.id)
	shown := slices.Clone(c.Letters)
	slices.Reverse(shown)
	shown, view.Newer, view.Older = page(v, shown, lettersInPage, s.talkAddress(v, c.Partner)+"?")
	for _, l := range slices.Backward(shown) {
		text, style, note := textOf(l)
		one := letterView{
			Handle: s.handle(v, l.ID.String()), Subject: subjectOf(l), Note: note, Who: view.Who, Date: l.Date, Body: markdown.HTML(text, style, reader),
			Chat: l.Chat(), Own: l.To != "", Unread: c.Unread[l.ID], Answer: l.To == "" && l.ReplyInbox() != "" && (!l.Chat() || c.Partner == ""),
			Files: l.Inner.Has("Attachment-1"),
		}
		if one.Own {
			one.Who = who{Name: "You", Fingerprint: v.identity()}
		}
		view.Letters = append(view.Letters, one)
	}
	_ = s.box.MarkRead(v.id, v.view, shown) // fails only once the stick is locked
	frame := s.frame("A conversation", toList())
	frame.OwnHeading = true
	s.talk().Show(v.w, v.r, frame, view)
}

// inboxOf is the partner's own: one that a letter names is used only for the answer to it, where the form shows it.
func inboxOf(c *mail.Conversation) string {
	for _, l := range slices.Backward(c.Letters) {
		if inbox := l.ReplyInbox(); c.Partner != "" && mail.Owner(inbox) == c.Partner {
			return inbox
		}
	}
	if c.Key == nil {
		return ""
	}
	return mail.InboxOf(*c.Key)
}
