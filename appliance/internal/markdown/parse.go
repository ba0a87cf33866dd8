package markdown

import (
	"bufio"
	"html"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// What one text may cost (UN-RFC 0031 section 7). Some inputs take the parser time
// in the square of their marks, and it fills short rows of a table up with cells.
const (
	maxMarkup          = 3000
	maxCells           = 20_000
	maxLists, maxDepth = 4, 12
)

// parse knows no raw HTML, which therefore stays text (UN-RFC 0031 section 3.1).
func parse(body string, style Style) (document ast.Node, source []byte, ok bool) {
	if !affordable(body) {
		return nil, nil, false
	}
	blocks := []parser.BlockParser{parser.NewCodeBlockParser(), parser.NewFencedCodeBlockParser(), parser.NewParagraphParser()}
	if style == Post {
		blocks = append([]parser.BlockParser{
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), shallow{parser.NewListParser(), maxLists},
			parser.NewListItemParser(), parser.NewATXHeadingParser(), shallow{parser.NewBlockquoteParser(), maxDepth},
		}, blocks...)
	}
	p := parser.NewParser(
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1), util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized(parser.NewAutoLinkParser(), 3), util.Prioritized(parser.NewEmphasisParser(), 4),
			util.Prioritized(extension.NewStrikethroughParser(), 5)),
		parser.WithParagraphTransformers(
			util.Prioritized(parser.LinkReferenceParagraphTransformer, 1), util.Prioritized(extension.NewTableParagraphTransformer(), 2)),
		parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 1)))
	for i, block := range blocks {
		p.AddOptions(parser.WithBlockParsers(util.Prioritized(block, i)))
	}
	source = []byte(body)
	return p.Parse(text.NewReader(source)), source, true
}

func affordable(body string) bool {
	markup := 0
	for _, mark := range []string{"*", "_", "~", "[", "]", "<", "`", `\|`} {
		markup += strings.Count(body, mark)
	}
	cells, columns := 0, 0
	for line := range strings.Lines(body) {
		if columns = max(columns, strings.Count(line, "|")); line == "\n" {
			columns = 0
		}
		if cells += columns; cells > maxCells {
			return false
		}
	}
	return markup <= maxMarkup
}

// shallow opens no block inside limit others of its kind, and so leaves that one as text.
type shallow struct {
	parser.BlockParser
	limit int
}

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	kind, depth := ast.KindList, 0
	if s.Trigger()[0] == '>' {
		kind = ast.KindBlockquote
	}
	for n := parent; n != nil; n = n.Parent() {
		if n.Kind() == kind {
			depth++
		}
	}
	// Within a list the parser must be asked, since it keeps state for the next item.
	if depth >= s.limit && parent.Kind() != ast.KindList {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

// decoded undoes backslashes and character references, which can spell a control.
func decoded(source []byte) string {
	var escaped strings.Builder
	w := bufio.NewWriterSize(&escaped, 64)
	goldhtml.DefaultWriter.Write(w, source)
	_ = w.Flush() // a Builder takes everything
	return visible(html.UnescapeString(escaped.String()))
}

func valueOf(t *ast.Text, source []byte) string {
	value := string(t.Value(source))
	if !t.IsRaw() {
		value = decoded(t.Value(source))
	}
	if t.SoftLineBreak() || t.HardLineBreak() {
		value += "\n"
	}
	return value
}

// wordsOf gives what a node says, without what it quotes.
func wordsOf(root ast.Node, source []byte) string {
	var words strings.Builder
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			if n.Type() == ast.TypeBlock {
				words.WriteByte('\n')
			}
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Blockquote:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			words.WriteString(valueOf(n, source))
		case *ast.AutoLink:
			words.Write(n.Label(source))
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			words.Write(n.Lines().Value(source))
		}
		return ast.WalkContinue, nil
	})
	return words.String()
}
