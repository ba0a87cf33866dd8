package markdown

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const (
	group = "alt.test@abcdefghijklmnop"
	post  = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab@unseenet"
)

type sample struct {
	style      Style
	text, want string
}

// shows compares without the attributes that every paragraph and link has.
func shows(t *testing.T, samples ...sample) {
	t.Helper()
	noise := regexp.MustCompile(` (dir|title|tabindex)="[^"]*"|\n`)
	for _, s := range samples {
		checkAllowed(t, s.text, s.style)
		if got := noise.ReplaceAllString(string(HTML(s.text, s.style, "/read")), ""); got != s.want {
			t.Errorf("%q gives\n%s\nnot\n%s", s.text, got, s.want)
		}
	}
}

func TestRFC0031Section2PlainTextAndSignaturesAreShownAsWritten(t *testing.T) {
	shows(t,
		sample{Plain, "*a* <b> :tada: &amp;\r\n", `<p class="plain">*a* &lt;b&gt; :tada: &amp;amp;</p>`},
		sample{Post, "*a*\r\n-- \r\n*b*\r\n", `<p><em>a</em></p><p class="plain signature">*b*</p>`})
	for contentType, want := range map[string]Style{"": Plain, "text/html": Plain, "Text/Markdown ; variant=unseenet": Post} {
		if got := StyleOf(contentType, false); got != want {
			t.Errorf("%q has style %d", contentType, got)
		}
	}
}

func TestRFC0031Section3_1NoHTMLAndNoExtensions(t *testing.T) {
	shows(t,
		sample{Post, "<script>alert(1)</script>", "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>"},
		sample{Post, "a <img src=x onerror=y> &lt;i&gt;", "<p>a &lt;img src=x onerror=y&gt; &lt;i&gt;</p>"},
		sample{Post, "- [x] done", "<ul><li>[x] done</li></ul>"})
}

func TestRFC0031Section3_2Posts(t *testing.T) {
	shows(t,
		sample{Post, "# a\n##### b\n***", `<p class="heading1">a</p><p class="heading3">b</p><hr>`},
		sample{Post, "**a** ~~b~~ `<c>`\nd", "<p><strong>a</strong> <del>b</del> <code>&lt;c&gt;</code><br>d</p>"},
		sample{Post, "```go\n<a>\n```\n> q\n\n3. x", `<pre><code>&lt;a&gt;</code></pre><blockquote><p>q</p></blockquote><ol start="3"><li>x</li></ol>`},
		sample{Post, "- - - - - a\n      - b", strings.Repeat("<ul><li>", 4) + "- a</li><li>b" + strings.Repeat("</li></ul>", 4)})
}

func TestRFC0031Section3_2_1ReadMore(t *testing.T) {
	shows(t,
		sample{Post, "a\n ... \nb\n…", "<p>a<br>b<br>…</p>"},
		sample{Post, "```\n...\n```", "<pre><code>...</code></pre>"},
		sample{PlainChat, "...", `<p class="plain">...</p>`})
	if got := Excerpt("> quoted\n\n**Hello** [you](https://example.org) :tada:\n...\nrest", Post, 80); got != "Hello you 🎉" {
		t.Errorf("the excerpt is %q", got)
	}
}

func TestRFC0031Section3_3ChatStaysChat(t *testing.T) {
	shows(t, sample{Chat, "# a\n- b\n> *c*\n\n---", "<p># a<br>- b<br>&gt; <em>c</em></p><p>---</p>"})
}

func TestRFC0031Section3_4LinksShowWhereTheyLead(t *testing.T) {
	shows(t,
		sample{Post, "[bank.example](https://evil.example/x)",
			`<p><a href="/read/away?to=https%3A%2F%2Fevil.example%2Fx">bank.example<span class="where"> ↗ evil.example</span></a></p>`},
		sample{Plain, "(see http://а.example/a_b).",
			`<p class="plain">(see <a href="/read/away?to=http%3A%2F%2F%D0%B0.example%2Fa_b">http://а.example/a_b<span class="where"> ↗ xn--80a.example</span></a>).</p>`},
		sample{Post, "[a](JavaScript:x) [b](data:text/html,y) [c](/settings) [d](//e.example) <file:///f> [g](https://h.example@i.example)",
			"<p>a (JavaScript:x) b (data:text/html,y) c (/settings) d (//e.example) file:///f g (https://h.example@i.example)</p>"})
}

