// Package mailscreens shows a person their private posts, and lets them write.
package mailscreens

import (
	"context"
	"crypto/rand"
	"embed"
	"net/http"
	"sync"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/mail"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/vault"
)

//go:embed *.html
var files embed.FS

const (
	home = "/me/mail"
	// reader is where links in a text lead, and has the stylesheet for it.
	reader = "/me/read"
)

type screens struct {
	desk *desk.Desk
	box  *mail.Mailbox
	// salt makes the addresses, which browsers remember, say nothing once the desk has ended.
	salt string

	list    func() web.Screen[listView]
	talk    func() web.Screen[talkView]
	write   func() web.Screen[writeView]
	confirm func() web.Screen[deleteView]

	mu sync.Mutex
	// sending gives the Work of each form that has been sent.
	sending map[string]int
}

func screen[T any](name string) func() web.Screen[T] {
	return sync.OnceValue(func() web.Screen[T] { return web.NewScreen[T](files, name, "parts.html") })
}

// Part gives a desk the screens under /me/mail, and fetches private posts at each docking.
func Part(d *desk.Desk) {
	s := &screens{
		desk: d, box: mail.New(d), salt: rand.Text(), sending: map[string]int{},
		list: screen[listView]("list.html"), talk: screen[talkView]("talk.html"), write: screen[writeView]("write.html"), confirm: screen[deleteView]("delete.html"),
	}
	d.AfterSync(s.box.AfterSync)
	d.Tab(home, "Private posts")
	for pattern, handler := range map[string]func(*visit){
		"GET " + home:                  s.showList,
		"POST " + home + "/fetch":      s.fetch,
		"GET " + home + "/with/{who}":  s.showTalk,
		"GET " + home + "/new":         s.showForm,
		"POST " + home + "/new":        s.takeForm,
		"GET " + home + "/delete/{it}": s.askToDelete,
		"POST " + home + "/delete":     s.delete,
	} {
		d.Handle(pattern, s.serve(handler))
	}
}

// visit is one request, for one identity.
type visit struct {
	w    http.ResponseWriter
	r    *http.Request
	id   vault.Identity
	view mail.View
	// unreadable is why the stick's posts cannot be shown. Writing works all the same.
	unreadable error
}

// serve goes by the form for a POST, since another tab may have chosen another identity.
func (s *screens) serve(handler func(*visit)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, ok := s.desk.Chosen()
		if r.Method == http.MethodPost {
			ok = false
			for _, each := range s.desk.Identities() {
				if each.Key.Public().Fingerprint() == r.PostFormValue("identity") {
					id, ok = each, true
				}
			}
		}
		if !ok {
			web.Fail(w, r, http.StatusNotFound, "There is no such identity", "This stick has no identity for that. If you were writing, go back in the browser and copy your text.")
			return
		}
		view, err := s.box.View(id)
		handler(&visit{w, r, id, view, err})
	}
}

func (v *visit) identity() string { return v.id.Key.Public().Fingerprint() }

func (v *visit) gone() {
	web.Fail(v.w, v.r, http.StatusNotFound, "That is not here", "It was deleted, or the address is from another identity or an earlier unlocking. Open Private posts again.")
}

// handle stands for a fingerprint or a Message-ID in an address.
func (s *screens) handle(v *visit, of string) string {
	hash := keys.Hash("unseenet-box mail address", []byte(s.salt), []byte(v.identity()), []byte(of))
	return keys.B32(hash[:10])
}

func (s *screens) talkAddress(v *visit, partner string) string {
	return home + "/with/" + s.handle(v, partner)
}

// find gives the conversation with a handle, or the letter with it and its conversation.
func (s *screens) find(v *visit, handle string) (*mail.Conversation, *mail.Letter) {
	for _, c := range v.view.Conversations {
		if s.handle(v, c.Partner) == handle {
			return c, nil
		}
	}
	for _, c := range v.view.Conversations {
		for _, l := range c.Letters {
			if s.handle(v, l.ID.String()) == handle {
				return c, &l
			}
		}
	}
	return nil, nil
}

func (s *screens) frame(title string, back web.Link) web.Frame {
	frame := s.desk.Frame(title)
	frame.Back, frame.Style = back, reader+"/style.css"
	return frame
}

func toList() web.Link { return web.Link{To: home, Text: "Private posts"} }

func (s *screens) fetch(v *visit) {
	s.desk.Begin(v.w, v.r, desk.Work{
		Title: "Looking for new posts", Do: func(ctx context.Context) error { return s.box.Fetch(ctx, v.id) },
		Then: home, Back: home, Done: "All that the box has for you is on your stick.",
	})
}
