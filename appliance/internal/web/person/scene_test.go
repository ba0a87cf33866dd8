package person_test

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/web/person"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/state"
)

func key(name string) keys.Private { return articletest.Key(name) }

func keyText(name string) string { return key(name).Public().String() }

// scene is a home with the group alt.gardens, which bob owns.
type scene struct {
	*desktest.Home
	group string
}

func start(t *testing.T, o desktest.Options) scene {
	t.Helper()
	t.Parallel()
	o.Parts = []desk.Part{person.Part}
	s := scene{Home: desktest.New(t, o)}
	s.group = s.found("alt.gardens", "")
	return s
}

func (s scene) found(name, fields string) string {
	s.Helper()
	m := articletest.Manifest(s, key("bob"), name, s.Now(), fields)
	s.Post(m)
	return m.Group
}

func (s scene) say(who, group, text string, headers ...string) *article.Article {
	s.Helper()
	a := articletest.Post(s, key(who), group, s.Now(), text, headers...)
	s.Post(a)
	return a
}

func (s scene) ann(members ...string) *desktest.Stick {
	return s.Stick(desktest.Identity("ann"), members...)
}

func path(group string) string { return reader.GroupPath("/me/read", group) }

func thread(a *article.Article) string { return reader.PostPath("/me/read", a.Group, a.ID) }

func (s scene) served() *manifest.Manifest { return s.Served(key("ann"), manifest.StateName) }

// network is ann's state as the node has it.
func (s scene) network(under ...string) canon.Value {
	s.Helper()
	field, _ := s.served().Fields.Get("state").Str()
	opened, err := state.Open(field, key("ann"))
	s.Must(err)
	v := opened.Value()
	for _, name := range under {
		v = v.Get(name)
	}
	return v
}

// publish writes ann's state as another device would.
func (s scene) publish(members string) {
	s.Helper()
	doc, err := canon.Parse([]byte(`{"v":1,"updated":"` + state.Time(s.Now()) + `",` + members + `}`))
	s.Must(err)
	parsed, err := state.Parse(doc)
	s.Must(err)
	field, err := parsed.Seal(strings.NewReader(strings.Repeat("n", 24)), key("ann"))
	s.Must(err)
	serial := string(canon.Int(s.served().Serial + 1).Canonical())
	s.Post(articletest.Manifest(s, key("ann"), manifest.StateName, s.Now(), `"type":"state","serial":`+serial+`,"state":"`+field+`"`))
}

// sitting unlocks the stick, and ejects it two hours later.
func (s scene) sitting(stick *desktest.Stick, do func(b *desktest.Browser)) {
	s.Helper()
	b := s.Open(stick)
	s.Wait(2 * time.Hour)
	do(b)
	b.Settle().Eject()
	stick.Pull()
}

func (s scene) is(got canon.Value, want string) {
	s.Helper()
	if text := regexp.MustCompile(`"at":"[^"]*"`).ReplaceAllString(string(got.Canonical()), `"at":…`); text != want {
		s.Errorf("got  %s\nwant %s", text, want)
	}
}

// press follows the link, or presses the button, of an action with that text.
func (s scene) press(b *desktest.Browser, page desktest.Page, text string) desktest.Page {
	s.Helper()
	m := regexp.MustCompile(`(href|action)="([^"]*)">(?:<button[^>]*>)?` + text + `<`).FindStringSubmatch(page.HTML)
	if m == nil {
		s.Fatalf("%s has no %q:\n%s", page.Path, text, page.HTML)
	} else if m[1] == "href" {
		return b.Get(html.UnescapeString(m[2]))
	}
	return b.Post(html.UnescapeString(m[2]))
}

// form gives a page's hidden fields, and some more.
func form(page desktest.Page, more ...string) (fields []string) {
	for _, m := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(page.HTML, -1) {
		fields = append(fields, m[1], html.UnescapeString(m[2]))
	}
	return slices.Concat(fields, more)
}

// finish gives the screen to which some work leads.
func finish(b *desktest.Browser, page desktest.Page) desktest.Page {
	if b.Settle(); strings.HasPrefix(page.Path, "/me/work/") {
		return b.Get(page.Path)
	}
	return page
}

func personPath(name string) string { return "/me/you/person?key=" + url.QueryEscape(keyText(name)) }
