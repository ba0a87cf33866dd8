//go:build slow

package browser_test

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
)

const readerMarkdown = "Content-Type: text/markdown; charset=utf-8; variant=unseenet"

// readerStock writes what the browser then reads.
type readerStock struct {
	t     *testing.T
	c     *onntp.Client
	group string
}

func stockOf(t *testing.T, b *box) *readerStock {
	return &readerStock{t: t, c: b.backupClient()}
}

func (s *readerStock) send(a *article.Article) *article.Article {
	s.t.Helper()
	if err := s.c.Post(a.Raw); err != nil {
		s.t.Fatal(err)
	}
	return a
}

// found makes a group, in which the next posts go.
func (s *readerStock) found(name, fields string) {
	s.t.Helper()
	s.group = s.send(articletest.Manifest(s.t, articletest.Key("Gardener"), name, time.Now(), fields)).Group
}

func (s *readerStock) post(author string, parent *article.Article, body string, headers ...string) *article.Article {
	s.t.Helper()
	own := []string{"From: " + author, readerMarkdown}
	if parent != nil {
		own = append(own, "Subject: Re: "+parent.Get("Subject"), "References: "+strings.Join(append(parent.References(), parent.ID.String()), " "))
	}
	return s.send(articletest.Post(s.t, articletest.Key(author), s.group, time.Now(), body, append(own, headers...)...))
}

func (s *readerStock) say(author, line string) *article.Article {
	s.t.Helper()
	return s.post(author, nil, line, "Message-Kind: chat", "Subject:")
}

func (s *readerStock) react(author string, to *article.Article, emoji string) {
	s.t.Helper()
	s.post(author, to, emoji, "Message-Kind: reaction", "Subject:", "Reaction: "+emoji, "Content-Type: text/plain; charset=utf-8")
}

// picture stages one, and gives the headers of the post that carries it.
func (s *readerStock) picture(alt string) []string {
	canvas := image.NewRGBA(image.Rect(0, 0, 480, 160))
	for i := range 480 * 160 {
		canvas.Set(i%480, i/480, color.RGBA{uint8(60 + i%480/4), uint8(170 - i/480/2), 90, 255})
	}
	var file bytes.Buffer
	if err := cmp.Or(png.Encode(&file, canvas), s.c.PostBlob(blob.ID(file.Bytes()), file.Bytes())); err != nil {
		s.t.Fatal(err)
	}
	id := blob.ID(file.Bytes())
	return []string{
		fmt.Sprintf("Blobs: %s=%d", id, file.Len()),
		fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d; alt=%s", id, file.Len(), keys.B64([]byte(alt))),
	}
}

func (p *tab) readerHolds(what, script string) {
	p.t.Helper()
	p.Until(what, func() bool {
		holds, _ := evaluate[bool](p, script)
		return holds
	})
}

func TestReaderBrowsesThreadsAndChats(t *testing.T) {
	b, tab := claimedBox(t, boxOptions{Config: articletest.CheapNode + "key_bound = \"none\"\n[blobs]\nenabled = true\n"})
	tab.Click("Read")
	tab.See("no groups yet")

	s := stockOf(t, b)
	s.found("alt.family", `"type":"closed"`)
	s.found("rec.gardens", `"title":"Beds, borders and balconies","description":"For all who grow things.","reactions":"any",`+
		`"attachments":{"max_size":100000},"charter":"Be **kind**.\n\n- No selling\n- Say where you live, roughly","charter_type":"text/markdown"`)
	welcome := s.post("Gardener", nil, "Say hello, and tell us what you grow.", "Subject: Welcome")
	s.send(articletest.Control(t, articletest.Key("Gardener"), s.group, time.Now(), "pin "+welcome.ID.String(), "Read this first"))
	plums := s.post("Grower", nil, "The old tree bore **forty kilos** this year :smile: What do I do with them?\n\n| Kind | Kilos |\n|---|--:|\n| Victoria | 28 |\n| Opal | 12 |",
		append(s.picture("The tree in August"), "Subject: Too many plums")...)
	slip := s.post("Cook", plums, "Jam, with a kilo of salt.")
	s.post("Grower", slip, "> Jam\n\nIs there a [recipe](https://recipes.example/plum-jam)?\n-- \nThird plot from the gate")
	s.post("Cook", plums, "Jam, with a kilo of *sugar*.", "Supersedes: "+slip.ID.String())
	s.react("Cook", plums, "😮")
	s.react("Gardener", plums, "😮")
	s.found("alt.kitchen", `"title":"Who is cooking tonight?","view":"chat"`)
	s.say("Cook", "Soup at seven?")
	s.say("Cook", "There is bread left, too.")
	s.react("Cook", s.say("Grower", "I can bring **plums**. Many plums."), "😂")
	s.say("Gardener", "See !rec.gardens for why :wink:")

	tab.Click("Read")
	tab.See("alt.family", "Encrypted", "Beds, borders")
	tab.check("reader-groups")
	tab.Click("alt.kitchen")
	tab.See("Soup at seven?", "😂 1")
	tab.check("reader-chat")
	s.say("Grower", "On my way")
	tab.See("On my way")

	tab.withoutScripts().Click("Groups")
	tab.Click("alt.family")
	tab.See("This group is encrypted")
	tab.check("reader-encrypted")
	tab.Click("Groups")
	tab.Fill("Find a group", "Balconies")
	tab.Click("Search")
	tab.Lacks("alt.kitchen")
	tab.Click("rec.gardens")
	tab.See("Read this first", "2 replies")
	tab.check("reader-threads")
	tab.Click("About and charter")
	tab.See("No selling", "Drop this group")
	tab.check("reader-about")
	tab.Click("rec.gardens")
	tab.Click("Too many plums")
	tab.See("a kilo of sugar", "edited", "😄")
	tab.Lacks("of salt")
	tab.Press("The tree in August")
	tab.readerHolds("the picture is shown", "document.querySelector('.file img').naturalWidth == 480")
	tab.check("reader-thread")
	tab.Click("edited")
	tab.See("Signed with the key")
	tab.check("reader-post")
	tab.Click("ed25519:")
	tab.check("reader-identity")
	tab.Click("Feed")
	tab.See("Nothing has been asked yet")
	tab.check("reader-look-up")
	tab.Click("Ask and open")
	tab.See("This group is not on the box")
	tab.check("reader-missing")
	tab.Visit("/read/open?address=unseenet:" + url.QueryEscape(plums.Group+"?m="+strings.Trim(plums.ID.String(), "<>")))
	tab.Click("recipes.example")
	tab.See("leaves Tor", "https://recipes.example/plum-jam")
	tab.check("reader-away")
}

