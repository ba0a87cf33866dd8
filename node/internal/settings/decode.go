package settings

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decode turns a file, however an editor saved it, into its top table.
func decode(file []byte) (*table, error) {
	if len(file) > MaxFile {
		return nil, fmt.Errorf("the file is over %d MiB; is it the right one?", MaxFile>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, fmt.Errorf("the file is not text; save it as UTF-8: %w", err)
	}
	// The parser would keep the CRs in a text of several lines.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	root := &table{findings: new(findings)}
	if err := toml.Unmarshal(text, &root.values); err != nil {
		return nil, explain(err, string(text))
	}
	return root, nil
}

// explain says where a file is not TOML, and the likely cause. The parser's own
// message is left out, because it quotes the line, which may hold a password.
func explain(err error, text string) error {
	at, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return errors.New("the file is not TOML; is it the right one?")
	}
	lines := strings.Split(text, "\n")
	row, _ := at.Position()
	row = min(max(row, 1), len(lines))
	cause := `this is not TOML; write a [table], or key = value with text in "quotes" and numbers in plain digits`
	switch line := lines[row-1]; {
	case !utf8.ValidString(line), strings.ContainsAny(line, "\x00\r"):
		cause = "this is not plain text; save the file as UTF-8, with Unix or Windows line ends"
	case strings.Contains(at.Error(), "already"):
		cause = "this key or table is given twice; keep one (each peer begins with [[peer]])"
	case strings.ContainsAny(line, "“”„‘’‚«»"):
		cause = `the quotes are curly; type straight ones (") in a plain text editor`
	case strings.ContainsAny(line, "\u00a0\u200b\u202f\ufeff"):
		cause = "there is an invisible character, such as a no-break space; type the line again"
	case strings.Contains(line, `\`):
		cause = `a backslash between double quotes must be doubled; or use 'single quotes'`
	}
	return fmt.Errorf("line %d: %s", row, cause)
}
