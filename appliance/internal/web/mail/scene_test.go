package mailscreens_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"html"
	"log/slog"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/mail"
	"unseenet-box/appliance/internal/records"
	mailscreens "unseenet-box/appliance/internal/web/mail"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

const day = manifest.Day

// scene has Ann's stick and inbox, which the keeper keeps. People go by their names for articletest.Key.
type scene struct {
	*desktest.Home
	keeper *keeper.Keeper
	calls  desk.Calls
	stick  *desktest.Stick
}

func key(name string) keys.Public { return articletest.Key(name).Public() }
func fp(name string) string       { return key(name).Fingerprint() }

func newScene(t *testing.T, members ...string) *scene {
	return sceneWith(t, desktest.Options{}, members...)
}

func sceneWith(t *testing.T, o desktest.Options, members ...string) *scene {
	t.Parallel()
	s, log := &scene{}, slog.New(slog.DiscardHandler)
	o.Parts, o.Calls = []desk.Part{mailscreens.Part}, &s.calls
	s.Home = desktest.New(t, o)
	kept, err := records.Open(records.Options{Dir: t.TempDir(), Random: rand.Reader, Log: log})
	s.Must(err)
	s.keeper, err = keeper.Open(keeper.Options{
		Dir: t.TempDir(), Records: kept, Random: rand.Reader, Log: log, Registrars: func() []string { return nil },
		Connect: func(ctx context.Context) (*onntp.Client, error) {
			return onntp.Dial(ctx, onntp.Direct, s.Node, time.Minute)
		},
		Clock: func() (time.Time, bool) { return s.Now(), true },
	})
	s.Must(err)
	s.keeper.Answer(&s.calls)
	s.makeInbox("ann", "")
	s.look()
	s.stick = s.Stick(desktest.Identity("ann"), members...)
	return s
}

func (s *scene) makeInbox(name, more string) {
	s.Post(articletest.Manifest(s, articletest.Key(name), "inbox", s.Now(), `"type":"inbox","retention_days":30`+more))
}

// pass lets the keeper look first.
func (s *scene) pass(d time.Duration) {
	s.Wait(time.Hour)
	s.look()
	if s.Wait(d); d > 30*day && len(s.inboxOf("ann")) > 0 {
		s.Fatal("the node still serves posts, so the keeper is not put to the test")
	}
}

// look has the keeper look at the inbox, as it does whenever it is asked to keep one.
func (s *scene) look() { s.Must(s.keeper.Keep(s.Context(), keeper.Visit{Key: key("ann")}, "")) }

// held counts short posts, which take a block each.
func (s *scene) held() int { return int(s.keeper.Household()[0].Used / 4096) }

// letter is to Ann, and anonymous if from is "".
func (s *scene) letter(from, text string, headers ...string) inbox.Letter {
	l := inbox.Letter{Inbox: mail.InboxOf(key("ann")), To: key("ann"), Form: inbox.OneEnvelope, Inner: article.Message{Body: text}.With("From", from).With("Subject", "Hello")}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		l.Inner = l.Inner.With(name, strings.TrimSpace(value))
	}
	if from != "" {
		l.Sender = new(articletest.Key(from))
	}
	return l
}

func (s *scene) deliver(l inbox.Letter) (*article.Article, keys.Private) {
	draft, oneTime, err := l.Seal(rand.Reader, s.Now())
	s.Must(err)
	a := articletest.Sign(s, oneTime, draft)
	s.Post(a)
	return a, oneTime
}

func (s *scene) write(from, text string, headers ...string) *article.Article {
	a, _ := s.deliver(s.letter(from, text, headers...))
	return a
}

// inboxOf gives the outer articles in somebody's inbox.
func (s *scene) inboxOf(name string) (all []*article.Article) {
	c := s.Client()
	g, err := c.Group(mail.InboxOf(key(name)))
	s.Must(err)
	for n := g.Low; n <= g.High; n++ {
		raw, _ := c.Article(fmt.Sprint(n))
		if a, err := article.Read(raw); err == nil && inbox.Sealed(a.Message) {
			all = append(all, a)
		}
	}
	return all
}

func (s *scene) folder() string { return filepath.Join(filepath.Dir(s.stick.Path), mail.Folder) }

func (s *scene) files() []string {
	found, _ := filepath.Glob(filepath.Join(s.folder(), "*"))
	return found
}

func (s *scene) leave(b *desktest.Browser) {
	b.Eject()
	b.Stick.Pull()
}

// match gives what the pattern's group first finds in a page.
func (s *scene) match(p desktest.Page, pattern string) string {
	s.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(p.HTML)
	if found == nil {
		s.Fatalf("no %s in %s", pattern, p.HTML)
	}
	return html.UnescapeString(found[1])
}

// talk opens the conversation whose row begins with a name.
func (s *scene) talk(b *desktest.Browser, name string) desktest.Page {
	s.Helper()
	return b.Get(s.match(b.Get("/me/mail"), `href="([^"]*)"><b><span class="author"><bdi class="name">`+name+"<"))
}

// submit sends a page's last form with its hidden fields, waits for the work, and gives where that leads.
func (s *scene) submit(b *desktest.Browser, p desktest.Page, fields ...string) desktest.Page {
	s.Helper()
	main, _, _ := strings.Cut(p.HTML, "</main>")
	form := p.HTML[max(strings.LastIndex(main, "<form"), 0):]
	for _, hidden := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(form, -1) {
		fields = append(fields, hidden[1], html.UnescapeString(hidden[2]))
	}
	if p = b.Post(s.match(desktest.Page{HTML: form}, `action="([^"]*)"`), fields...); strings.HasPrefix(p.Path, "/me/work/") {
		return b.Settle().Get(p.Path)
	}
	return p
}

func (s *scene) send(b *desktest.Browser, to, subject, text string) desktest.Page {
	s.Helper()
	return s.submit(b, b.Get("/me/mail/new"), "to", to, "subject", subject, "text", text)
}

func (s *scene) refresh(b *desktest.Browser) desktest.Page {
	return s.submit(b, b.Get("/me/mail"))
}

func contact(who, name string) string {
	return fmt.Sprintf(`"contacts":{%q:{"name":%q}}`, key(who), name)
}
