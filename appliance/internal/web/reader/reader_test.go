package reader_test

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"image"
	"image/png"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/reading/readingtest"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

const markdownType = "Content-Type: text/markdown; charset=utf-8; variant=unseenet"

func keyOf(name string) keys.Public { return articletest.Key(name).Public() }

// site is the reader in front of a node.
type site struct {
	*readingtest.Node
	t      *testing.T
	prefix string
	routes *web.Routes
	viewer web.Viewer
}

func mount(t *testing.T, n *readingtest.Node, prefix string, person reader.Person) *site {
	s := &site{Node: n, t: t, prefix: prefix, routes: web.NewRoutes()}
	reader.Add(s.routes, reader.Options{
		Prefix: prefix, Access: web.Reader, Now: time.Now, Person: person,
		Library: reading.New(reading.Options{Connect: n.Connect, Now: time.Now}),
	})
	return s
}

func newSite(t *testing.T, config string) *site {
	return mount(t, readingtest.Start(t, config, nil), "/read", nil)
}

func (s *site) ask(method, path string) *httptest.ResponseRecorder {
	path, _, _ = strings.Cut(path, "#")
	w := httptest.NewRecorder()
	s.routes.ServeHTTP(w, web.WithViewer(httptest.NewRequest(method, path, nil), s.viewer))
	return w
}

// shows wants a status, and each of the words in the page's HTML or text. One that begins with "!" must be in neither.
func (s *site) shows(path string, status int, words ...string) (page string) {
	s.t.Helper()
	w := s.ask(http.MethodGet, path)
	page = w.Body.String()
	text := html.UnescapeString(strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " ")), " "))
	if w.Code != status {
		s.t.Fatalf("%s has status %d: %s", path, w.Code, text)
	}
	for _, word := range words {
		word, absent := strings.CutPrefix(word, "!")
		if found := strings.Contains(text, word) || strings.Contains(page, word); found == absent {
			s.t.Errorf("%s has %q: %v\n%.2000s", path, word, found, text)
		}
	}
	return page
}

// link gives where the link with some words leads.
func (s *site) link(page, words string) string {
	s.t.Helper()
	found := regexp.MustCompile(`href="([^"]*)"[^>]*>` + words).FindStringSubmatch(page)
	if found == nil {
		s.t.Fatalf("there is no link %q in\n%s", words, page)
	}
	return html.UnescapeString(found[1])
}

func (s *site) group(id string) string           { return reader.GroupPath(s.prefix, id) }
func (s *site) thread(a *article.Article) string { return reader.PostPath(s.prefix, a.Group, a.ID) }
func (s *site) alone(a *article.Article) string {
	path, _, _ := strings.Cut(strings.Replace(s.thread(a), "/t/", "/p/", 1), "#")
	return path
}

func TestEveryRouteNeedsAReader(t *testing.T) {
	for pattern, route := range newSite(t, "").routes.All() {
		if strings.Contains(pattern, "/read") && route.Access != web.Reader {
			t.Errorf("%s is for %v", pattern, route.Access)
		}
	}
}

func TestTheListIsSearchedAndPaged(t *testing.T) {
	s := newSite(t, "")
	s.shows("/read/", 200, "no groups yet")
	for i := range reading.GroupsPerPage {
		s.Group(fmt.Sprint("alt.c++", i), `"title":"Beans & <peas>\u202e"`)
	}
	s.Group("zz.last", `"type":"closed","title":"Beans"`)
	s.Group("inbox", `"type":"inbox"`)
	page := s.shows("/read/?q=+BEANS", 200, "Beans &amp; &lt;peas&gt;<", "!zz.last", "!inbox")
	s.shows(s.link(page, "<b>alt.c"), 200, "no posts here yet")
	s.shows(s.link(page, "More groups"), 200, "zz.last @"+keyOf("owner").Fingerprint(), "Encrypted", `value="BEANS"`, "!More groups", "!inbox")
	s.shows("/read/?q=%22%3E%3Cb%3E", 200, "No group on this box", `value="&#34;&gt;&lt;b&gt;"`)
	s.shows("/read/?page=99999999999999999999", 200, "no more groups")
}

