package matrix

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/html"
)

func fromHTML() map[string]string {
	return map[string]string{
		`<mx-reply><blockquote>theirs</blockquote></mx-reply><em>mine</em>`:        "*mine*",
		`<mx-reply><blockquote>theirs</blockquote></mx-reply>mine`:                 "",
		`<a href="https://matrix.to/#/%40ann%3Aa.b">Ann</a>: hello`:                "",
		`<a href="javascript:alert(1)">a</a> <del>b</del>`:                         "a ~~b~~",
		`<b>a</b> <img src="https://example.org/spy.png" alt=":cat:">`:             "**a** :cat:",
		`<b>a</b> *b* ![c](https://example.org/) &lt;script&gt;<script>d</script>`: `**a** \*b* !\[c](https://example.org/) &lt;script&gt;`,
		`<b>R&amp;D</b> &amp;lt; &amp;copy;`:                                       `**R&D** &amp;lt; &amp;copy;`,
		`<b>a</b>!<a href="https://example.org/">b</a>`:                            `**a**\![b](https://example.org/)`,
		"<pre><code class=\"language-go\">if a &lt; b {\n\t*p = 1\n}</code></pre>": "```go\nif a < b {\n\t*p = 1\n}\n```",
		"<code>&amp;lt;</code>":                                                    "`&lt;`",
		`<ul><li>a</li><li>b</li></ul>`:                                            "- a\n- b",
		`<table><tr><td colspan="99999999">a</td></tr><tr><td>b</td></tr></table>`: "| a |\n|---|\n| b |",
		strings.Repeat("<blockquote>", 100) + "deep":                               "",
		strings.Repeat("<b>a</b>", 1000):                                           "",
	}
}

func TestToMarkdown(t *testing.T) {
	for from, want := range fromHTML() {
		if got := toMarkdown("", from); got != want {
			t.Errorf("%.100q gives %q, not %q", from, got, want)
		}
	}
}

func TestNoPictureOrOddLinkIsPiecedTogether(t *testing.T) {
	for _, from := range []string{
		"<pre><code class=\"language-a\n```\n![a](https://example.org/)\">b</code></pre>",
		"<b>a</b> <code>![b](https://example.org/)\n\n![b](https://example.org/)</code>",
		"<b>a</b> [b<br>c](javascript:d)",
		"<b>a</b> <span>!</span><a href=\"https://example.org/\">b</a>",
		"<table><tr><td><code>a|![b](https://example.org/)</code></td><td>c</td></tr></table>",
		"<ul><li><pre><code>![a](https://example.org/)</code></pre></li></ul>",
		"<blockquote><pre><code>[a](javascript:b)</code></pre></blockquote>",
		"<b>a</b> <a href=\"https://example.org/)![b](https://example.org/\">c</a>",
	} {
		got := toMarkdown("", from)
		if shown := toHTML(got, true); strings.Contains(shown, "[image: ") || strings.Contains(shown, " (javascript:") {
			t.Errorf("%q gives %q", from, got)
		}
	}
}

func TestOneMessageTakesLittleMemory(t *testing.T) {
	var attributes, unclosed strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&attributes, " a%d", i)
	}
	for i := range 499 {
		fmt.Fprintf(&unclosed, "<b class=%d>", i)
	}
	for _, from := range []string{
		"<p><b" + attributes.String() + ">" + strings.Repeat("<p>a</p>", 490),
		"<p>" + unclosed.String() + strings.Repeat("<p>a", 499),
		`<p><a href="https://example.org/` + strings.Repeat("a", 50_000) + `">` + strings.Repeat("<p>a</p>", 490),
		strings.Repeat(`<ol start="1000000000000000000"><li>`, 13) + "<pre>" + strings.Repeat("a\n", 20_000),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		toMarkdown("", from)
		runtime.ReadMemStats(&after)
		if taken := (after.TotalAlloc - before.TotalAlloc) >> 20; taken > 16 {
			t.Errorf("%.60q takes %d MiB", from, taken)
		}
	}
}

func fromMarkdown() map[string]string {
	return map[string]string{
		"a\n~~b~~ `<c>`":                     "<p>a<br>\n<del>b</del> <code>&lt;c&gt;</code></p>",
		"<mx-reply><img src=x></mx-reply>":   "<p>&lt;mx-reply&gt;&lt;img src=x&gt;&lt;/mx-reply&gt;</p>",
		"![a *b*](mxc://a/b)":                "<p>[image: a <em>b</em>]</p>",
		`[a](https://example.org/?b&c "d")`:  `<p><a href="https://example.org/?b&amp;c">a</a></p>`,
		"[a](javascript:<b>) <matrix:u/a:b>": "<p>a (javascript:&lt;b&gt;) matrix:u/a:b</p>",
		"[a](https://matrix.to/#/&#64;a:b)":  "<p>a (https://matrix.to/#/&amp;#64;a:b)</p>",
		"> a\n-- \n*b* <i>":                  "<blockquote>\n<p>a</p>\n</blockquote>\n<p>-- <br>*b* &lt;i&gt;</p>",
		strings.Repeat("- ", 200) + "deep":   "",
		strings.Repeat("[", 5000):            "",
		strings.Repeat("[a] ", 500) + "\n\n[a]: https://example.org/" + strings.Repeat("x", 20_000): "",
	}
}

func TestToHTML(t *testing.T) {
	for from, want := range fromMarkdown() {
		if got := toHTML(from, false); got != want {
			t.Errorf("%.100q gives %.200q, not %q", from, got, want)
		}
	}
	if got := toHTML("# a\n> b", true); got != "<p># a<br>\n&gt; b</p>" {
		t.Errorf("a chat line gives %q", got)
	}
}

func FuzzToMarkdown(f *testing.F) {
	for from := range fromHTML() {
		f.Add(from)
	}
	f.Fuzz(func(t *testing.T, formatted string) {
		if got := toMarkdown("", clean(formatted)); !utf8.ValidString(got) || strings.ContainsAny(got, "\r\x00") || pointsAway([]byte(got)) {
			t.Errorf("it gives %q", got)
		}
	})
}

func FuzzToHTML(f *testing.F) {
	for from := range fromMarkdown() {
		f.Add(from, false)
	}
	allowed := strings.Fields("html head body p br hr h1 h2 h3 h4 h5 h6 em strong del code pre blockquote ul ol li table thead tbody tr th td a")
	f.Fuzz(func(t *testing.T, markdown string, chat bool) {
		document, err := html.Parse(strings.NewReader(toHTML(clean(markdown), chat)))
		must(t, err)
		for n := range document.Descendants() {
			if n.Type == html.ElementNode && !slices.Contains(allowed, n.Data) || n.Type == html.ElementNode && n.Data == "a" && !isWebLink(n.Attr[0].Val) {
				t.Errorf("it gives the element %s %v", n.Data, n.Attr)
			}
		}
	})
}
