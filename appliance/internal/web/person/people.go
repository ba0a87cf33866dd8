package person

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/person"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/names"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

// who is never shown without the fingerprint, since anybody can take any name (UN-RFC 0003 section 2).
type who struct{ Name, Fingerprint string }

// named prefers a contact's name. Any other must not look certified, since that may have been withdrawn (UN-RFC 0029 section 7).
func (p *part) named(key keys.Public, claimed string) who {
	return who{cmp.Or(markdown.Line(cmp.Or(p.Author(key).Name, names.Uncertified(claimed)), maxName), "No name"), key.Fingerprint()}
}

// whoIs takes an ID of any list of people: a key, a fingerprint, or what another program has left there.
func (p *part) whoIs(id, claimed string) who {
	if key, err := keys.ParsePublic(id); err == nil {
		return p.named(key, claimed)
	}
	return who{cmp.Or(markdown.Line(names.Uncertified(claimed), maxName), "No name"), markdown.Line(id, len("ph5fc5hop5232qsz"))}
}

// keyOf gives the key of somebody who is followed, or else their fingerprint.
func keyOf(fingerprint string, followed canon.Value) string {
	text, _ := followed.Get("key").Str()
	if key, err := keys.ParsePublic(text); err == nil && key.Fingerprint() == fingerprint {
		return text
	}
	return fingerprint
}

type personRow struct {
	Who who
	To  string
}

type peopleList struct {
	Heading, Empty string
	Rows           []personRow
}

type peopleView struct {
	Lists []peopleList
	Key   web.Field
}

func (p *part) people(w http.ResponseWriter, r *http.Request) { p.showPeople(w, r, "", nil) }

func (p *part) showPeople(w http.ResponseWriter, r *http.Request, typed string, refusal error) {
	v := p.learn().vault
	list := func(list state.List, heading, empty string) peopleList {
		out := peopleList{Heading: heading, Empty: empty}
		for id, fields := range v.Entries(list) {
			label, _ := fields.Get("label").Str()
			if list == state.Following {
				label, _ = fields.Get("name").Str()
				id = keyOf(id, fields)
			}
			out.Rows = append(out.Rows, personRow{p.whoIs(id, label), at(youPath+"/person", "key", id)})
		}
		slices.SortFunc(out.Rows, func(a, b personRow) int {
			return cmp.Or(strings.Compare(strings.ToLower(a.Who.Name), strings.ToLower(b.Who.Name)), strings.Compare(a.To, b.To))
		})
		return out
	}
	view := peopleView{Lists: []peopleList{
		list(state.Contacts, "Contacts", "None yet. Give somebody a name of your own, and nobody else can pass for them."),
		list(state.Following, "Followed", "Nobody yet. Following somebody subscribes you to their feeds."),
		list(state.Ignored, "Ignored", "Nobody."), list(state.Hidden, "Hidden profiles", "None."), list(state.ClosedChats, "Closed chats", "None."),
	}, Key: web.Field{
		Name: "key", Label: "Add somebody by their key", Value: typed, Problem: problem(refusal), Required: true,
		Help: "It begins with “ed25519:”. Or press “Author” under any post of theirs.",
	}}
	frame := p.frame("People")
	if refusal != nil {
		frame.Problem = "nobody was found; see below"
	}
	show(w, r, "people.html", frame, view)
}

func (p *part) findPerson(w http.ResponseWriter, r *http.Request) {
	typed := r.PostFormValue("key")
	key, err := keys.ParsePublic(strings.ToLower(strings.Join(strings.Fields(typed), "")))
	switch {
	case err == nil:
		web.Done(w, r, at(youPath+"/person", "key", key.String()), "")
	case strings.Contains(typed, "@"):
		p.showPeople(w, r, typed, errors.New("the box looks up no registered names; ask them for their key"))
	default:
		p.showPeople(w, r, typed, fmt.Errorf("that is no key (%w); copy the whole of it", err))
	}
}

// toggle is one thing that can be so or not about somebody.
type toggle struct {
	List          state.List
	On            bool
	Heading, Help string
	Do, Undo      string
}

type personView struct {
	Who who
	// ID is their key, unless only something else is known. Claimed is the name in a post of theirs.
	ID, Claimed, Mail string
	HasKey, Self      bool
	Contact, Followed bool
	Name              web.Field
	Toggles           []toggle
	Feeds             []group
	// Personal are their own feed and site. Unasked is set if the box would have to ask the network for them.
	Personal []reader.PersonalGroup
	Unasked  bool
}

// followedAs gives the ID under which the list of people followed would have somebody.
func followedAs(id string) string {
	if key, err := keys.ParsePublic(id); err == nil {
		return key.Fingerprint()
	}
	return id
}

func (p *part) person(w http.ResponseWriter, r *http.Request) {
	view := personView{ID: r.FormValue("key")}
	if post := r.FormValue("post"); post != "" {
		if a := p.articles(r.Context(), post)[post]; a != nil && a.Author.String() == view.ID {
			view.Claimed = markdown.Line(names.Uncertified(a.Get("From")), maxName)
		}
	}
	name, _ := p.Vault().Entries(state.Contacts)[view.ID].Get("name").Str()
	view.Name.Value = cmp.Or(name, view.Claimed)
	p.showPerson(w, r, view)
}

