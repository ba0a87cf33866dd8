package settings

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Plain gives a file, however an editor saved it, in UTF-8 with Unix line ends.
func Plain(file []byte) ([]byte, error) {
	if len(file) > MaxFile {
		return nil, fmt.Errorf("the file is over %d MiB; is it the right one?", MaxFile>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, fmt.Errorf("the file is not text; save it as UTF-8: %w", err)
	}
	// The parser would keep the CRs in a text of several lines.
	return regexp.MustCompile(`\r+\n`).ReplaceAll(text, []byte("\n")), nil
}

// Open reads a file as TOML, and judges none of its values.
func Open(file []byte) (d Document, err error) {
	if d.text, err = Plain(file); err != nil {
		return Document{}, err
	}
	if err := toml.Unmarshal(d.text, &d.values); err != nil {
		return Document{}, explain(err, string(d.text))
	}
	return d, nil
}

// explain says where a file is not TOML, and the likely cause. The parser's own
// message is left out, because it quotes the line, which may hold a password.
func explain(err error, text string) error {
	at, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return errors.New("the file is not TOML; is it the right one?")
	}
	if _, quotes, unended := strings.Cut(at.Error(), "string not terminated by "); unended && len(quotes) == len(`"""`) {
		// The parser points at the end of the file.
		opened := max(strings.LastIndex(text, quotes), 0)
		return Finding{Line: 1 + strings.Count(text[:opened], "\n"), Problem: "the text that begins here never ends; close it with " + quotes}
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
	return Finding{Line: row, Problem: cause}
}
