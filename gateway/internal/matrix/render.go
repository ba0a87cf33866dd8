package matrix

import (
	"bytes"
	"html"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	goldtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

func isCostly(markdown string) bool {
	marks := 0
	for _, mark := range "*_~[<>`|" {
		marks += strings.Count(markdown, string(mark))
	}
	return marks > maxMarks || strings.Count(markdown, "|")*strings.Count(markdown, "\n") > 50*maxMarks
}

// dialect is the Markdown of a post or a chat line (UN-RFC 0031 section 3).
func dialect(chat bool) goldmark.Markdown {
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
	return goldmark.New(goldmark.WithParser(p), goldmark.WithExtensions(extension.Strikethrough, extension.Table), goldmark.WithRendererOptions(goldhtml.WithHardWraps()))
}

// toHTML converts an article's Markdown. It gives nothing where the plain body should stand.
func toHTML(markdown string, chat bool) string {
	if isCostly(markdown) || len(markdown) > maxContent/2 {
		return ""
	}
	words, signature, signed := strings.Cut(markdown, "\n-- \n") // which is never Markdown
	source, md := []byte(words), dialect(chat)
	document := md.Parser().Parse(goldtext.NewReader(source))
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
