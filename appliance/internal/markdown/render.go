package markdown

import (
	"html"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
)

// HTML may be maxGrowth times its text and leastRoom more. A short reference can stand for a long link.
const maxGrowth, leastRoom = 16, 2 << 10

// writer writes each element itself, so that no others can come out.
type writer struct {
	strings.Builder
	base   string
	room   int
	source []byte
	// styled counts the emphases that are open.
	styled int
	inLink bool
}

func (w *writer) full() bool { return w.Len() > w.room }

func (w *writer) raw(parts ...string) {
	for _, part := range parts {
		w.WriteString(part)
	}
}

func (w *writer) text(text string) { w.WriteString(html.EscapeString(text)) }

func (w *writer) plain(class, text string) {
	if text = strings.Trim(text, "\n"); text != "" {
		w.raw(`<p class="`, class, `" dir="auto">`)
		w.linked(text, w.text)
		w.raw("</p>")
	}
}

func (w *writer) markdown(body string, style Style) bool {
	document, source, ok := parse(body, style)
	if ok {
		w.source = source
		w.children(document)
	}
	return ok && !w.full()
}

func (w *writer) children(parent ast.Node) {
	// The parser cuts text at every mark, also within an address or a shortcode.
	var run strings.Builder
	flush := func() {
		w.linked(run.String(), func(text string) {
			w.raw(strings.ReplaceAll(html.EscapeString(withEmoji(text)), "\n", "<br>\n"))
		})
		run.Reset()
	}
	for n := parent.FirstChild(); n != nil && !w.full(); n = n.NextSibling() {
		if t, ok := n.(*ast.Text); ok {
			run.WriteString(valueOf(t, w.source))
		} else {
			flush()
			w.node(n)
		}
	}
	flush()
}

func (w *writer) element(name, attributes string, n ast.Node) {
	w.raw("<", name, attributes, ">")
	w.children(n)
	w.raw("</", name, ">")
}

func (w *writer) node(n ast.Node) {
	const auto = ` dir="auto"`
	switch n := n.(type) {
	case *ast.Paragraph:
		w.element("p", auto, n)
	case *ast.Heading: // no part of the page's own outline
		w.element("p", ` class="heading`+strconv.Itoa(min(n.Level, 3))+`"`+auto, n)
	case *ast.Blockquote:
		w.element("blockquote", "", n)
	case *ast.List:
		if n.IsOrdered() {
			w.element("ol", ` start="`+strconv.Itoa(n.Start)+`"`, n)
		} else {
			w.element("ul", "", n)
		}
	case *ast.ListItem:
		w.element("li", "", n)
	case *ast.ThematicBreak:
		w.raw("<hr>")
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		w.raw(`<pre tabindex="0"><code>`, html.EscapeString(string(n.Lines().Value(w.source))), "</code></pre>")
	case *east.Table:
		w.raw(`<div class="wide" tabindex="0">`)
		w.element("table", "", n)
		w.raw("</div>")
	case *east.TableHeader, *east.TableRow:
		w.element("tr", "", n)
	case *east.TableCell:
		w.cell(n)
	default:
		w.inline(n)
	}
}

func (w *writer) cell(n *east.TableCell) {
	name, attributes := "td", ""
	if n.Parent().Kind() == east.KindTableHeader && n.HasChildren() {
		name = "th"
	}
	if n.Alignment == east.AlignCenter || n.Alignment == east.AlignRight {
		attributes = ` class="` + n.Alignment.String() + `"`
	}
	w.element(name, attributes, n)
}

func (w *writer) inline(n ast.Node) {
	switch n := n.(type) {
	case *ast.Emphasis:
		if n.Level == 1 {
			w.emphasis("em", n)
		} else {
			w.emphasis("strong", n)
		}
	case *east.Strikethrough:
		w.emphasis("del", n)
	case *ast.CodeSpan:
		w.raw("<code>", html.EscapeString(strings.ReplaceAll(wordsOf(n, w.source), "\n", " ")), "</code>")
	case *ast.Image: // UN-RFC 0031 section 3.5
		w.raw(`<span class="image">[image: `, html.EscapeString(wordsOf(n, w.source)), "]</span>")
	case *ast.AutoLink:
		w.bareLink(string(n.Label(w.source)))
	case *ast.Link:
		w.link(decoded(n.Destination), func() { w.children(n) })
	default:
		w.children(n)
	}
}

func (w *writer) emphasis(name string, n ast.Node) {
	if w.styled++; w.styled <= maxDepth {
		w.element(name, "", n)
	} else {
		w.children(n)
	}
	w.styled--
}
