package matrix

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	goldtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

// Some texts cost the converters time and memory in the square of their marks (UN-RFC 0031 section 7). Those go as plain text.
const (
	maxMarks, maxDepth = 1000, 32
	maxMarkdown        = 56 << 10
)

// toMarkdown converts a formatted body, with a plain lead before it. It gives nothing where the plain body should stand.
func toMarkdown(lead, formatted string) string {
	if strings.Count(formatted, "<") > maxMarks {
		return ""
	}
	document, err := html.Parse(strings.NewReader(html.EscapeString(lead) + formatted))
	if err != nil {
		return ""
	}
	var t tidying
	if t.children(document, 0); !t.styled || t.tooDeep {
		return ""
	}
	c := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false)),
		strikethrough.NewStrikethroughPlugin(), table.NewTablePlugin(table.WithHeaderPromotion(true), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	))
	c.Register.TextTransformer(func(_ converter.Context, text string) string {
		if html.UnescapeString(text) == text {
			return text
		}
		return strings.ReplaceAll(text, "&", "&amp;") // or Markdown would read a character reference
	}, converter.PriorityEarly)
	markdown, err := c.ConvertNode(document)
	if err != nil || len(markdown) > maxMarkdown {
		return ""
	}
	return clean(string(markdown))
}

// tidying leaves of a document what may be said on Unseenet (UN-RFC 0031 section 3).
type tidying struct{ styled, tooDeep bool }

func (t *tidying) children(parent *html.Node, depth int) {
	if t.tooDeep = t.tooDeep || depth > maxDepth; t.tooDeep {
		return
	}
	for _, n := range slices.Collect(parent.ChildNodes()) {
		if n.Type != html.ElementNode {
			continue
		}
		// The others would be titles, or spans that make a small table huge.
		n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return !slices.Contains([]string{"href", "alt", "class", "start"}, a.Key) })
		switch n.Data {
		case "mx-reply":
			parent.RemoveChild(n)
			continue
		case "img": // UN-RFC 0023 section 4.1
			dom.ReplaceNode(n, &html.Node{Type: html.TextNode, Data: dom.GetAttributeOr(n, "alt", "(a picture)")})
			continue
		case "a":
			if isWebLink(dom.GetAttributeOr(n, "href", "")) {
				t.styled = true
			} else {
				n.Data, n.DataAtom = "span", 0
			}
		case "b", "strong", "i", "em", "del", "s", "strike", "code", "pre", "blockquote", "ul", "ol", "table", "hr", "h1", "h2", "h3", "h4", "h5", "h6":
			t.styled = true
		}
		t.children(n, depth+1)
	}
}

// isWebLink is false for a mention, which clients write as a link to a user.
func isWebLink(address string) bool {
	u, err := url.Parse(address)
	mention := err == nil && strings.EqualFold(u.Hostname(), "matrix.to") && strings.HasPrefix(strings.TrimPrefix(u.Fragment, "/"), "@")
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !mention
}

// toHTML converts an article's Markdown (UN-RFC 0031 section 3). It gives nothing where the plain body should stand.
func toHTML(markdown string, chat bool) string {
	marks := 0
	for _, mark := range "*_~[<>`|" {
		marks += strings.Count(markdown, string(mark))
	}
	if marks > maxMarks || strings.Count(markdown, "|")*strings.Count(markdown, "\n") > 50*maxMarks || len(markdown) > maxContent/2 {
		return ""
	}
	// There is no parser of raw HTML, which therefore stays text.
	blocks := []parser.BlockParser{parser.NewCodeBlockParser(), parser.NewFencedCodeBlockParser(), parser.NewParagraphParser()}
	if !chat {
		blocks = append([]parser.BlockParser{
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(),
			parser.NewListItemParser(), parser.NewATXHeadingParser(), parser.NewBlockquoteParser(),
		}, blocks...)
	}
	p := parser.NewParser(parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...), parser.WithInlineParsers(
		util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewLinkParser(), 200),
		util.Prioritized(parser.NewAutoLinkParser(), 300), util.Prioritized(parser.NewEmphasisParser(), 500)))
	for i, block := range blocks {
		p.AddOptions(parser.WithBlockParsers(util.Prioritized(block, i)))
	}
	md := goldmark.New(goldmark.WithParser(p), goldmark.WithExtensions(extension.Strikethrough, extension.Table), goldmark.WithRendererOptions(goldhtml.WithHardWraps()))

	words, signature, signed := strings.Cut(markdown, "\n-- \n") // which is never Markdown
	source := []byte(words)
	document := p.Parse(goldtext.NewReader(source))
	var out bytes.Buffer
	if !defuse(document, source, 0, new(maxContent)) || md.Renderer().Render(&out, source, document) != nil {
		return ""
	}
	if signed {
		out.WriteString("<p>-- <br>" + strings.ReplaceAll(html.EscapeString(signature), "\n", "<br>") + "</p>")
	}
	return strings.TrimSpace(out.String())
}

// defuse turns into text the pictures, which a client would fetch, and the links that do not lead to the web.
// It gives false if the nodes lie too deep, or their links, which a short reference can repeat, need more than the room.
func defuse(parent ast.Node, source []byte, depth int, room *int) bool {
	plain := func(text string) ast.Node {
		s := ast.NewString([]byte(text))
		s.SetRaw(true)
		return s
	}
	for n := parent.FirstChild(); n != nil; {
		next, before, after := n.NextSibling(), "", ""
		if depth > maxDepth || !defuse(n, source, depth+1, room) {
			return false
		}
		switch n := n.(type) {
		case *ast.Image:
			before, after = "[image: ", "]"
		case *ast.Link:
			n.Title, *room = nil, *room-len(n.Destination)
			if !isWebLink(string(util.URLEscape(n.Destination, true))) {
				after = " (" + string(n.Destination) + ")"
			}
		case *ast.AutoLink:
			if !isWebLink(string(util.URLEscape(n.URL(source), true))) {
				after = string(n.Label(source))
			}
		}
		if after != "" {
			parent.InsertBefore(parent, n, plain(before))
			for n.HasChildren() {
				parent.InsertBefore(parent, n, n.FirstChild())
			}
			parent.ReplaceChild(parent, n, plain(after))
		}
		n = next
	}
	return *room >= 0
}