func (p *part) showPerson(w http.ResponseWriter, r *http.Request, view personView) {
	k := p.learn()
	has := func(list state.List) bool { return k.vault.Entries(list)[view.ID].Exists() }
	if key, err := keys.ParsePublic(view.ID); err == nil {
		view.HasKey, view.Mail = true, at("/me/mail/new", "to", key.String())
		_, view.Self = k.owner(key)
		personal, _ := p.library.Personal(r.Context(), key.Fingerprint()) // the rest works while the node is away
		view.Personal, view.Unasked = reader.PersonalGroups(readPath, personal), personal.Unasked
	}
	label, _ := k.ignored[view.ID].Get("label").Str()
	followed := k.vault.Entries(state.Following)[followedAs(view.ID)]
	followedName, _ := followed.Get("name").Str()
	view.Who, view.Contact, view.Followed = p.whoIs(view.ID, cmp.Or(view.Claimed, label, followedName)), has(state.Contacts), followed.Exists()
	view.Name.Name, view.Name.Label, view.Name.Help = "name", "Your name for them", "Only you see it. It takes the place of whatever name their posts claim."
	for _, feed := range person.Texts(followed.Get("feeds")) {
		view.Feeds = append(view.Feeds, groupOf(feed))
	}
	view.Toggles = slices.DeleteFunc([]toggle{
		{state.Following, view.Followed, "Followed", "Following subscribes you to their feeds. They are not told.", "Follow", "Stop following"},
		{state.Ignored, has(state.Ignored), "Ignored", "Ignoring keeps all that they write out of your sight. They are not told.", "Ignore", "Stop ignoring"},
		{state.Hidden, has(state.Hidden), "Profile hidden", "Hiding their profile keeps its text and picture out of your Unseenet programs.", "Hide profile", "Show profile"},
		{state.ClosedChats, has(state.ClosedChats), "Chat closed", "Closing takes your private chat off the list until one of you writes again.", "Close chat", "Open chat"},
	}, func(t toggle) bool { return !t.On && (!view.HasKey || view.Self) })
	frame := p.frame("A person")
	if frame.Back, frame.OwnHeading = (web.Link{To: youPath + "/people", Text: "People"}), true; view.Name.Problem != "" {
		frame.Problem = "the name was not saved; see below"
	}
	show(w, r, "person.html", frame, view)
}

func (p *part) changePerson(w http.ResponseWriter, r *http.Request) {
	id, list := r.PostFormValue("key"), state.List(r.PostFormValue("list"))
	key, err := keys.ParsePublic(id)
	_, self := p.learn().owner(key)
	name, fields := person.Line(r.PostFormValue("name")), canon.Object()
	switch {
	case list == state.Subscribed || !slices.Contains(state.BasicLists(), list):
		refuse(w, r, errors.New("the form names no list; go back, and load the page again"))
	case r.PostFormValue("on") == "":
		done(w, r, p.change(r.Context(), func(v *vault.Vault, now time.Time) error {
			if list == state.Following {
				return person.Unfollow(v, followedAs(id), now)
			}
			return v.Drop(list, id, now)
		}), at(youPath+"/person", "key", id), "Changed.")
	case err != nil || self:
		refuse(w, r, errors.New("that takes somebody else's whole key"))
	case list == state.Following:
		p.follow(w, r, key)
	case list == state.Contacts && (name == "" || utf8.RuneCountInString(name) > maxTitle):
		p.showPerson(w, r, personView{ID: id, Name: web.Field{Value: name, Problem: fmt.Sprintf("give a name of up to %d characters", maxTitle)}})
	default:
		switch list {
		case state.Contacts:
			fields = fields.With("name", canon.String(name))
		case state.Ignored:
			fields = fields.With("label", canon.String(markdown.Line(cmp.Or(name, key.Fingerprint()), maxName)))
		case state.ClosedChats:
			// A time that is ahead would hide new lines.
			fields, err = fields.With("since", canon.String(state.Time(p.Now()))), p.Clock(r.Context())
		default:
		}
		if err == nil {
			err = p.change(r.Context(), func(v *vault.Vault, now time.Time) error { return v.Put(list, key.String(), fields, now) })
		}
		if chosen, ok := p.Chosen(); ok && err == nil && list == state.Contacts {
			p.Used(chosen)
		}
		done(w, r, err, at(youPath+"/person", "key", key.String()), "Changed.")
	}
}

// follow is slow, since the box may have to ask the network for the feeds.
func (p *part) follow(w http.ResponseWriter, r *http.Request, key keys.Public) {
	here := at(youPath+"/person", "key", key.String())
	p.Begin(w, r, desk.Work{Title: "Looking for their feeds", Then: here, Back: here, Done: "You follow them.", Do: func(ctx context.Context) error {
		c, err := p.Client(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		feeds, err := person.FeedsOf(c, key, p.Now())
		if err != nil {
			return fmt.Errorf("the box could not look for their feeds (%w); try again in a few minutes", err)
		}
		return p.change(ctx, func(v *vault.Vault, now time.Time) error { return person.Follow(v, key, feeds, now) })
	}})
}
