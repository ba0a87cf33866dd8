package matrix

import (
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/yuin/goldmark/ast"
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
	formatted, ok := bounded(formatted)
	if !ok {
		return ""
	}
	document, err := html.Parse(strings.NewReader(html.EscapeString(lead) + formatted))
	if err != nil {
		return ""
	}
	var t tidying
	if t.children(document, 0); !t.styled || t.tooDeep || t.linked > maxMarkdown {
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
	if err != nil || len(markdown) > maxMarkdown || isCostly(string(markdown)) || pointsAway(markdown) {
		return ""
	}
	return clean(string(markdown))
}

// bounded gives the HTML with only the attributes that count, or false if it is too large or not well nested.
// The parser copies each tag that is left open, with all its attributes, into every paragraph that follows.
func bounded(formatted string) (string, bool) {
	const maxIndents = 20_000
	if strings.Count(formatted, "<") > maxMarks {
		return "", false
	}
	var out strings.Builder
	var open []string
	for indents, tokens := 0, html.NewTokenizer(strings.NewReader(formatted)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		switch isTag := token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken; {
		case token.Type == html.TextToken:
			indents += len(open) * strings.Count(token.Data, "\n")
		case token.Type == html.EndTagToken && len(open) > 0 && open[len(open)-1] == token.Data:
			open = open[:len(open)-1]
		case token.Type == html.EndTagToken:
			return "", false
		case !isTag:
			continue
		case token.Data != "br" && token.Data != "hr" && token.Data != "img":
			open = append(open, token.Data)
		}
		if len(open) > maxDepth || indents > maxIndents {
			return "", false
		}
		// The others would be titles, or spans that make a small table huge.
		wanted := map[string]string{"a": "href", "img": "alt", "code": "class", "ol": "start"}[token.Data]
		token.Attr = slices.DeleteFunc(token.Attr, func(a html.Attribute) bool { return a.Key != wanted })
		token.Attr = token.Attr[:min(len(token.Attr), 1)]
		out.WriteString(token.String())
	}
	return out.String(), true
}

// pointsAway tells whether readers would find a picture, or a link that is not to the web. The converter escapes each
// piece of text by itself, and so misses what is put together from several.
func pointsAway(markdown []byte) (found bool) {
	_ = ast.Walk(dialect(true).Parser().Parse(goldtext.NewReader(markdown)), func(n ast.Node, _ bool) (ast.WalkStatus, error) {
		switch n := n.(type) {
		case *ast.Image, *ast.AutoLink:
			found = true
		case *ast.Link:
			found = found || !isWebLink(string(util.URLEscape(n.Destination, true)))
		}
		return ast.WalkContinue, nil
	})
	return found
}

// tidying leaves of a document what may be said on Unseenet (UN-RFC 0031 section 3).
type tidying struct {
	styled, tooDeep bool
	// linked is the length of all links, of which the parser may have repeated one many times.
	linked int
}

func (t *tidying) children(parent *html.Node, depth int) {
	if t.tooDeep = t.tooDeep || depth > maxDepth; t.tooDeep {
		return
	}
	for _, n := range slices.Collect(parent.ChildNodes()) {
		if n.Type != html.ElementNode {
			continue
		}
		switch n.Data {
		case "mx-reply":
			parent.RemoveChild(n)
			continue
		case "img": // UN-RFC 0023 section 4.1
			dom.ReplaceNode(n, &html.Node{Type: html.TextNode, Data: dom.GetAttributeOr(n, "alt", "(a picture)")})
			continue
		case "a":
			address := dom.GetAttributeOr(n, "href", "")
			if t.linked += len(address); t.linked <= maxMarkdown && isWebLink(address) {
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