func TestRFC0003Section2ANameNeverComesWithoutItsFingerprint(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", `"view":"chat"`)
	first := g.Say("ada", "hello")
	g.Control("owner", "pin", g.Say("mallory", "me too", "From: ada\u202e", readingtest.Under(first)), "")
	ada, mallory := "ada with the fingerprint "+keyOf("ada").Fingerprint(), "ada with the fingerprint "+keyOf("mallory").Fingerprint()
	for _, path := range []string{s.group(g.ID), s.group(g.ID) + "?view=threads", s.thread(first)} {
		page := s.shows(path, 200, mallory, "!\u202e")
		if names, prints := strings.Count(page, `class="name"`), strings.Count(page, "with the fingerprint"); names != prints {
			t.Errorf("%s has %d names and %d fingerprints", path, names, prints)
		}
	}
	s.shows(s.group(g.ID), 200, ada, "In reply to "+ada)
}

func TestRFC0028Section3_3AChatLinesSubjectIsNotUsed(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", "")
	line := g.Say("ada", "# the *text*", "Subject: made up", markdownType)
	s.shows(s.link(s.shows(s.group(g.ID), 200, "# the text", "Chat 1 line", "!made up"), `<b class="clip"`), 200, "# the <em>text</em>", "!made up")
	s.shows(s.thread(line), 200, "!made up")
}

func TestAClosedGroupSaysThatItIsEncrypted(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.secret", `"type":"closed","view":"chat"`)
	s.shows(s.group(g.ID), 200, "This group is encrypted", "!no posts")
	s.shows(s.group(g.ID)+"/about", 200, "Only the members")
}

func TestAboutHasTheCharterTheBansAndTheClaims(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", `"rules":"**Be kind**","rules_type":"text/markdown","portals":[{"network":"matrix","source":"x","gateway":[]}],`+
		`"gateway":{"network":"usenet"},"banned":[{"key":"`+keyOf("ben").String()+`","reason":"<shouting>"}]`)
	// UN-RFC 0023 sections 3.4 and 3.5, UN-RFC 0014 sections 2.2 and 3, UN-RFC 0004 section 5.1.
	page := s.shows(s.group(g.ID), 200, "also published on matrix , outside Tor", "says that it mirrors one on usenet")
	s.shows(s.link(page, "About and charter"), 200, "<strong>Be kind</strong>", keyOf("ben").Fingerprint()+" <shouting>", "!/settings/drop")
	s.Group("alt.test", `"serial":2,"charter":"**As written**","rules":"old"`)
	s.viewer.Owner = true
	s.shows(s.group(g.ID)+"/about", 200, "**As written**", "!>old<", "/settings/drop?group="+url.QueryEscape(g.ID))
}

func TestRFC0052Section4AWarnedPostIsOneStepFromBeingShown(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", `"tags":["gore"]`)
	a := g.Post("ada", "the butler", "Tags: film, spoiler")
	g.Say("ada", "the gardener")
	s.shows(s.group(g.ID), 200, "gore, spoiler", "!butler", "!gardener")
	s.shows(s.thread(a), 200, `<details class="warned"><summary>Marked gore, spoiler. Show anyway`, "butler", "#film")
}

func TestRFC0030Section5AClosedThreadSaysSo(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", `"type":"channel","comments":"open"`)
	a := g.Post("owner", "news")
	g.Control("owner", "comments-close", a, "off <topic>")
	s.shows(s.thread(a), 200, "closed to replies", "off &lt;topic&gt;", ">Owner<")
}

func TestALongPostIsCutAmongOthersAndWholeAlone(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", "")
	for _, body := range []string{strings.Repeat("€", 20_000), strings.Repeat("a\n", 300)} {
		a := g.Post("ada", body+"the end")
		s.shows(s.link(s.shows(s.thread(a), 200, "!the end", "!\ufffd"), "Read the whole post"), 200, "the end", keyOf("ada").String())
	}
}