func TestReaderShowsAHostileArticleHarmlessly(t *testing.T) {
	b, tab := claimedBox(t, boxOptions{Config: articletest.CheapNode})
	// A browser's own early connections are no requests, so the other site counts what reaches it.
	other, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	var reached atomic.Int32
	go func() {
		for conn, err := other.Accept(); err == nil; conn, err = other.Accept() {
			reached.Add(1)
			_ = conn.Close()
		}
	}()
	markup := strings.NewReplacer("RUN", "window.ran=1", "SITE", "http://"+other.Addr().String()).Replace
	attack := markup(`"><script>RUN</script><img src=SITE/a onerror=RUN>`)
	gardener, endless := articletest.Key("Gardener").Public().Fingerprint(), strings.Repeat("W", 300)

	s := stockOf(t, b)
	s.found("alt."+strings.Repeat("w", 120), fmt.Sprintf(`"title":%q,"charter":%q`, attack+"\u202e"+endless, attack))
	first := s.post("Gardener", nil, "An honest post.", "Subject: "+attack+"\u202e"+endless[:150])
	s.post("mallory", first, markup(attack+`
<svg onload=RUN></svg><iframe src=SITE/b></iframe><link rel=prefetch href=SITE/c><meta http-equiv=refresh content="0;url=SITE/d">

<form action=/logout method=post><button>Go on</button></form><style>body{display:none;background:url(SITE/e)}</style><p style="position:fixed">

[script](javascript:RUN) [data](data:text/html,x) [inside](/logout) <javascript:RUN> [bank.example](SITE/f "\" onclick=RUN") ![remote](SITE/g)

&#x202e;backwards z`+strings.Repeat("\u0351\u036b", 100)+" "+endless+"\n\n```\n"+endless+"\n```\n\n"+strings.Repeat("|wide", 30)+"\n"+strings.Repeat("|-", 30)+"\n\n"+strings.Repeat("> ", 40)+"deep"),
		"From: Gardener "+gardener+"\u202e"+endless[:100], "Origin-Network: "+attack, "Origin-From: "+endless)
	s.post("mallory", first, attack, "From: "+attack, "Content-Type: text/html")

	tab.Click("Read")
	tab.check("reader-hostile-groups")
	tab.Click("alt.www")
	tab.check("reader-hostile-threads")
	tab.Click("2 replies")
	tab.See("<script>window.ran=1</script>", "[image: remote]", "↗ 127.0.0.1", "script (javascript:window.ran=1)", "backwards")
	tab.check("reader-hostile")
	for what, script := range map[string]string{
		"nothing ran":              "window.ran === undefined",
		"it made no element":       "!document.querySelector('main :is(script, img, svg, iframe, link, meta, form, button, style, [style], [onclick])')",
		"every link stays":         "[...document.querySelectorAll('main a')].every(a => a.href.startsWith(location.origin + '/read/'))",
		"nothing turns text round": "!/[\\u202a-\\u202e\\u2066-\\u2069]/.test(document.body.innerText)",
		"the forger's own key shows": fmt.Sprintf("(f => f.innerText.endsWith(%q) && f.getBoundingClientRect().right < innerWidth)(document.querySelectorAll('header .fingerprint')[1])",
			articletest.Key("mallory").Public().Fingerprint()),
	} {
		tab.readerHolds(what, script)
	}
	tab.Click("bank.example")
	tab.See("leaves Tor", other.Addr().String())
	for _, address := range tab.Requests() {
		if !strings.HasPrefix(address, b.URL+"/") {
			t.Errorf("the browser asked for %s", address)
		}
	}
	if n := reached.Load(); n > 0 {
		t.Errorf("the other site was reached %d times", n)
	}
}
