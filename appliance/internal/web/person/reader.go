package person

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/person"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

// known is the vault as one request found it, laid out for the reader's many questions.
type known struct {
	vault                                  *vault.Vault
	subscribed, contacts, ignored, threads map[string]canon.Value
	own                                    []vault.Identity
	// chosen is nil for a vault without identities.
	chosen *vault.Identity
	// marks has a vault.ReadMarks for each group that was asked about.
	marks sync.Map
}

func (p *part) learn() *known {
	v := p.Vault()
	k := &known{
		vault: v, own: p.Identities(), subscribed: v.Entries(state.Subscribed),
		contacts: v.Entries(state.Contacts), ignored: v.Entries(state.Ignored), threads: v.Entries(state.Threads),
	}
	if id, ok := p.Chosen(); ok {
		k.chosen = &id
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.known = k
	return k
}

func (p *part) knows() *known {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known
}

func (k *known) owner(key keys.Public) (vault.Identity, bool) {
	for _, id := range k.own {
		if id.Key.Public() == key {
			return id, true
		}
	}
	return vault.Identity{}, false
}

func (k *known) ignores(key keys.Public) bool { return k.ignored[key.String()].Exists() }

// read passes a request to the reader, which is made anew when the chosen identity changes the tabs.
func (p *part) read(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == readPath+"/" && p.awaitsState() { // UN-RFC 0044 section 7.3
		web.Done(w, r, "/me/", "Your groups are shown once the box has fetched your state.")
		return
	}
	p.learn()
	if r.Method == http.MethodGet {
		p.lookUpFeeds(r.Context())
	}
	tabs := p.Frame("").Tabs
	p.mu.Lock()
	if p.screens == nil || !slices.Equal(tabs, p.tabs) {
		routes := web.NewRoutes()
		reader.Add(routes, reader.Options{Prefix: readPath, Section: web.Sticks, Tabs: tabs, Library: p.library, Now: p.Now, Person: p})
		p.screens, p.tabs = routes, tabs
	}
	screens := p.screens
	p.mu.Unlock()
	screens.ServeHTTP(w, r)
}

// awaitsState is true until the docking, which is a desk's first work, has synced or given up.
func (p *part) awaitsState() bool {
	docking, ok := p.Progress(1)
	return ok && !docking.Ended && slices.ContainsFunc(p.Overview().Identities, func(id desk.Standing) bool { return id.Default && id.Report.Name == "" })
}

// lookUpFeeds lets subscribed feeds open without the question, since to subscribe is to ask for them.
func (p *part) lookUpFeeds(ctx context.Context) {
	const again, patience = 30 * time.Minute, 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for group := range p.knows().subscribed {
		p.mu.Lock()
		due := ctx.Err() == nil && manifest.IsKeyBound(group) && p.Now().Sub(p.lookedUp[group]).Abs() > again
		if due {
			p.lookedUp[group] = p.Now()
		}
		p.mu.Unlock()
		if due {
			_ = p.library.LookUp(ctx, group) // its own screen says what is wrong
		}
	}
}

// Groups and the methods below make the part a reader.Person.
func (p *part) Groups() []string { return slices.Sorted(maps.Keys(p.knows().subscribed)) }

// Author takes no notice of hidden keys: that hides a profile, and not the posts (UN-RFC 0044 section 4.2).
func (p *part) Author(key keys.Public) reader.Acquaintance {
	k := p.knows()
	name, _ := k.contacts[key.String()].Get("name").Str()
	_, self := k.owner(key)
	return reader.Acquaintance{Name: name, Ignored: k.ignores(key), Self: self}
}

func (p *part) IsRead(group string, post reading.Stamp) bool {
	k := p.knows()
	marks, ok := k.marks.Load(group)
	if !ok {
		marks, _ = k.marks.LoadOrStore(group, k.vault.ReadMarks(group))
	}
	held, _ := marks.(vault.ReadMarks)
	return held.Covers(post.ID, post.Date)
}

func (p *part) Shown(group string, posts []reading.Stamp) {
	if posts = slices.DeleteFunc(slices.Clone(posts), func(post reading.Stamp) bool { return p.IsRead(group, post) }); len(posts) == 0 {
		return
	}
	_ = p.Note(func(v *vault.Vault) error { person.MarkRead(v, group, posts); return nil }) // only a stick that has been locked refuses
	p.mu.Lock()
	defer p.mu.Unlock()
	p.marked[group] = true
}

func (p *part) Thread(first article.ID) (watched, ignored bool) {
	is := p.knows().threads[first.String()].Get("is")
	return is.Is(person.Watched), is.Is(person.Ignored)
}

func (p *part) ListActions() []reader.Action {
	actions := []reader.Action{{Text: "Timeline", To: readPath + "/timeline"}, {Text: "Watched threads", To: youPath + "/threads"}}
	if len(p.knows().vault.Drafts()) > 0 {
		actions = append(actions, reader.Action{Text: "Unsent drafts", To: youPath + "/drafts"})
	}
	return actions
}

func (k *known) mayWrite(g *manifest.Manifest, reply bool) bool {
	return k.chosen != nil && person.MayWrite(g, k.chosen.Key.Public(), reply) == nil
}

func (p *part) GroupActions(g *manifest.Manifest) (actions []reader.Action) {
	k := p.knows()
	if k.mayWrite(g, false) {
		// Only what the group takes is offered (UN-RFC 0028 section 6.1).
		if g.Chats && (g.View == "chat" || !g.Posts) {
			actions = append(actions, reader.Action{Text: "Say something", To: at(readPath+"/write", "group", g.Group, "kind", "chat"), Primary: true})
		}
		if g.Posts {
			actions = append(actions, reader.Action{Text: "Write a post", To: at(readPath+"/write", "group", g.Group), Primary: len(actions) == 0})
		}
	}
	if !k.subscribed[g.Group].Exists() {
		return append(actions, reader.Action{Text: "Subscribe", To: at(readPath+"/subscribe", "group", g.Group, "on", "1"), Post: true})
	}
	return append(actions,
		reader.Action{Text: "Mark all as read", To: at(readPath+"/caught-up", "group", g.Group), Post: true},
		reader.Action{Text: "Unsubscribe", To: at(readPath+"/subscribe", "group", g.Group), Post: true})
}

func (p *part) PostActions(g *manifest.Manifest, post *reading.Post, closed bool) (actions []reader.Action) {
	k, id := p.knows(), post.ID.String()
	if !closed && k.mayWrite(g, true) {
		actions = append(actions, reader.Action{Text: "Reply", To: at(readPath+"/write", "group", g.Group, "parent", id)})
	}
	if _, self := k.owner(post.Author); self {
		actions = append(actions, reader.Action{Text: "Withdraw", To: at(readPath+"/withdraw", "group", g.Group, "post", id)})
	} else {
		actions = append(actions, reader.Action{Text: "Author", To: at(youPath+"/person", "key", post.Author.String(), "post", id)})
	}
	if len(post.References()) > 0 || post.Chat && g.View != "feed" {
		return actions
	}
	first := firstVersion(post)
	mark := func(text, is string) reader.Action {
		return reader.Action{Text: text, To: at(youPath+"/threads", "thread", first.String(), "is", is, "group", g.Group), Post: true}
	}
	switch watched, ignored := p.Thread(first); {
	case watched:
		return append(actions, mark("Stop watching", ""))
	case ignored:
		return append(actions, mark("Stop ignoring", ""))
	}
	return append(actions, mark("Watch", person.Watched), mark("Ignore thread", person.Ignored))
}

// firstVersion names a thread also after its first post was edited (UN-RFC 0042).
func firstVersion(post *reading.Post) article.ID {
	if earlier := keys.Fields(post.Get("Supersedes")); post.Edited && len(earlier) > 0 {
		if id, ok := article.ParseID(earlier[0]); ok {
			return id
		}
	}
	return post.ID
}

func (p *part) recent(ctx context.Context, group string, ignores func(keys.Public) bool) (posts []reading.Stamp, whole bool, err error) {
	err = p.library.Visit(ctx, group, ignores, func(v *reading.Visit) (err error) {
		posts, whole, err = v.Recent()
		return err
	})
	return posts, whole, err
}

func (p *part) markAllRead(w http.ResponseWriter, r *http.Request) {
	group := r.FormValue("group")
	posts, _, err := p.recent(r.Context(), group, nil)
	if err = errors.Join(err, p.Clock(r.Context())); err == nil {
		now := p.Now()
		err = p.Note(func(v *vault.Vault) error { person.MarkAllRead(v, group, posts, now); return nil })
	}
	done(w, r, err, reader.GroupPath(readPath, group), "All is marked as read.")
}

// advanceMarks turns single marks into one by date, of which the state holds only 64. Where it fails, they stay as they are.
func (p *part) advanceMarks(ctx context.Context) {
	p.mu.Lock()
	groups := p.marked
	p.marked = map[string]bool{}
	p.mu.Unlock()
	if len(groups) == 0 || p.Clock(ctx) != nil {
		return
	}
	k, now := p.learn(), p.Now()
	for group := range groups {
		if posts, whole, err := p.recent(ctx, group, k.ignores); err == nil {
			_ = p.Note(func(v *vault.Vault) error { person.Advance(v, group, posts, whole, now); return nil })
		}
	}
}