func TestRFC0031Section3_4_1Addresses(t *testing.T) {
	for text, want := range map[string]string{
		"unseenet:" + group + "?n=x.onion&m=" + post:    group + " <" + post + ">",
		"https://any.example/a/" + group + "?m=" + post: group + " <" + post + ">",
		"web+unseenet:" + group:                         group + " ",
		"unseenet:join?g=" + group + "&n=x.onion":       group + " ",
		"unseenet:abcdefghijklmnop/a/b":                 "site@abcdefghijklmnop ",
		"unseenet:abcdefghijklmnop":                     " ",
		"unseenet:alt.test@abcd":                        "none",
		"https://any.example/a/story":                   "none",
	} {
		a, ok := ParseAddress(text)
		got := a.Group + " "
		if a.Post != (Address{}).Post {
			got += a.Post.String()
		}
		if !ok {
			got = "none"
		}
		if got != want {
			t.Errorf("%s is %q", text, got)
		}
	}
	shows(t, sample{Post, "[a](https://any.example/a/" + group + ")",
		`<p><a href="/read/open?address=https%3A%2F%2Fany.example%2Fa%2Falt.test%40abcdefghijklmnop">a<span class="where"> in Unseenet</span></a></p>`})
}

func TestRFC0031Section3_4_2GroupReferences(t *testing.T) {
	shows(t, sample{Post, "!dk.snak. wow!no !12 !" + group,
		`<p><a href="/read/?q=dk.snak">!dk.snak</a>. wow!no !12 <a href="/read/open?address=unseenet%3Aalt.test%40abcdefghijklmnop">!` + group + `</a></p>`})
}

func TestRFC0031Section3_5ImagesAreNotFetched(t *testing.T) {
	shows(t, sample{Post, "![a *cat*](https://example.org/cat.png)", `<p><span class="image">[image: a cat]</span></p>`})
}

func TestRFC0031Section3_6Tables(t *testing.T) {
	shows(t, sample{Chat, "a|b\n-|-:\n`\\|`|*d*",
		`<div class="wide"><table><tr><th>a</th><th class="right">b</th></tr><tr><td><code>|</code></td><td class="right"><em>d</em></td></tr></table></div>`})
	row := strings.Repeat("|x", 16) + "|\n"
	if got := strings.Count(string(HTML(row+strings.Repeat("|-", 16)+"|\n"+strings.Repeat(row, 500), Post, "")), "<td>"); got != 16*500 {
		t.Errorf("%d cells are shown", got)
	}
}