func TestRFC0031Section3_4LinksLeadThroughTheBox(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", "")
	target := g.Post("ada", "the target")
	address := g.ID + "?m=" + strings.Trim(target.ID.String(), "<>")
	page := s.shows(s.thread(g.Post("ben", "[web](https://bänk.example/a?b=c&d) [onion](http://abc.onion) [post](https://any.example/a/"+address+")", markdownType)), 200, `!href="http`)
	s.shows(s.link(page, "web"), 200, "leaves Tor", `href="https://xn--bnk-qla.example/a?b=c&amp;d" rel="noreferrer`)
	if policy := s.ask(http.MethodGet, s.link(page, "web")).Header().Get("Referrer-Policy"); policy != "" {
		t.Errorf("with %s in place of the port's policy, Log out is refused in the tunnel", policy)
	}
	s.shows(s.link(page, "onion"), 200, "only in Tor Browser")
	s.shows(s.ask(http.MethodGet, s.link(page, "post")).Header().Get("Location"), 200, "the target")
	s.shows("/read/away?to=javascript:alert(1)", 404, "!alert")
}

func (s *site) attach(g readingtest.Group, mediaType string, data []byte) *article.Article {
	s.t.Helper()
	id := blob.ID(data)
	a := g.Draft("ada", "see", fmt.Sprintf("Blobs: %s=%d", id, len(data)),
		fmt.Sprintf("Attachment-1: %s; type=%s; size=%d; name=%s", id, mediaType, len(data), keys.B64([]byte("../a\r\n\u202e\".exe"))))
	c, err := s.Connect(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	defer c.Close()
	if err := c.PostBlob(id, data); err != nil {
		s.t.Fatal(err)
	}
	if err := c.Post(a.Raw); err != nil {
		s.t.Fatal(err)
	}
	return a
}

func TestRFC0027Section9_2OnlyWhatIsThePictureThatItClaimsIsShown(t *testing.T) {
	s := newSite(t, "[blobs]\nenabled = true\n")
	g := s.Group("alt.test", `"attachments":{"max_size":100000}`)
	var small bytes.Buffer
	if err := png.Encode(&small, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	// The head of a JPEG of 65,535 pixels each way.
	bomb := []byte("\xff\xd8\xff\xc0\x00\x0b\x08\xff\xff\xff\xff\x01\x01\x11\x00\xff\xda\x00\x08")
	svg := []byte(`<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>`)
	for _, c := range []struct {
		declared string
		data     []byte
		served   string
	}{
		{"image/png", small.Bytes(), "image/png"}, {"image/jpeg", small.Bytes(), ""}, {"image/png", svg, ""},
		{"image/jpeg", bomb, ""}, {"image/jpeg", bytes.Replace(bomb, []byte("\xff\xff\xff\xff"), []byte("\x00\xff\x00\xff"), 1), "image/jpeg"},
		{"image/png", append(small.Bytes(), bytes.Repeat([]byte("fcTL"), 1001)...), ""},
		{"image/svg+xml", svg, "application/octet-stream"}, {"text/html", svg, "application/octet-stream"},
	} {
		a := s.attach(g, c.declared, slices.Clone(c.data))
		w := s.ask(http.MethodGet, s.alone(a)+"/1")
		if c.served == "" && w.Code != 404 || c.served != "" && (w.Header().Get("Content-Type") != c.served || !bytes.Equal(w.Body.Bytes(), c.data)) {
			t.Errorf("%s %.20q gives %d %v", c.declared, c.data, w.Code, w.Header())
		}
		if c.served == "application/octet-stream" {
			s.shows(s.thread(a), 200, "may connect to the internet without Tor", "!<img src=\"/read", "!/settings/refuse")
			if got := w.Header().Get("Content-Disposition"); got != `attachment; filename=".._a \".exe"` {
				t.Error(got)
			}
		}
		s.shows(s.alone(a)+"/2", 404, "This file is not here")
	}
	s.viewer.Owner = true
	s.shows(s.thread(s.attach(g, "text/plain", []byte("x"))), 200, "/settings/refuse?blob="+url.QueryEscape(blob.ID([]byte("x"))))
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", "")
	s.shows(s.thread(g.Draft("ada", "never sent")), 404, "This post is not here")
	s.shows(s.group(g.ID)+"/t/x", 404, "This post is not here")
	s.shows(s.group("alt.none@abcdefghijklmnop"), 404, "not on the box")
	s.shows(s.group(g.ID+"\r\nQUIT"), 404, "nothing to read")
	s.shows(s.group(s.Group("inbox", `"type":"inbox"`).ID), 404, "nothing to read")
	s.Take(articletest.Control(t, articletest.Key("owner"), g.ID, time.Now(), "rmgroup", ""))
	s.shows(s.group(g.ID), 404, "was removed")
	s.Stop()
	for _, path := range []string{"/read/", s.group(g.ID)} {
		s.shows(path, 503, "Reading is paused", "Try again", "data-every", "!127.0.0.1")
	}
}

// wire keeps all that a node says to its sources.
type wire struct {
	mu   sync.Mutex
	said bytes.Buffer
}

type tapped struct {
	net.Conn
	*wire
}

func (c tapped) Write(p []byte) (int, error) {
	c.mu.Lock()
	c.said.Write(p)
	c.mu.Unlock()
	return c.Conn.Write(p)
}

func (w *wire) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := onntp.Direct(ctx, address)
	if err != nil {
		return nil, err
	}
	return tapped{conn, w}, nil
}

func (w *wire) has(words string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Contains(w.said.String(), words)
}

func TestNoViewMakesTheNodeAskItsSources(t *testing.T) {
	source := readingtest.Start(t, "", nil)
	far := articletest.Manifest(t, articletest.Key("far"), "feed", time.Now(), `"type":"channel","view":"feed"`)
	entry := articletest.Post(t, articletest.Key("far"), far.Group, time.Now(), "from afar")
	source.Take(far, entry)
	var tap wire
	n := readingtest.Start(t, fmt.Sprintf("key_bound = \"none\"\n[network]\nsources = [%q]\n", source.Address), tap.dial)
	person := &simplePerson{groups: []string{far.Group}}
	s, own := mount(t, n, "/read", nil), mount(t, n, "/me/read", person)

	g := s.Group("alt.test", "")
	fingerprint := keyOf("far").Fingerprint()
	shared := g.Post("far", "look", "Share-Of: "+entry.ID.String(), "Share-Group: "+far.Group)
	toEntry := s.ask(http.MethodGet, s.link(s.shows(s.thread(shared), 200), "Open the post that is shared")).Header().Get("Location")
	for _, path := range []string{toEntry, s.group(far.Group), s.group(far.Group) + "/about", s.alone(entry) + "/1", s.group("site@" + fingerprint)} {
		s.shows(path, 200, "Nothing has been asked yet")
	}
	for _, name := range manifest.KeyBoundNames() {
		s.ask(http.MethodGet, s.group(name+"@"+fingerprint))
	}
	s.shows("/read/open?address=unseenet:"+fingerprint, 200, "Feed")
	s.shows("/read/?q="+far.Group, 200, "No group")
	own.shows("/me/read/", 200, "feed @"+fingerprint)
	if s.ask(http.MethodPost, s.group("inbox@"+fingerprint)).Code != 404 || tap.has(fingerprint) || tap.has(entry.ID.String()) {
		t.Fatal("the source was told")
	}

	if w := s.ask(http.MethodPost, s.group(far.Group)); w.Code != http.StatusSeeOther || !tap.has(far.Group) {
		t.Fatalf("asking gives %d", w.Code)
	}
	s.shows(toEntry, 200, "from afar")
	mount(t, source, "/read", nil).shows(toEntry, 200, "from afar") // a node with all keys asks nobody
}

// Browsers keep the window's title in their history.
func TestNoWindowsTitleSaysWhatWasRead(t *testing.T) {
	s := newSite(t, "")
	g := s.Group("alt.test", "")
	a := g.Post("ada", "text", "Subject: My illness")
	for _, path := range []string{s.group(g.ID), s.group(g.ID) + "?view=chat", s.thread(a), s.alone(a)} {
		s.shows(path, 200, "<title>Box</title>")
	}
}