func TestRFC0031Section5_2Shortcodes(t *testing.T) {
	shows(t, sample{Chat, ":+1: :white_check_mark: :no_such: `:tada:`", "<p>👍 ✅ :no_such: <code>:tada:</code></p>"})
}

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		" a\u202e\tb\n\u2067 ":             "a b",
		"abcde ":                           "abcde",
		"abcdef":                           "abcde…",
		"a" + strings.Repeat("\u0301", 99): "a\u0301\u0301\u0301\u0301",
	} {
		if got := Line(text, 5); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

// costly are texts of an article's size, or just within maxMarkup, that are made to be slow or to swell.
func costly() map[string]string {
	const size = 64 << 10
	texts := map[string]string{
		"references": "[a]: https://example.org/" + strings.Repeat("x", 2000) + "\n\n" + strings.Repeat("[a]", 1400),
		"padding":    strings.Repeat("|a", 5000) + "\n" + strings.Repeat("|-", 5000) + "\n" + strings.Repeat("a\n", 20000),
		"emphasis":   strings.Repeat("*a ", 1400) + strings.Repeat("b* ", 1400),
		"quotes":     strings.Repeat(">", 100) + strings.Repeat("a\n", 30000),
	}
	for _, unit := range []string{">", "- ", "> - ", "[", "[a](", "![", "*a_ ", "`a``", "<a:", "[a]:b\n", "a\n", "a\n\n", "!a ", ":a:", "http://a ", "&#8238;", "|-\n", "\"", "1. a\n"} {
		texts[unit] = strings.Repeat(unit, size/len(unit))
		texts[unit+" and words"] = strings.Repeat(unit+strings.Repeat("a", 60), 990)
	}
	return texts
}

func TestRFC0031Section7CostlyTextsStayBounded(t *testing.T) {
	for _, text := range costly() {
		checkAllowed(t, text, Post)
	}
}

func BenchmarkCostly(b *testing.B) {
	texts := costly()
	texts["ordinary"] = strings.Repeat("A line of *ordinary* words, as people write them to one another in a post.\n\n", 850)
	for name, text := range texts {
		b.Run(fmt.Sprintf("%q", name), func(b *testing.B) {
			for b.Loop() {
				HTML(text, Post, "/read")
			}
		})
	}
}

func FuzzHTML(f *testing.F) {
	for _, seed := range []string{
		"# a\n> - *b* [c](https://d.example \"e\") <http://f> ![g](h)\n\n|a|b|\n|-|:-:|\n|`c`|~~d~~|\n-- \nsig",
		"[a][b]\n\n[b]: unseenet:" + group + "\n<svg onload=x> &#x202e; !a@bcde :tada:\n```\nx", "[<http://a> http://b](news:c)",
	} {
		f.Add(seed, uint8(Post))
	}
	f.Fuzz(func(t *testing.T, text string, style uint8) {
		checkAllowed(t, text, Style(style%4))
		if line := Excerpt(text, Style(style%4), 20); utf8.RuneCountInString(line) > 21 || strings.ContainsFunc(line, steers) {
			t.Errorf("the excerpt is %q", line)
		}
		if link, ok := ParseOutside(text); ok && !outsideForm.MatchString(link.URL) {
			t.Errorf("the link is %q", link.URL)
		}
	})
}

var (
	outsideForm = regexp.MustCompile(`^(https?://[a-z0-9.-]+(:\d+)?([/?#][!-~]*)?|news:[!-~]*)$`)
	elements    = strings.Fields("p br hr blockquote ul ol li pre code div table tr th td em strong del span a")
	attributes  = regexp.MustCompile(`^(?:\w+ dir=(?:auto|ltr)|(?:pre|div) tabindex=0|ol start=\d+|a title=(?s:.*)|` +
		`a href=/read/(?:open\?address|away\?to|\?q)=[\w%+.~-]+|\w+ class=(?:plain|plain signature|heading[123]|wide|center|right|image|where))$`)
)

func steers(r rune) bool {
	return unicode.Is(unicode.Bidi_Control, r) || unicode.IsControl(r) && r != '\n' && r != '\t'
}

// checkAllowed holds the output to a list of elements and attributes, closed in order and of bounded depth and size.
func checkAllowed(t *testing.T, text string, style Style) {
	t.Helper()
	const deepest = 2*maxLists + 2*maxDepth + 8
	out := string(HTML(text, style, "/read"))
	if len(out) > 2*(maxGrowth*len(text)+leastRoom) || !utf8.ValidString(out) || strings.ContainsFunc(out, steers) {
		t.Fatalf("%.80q gives %d octets: %.200q", text, len(out), out)
	}
	var open []string
	for tokens := html.NewTokenizer(strings.NewReader(out)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.TextToken:
		case token.Type == html.EndTagToken && len(open) > 0 && open[len(open)-1] == token.Data:
			open = open[:len(open)-1]
		case token.Type != html.StartTagToken || !slices.Contains(elements, token.Data) || len(open) >= deepest ||
			token.Data == "a" && slices.Contains(open, "a"):
			t.Fatalf("%.80q gives %s within %v", text, token, open)
		default:
			for _, a := range token.Attr {
				if !attributes.MatchString(token.Data + " " + a.Key + "=" + a.Val) {
					t.Fatalf("%.80q gives %s", text, token)
				}
			}
			if token.Data != "br" && token.Data != "hr" {
				open = append(open, token.Data)
			}
		}
	}
	if len(open) > 0 {
		t.Fatalf("%.80q leaves %v open", text, open)
	}
}

func TestAHostThatIsNoTextIsNoLink(t *testing.T) {
	if got, ok := ParseOutside("https://%d2%d2ü.example/"); ok {
		t.Errorf("it leads to %+v", got)
	}
}
