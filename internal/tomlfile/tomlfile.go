// Package tomlfile reads TOML files as people save them, and finds the way about in their text.
package tomlfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Plain gives a file, however an editor saved it, in UTF-8 with Unix line ends.
func Plain(file []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, fmt.Errorf("the file is not text; save it as UTF-8: %w", err)
	}
	// The parser would keep the CRs in a text of several lines.
	return regexp.MustCompile(`\r+\n`).ReplaceAll(text, []byte("\n")), nil
}

// Twice is the cause that Explain gives for a repetition.
const Twice = "this key or table is given twice; keep one"

// Explain says where a file is not TOML, and the likely cause. The parser's own
// message is left out, because it quotes the line, which may hold a password.
func Explain(err error, text string) (line int, cause string) {
	at, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return 0, "the file is not TOML; is it the right one?"
	}
	if _, quotes, unended := strings.Cut(at.Error(), "string not terminated by "); unended && len(quotes) == len(`"""`) {
		// The parser points at the end of the file.
		opened := max(strings.LastIndex(text, quotes), 0)
		return 1 + strings.Count(text[:opened], "\n"), "the text that begins here never ends; close it with " + quotes
	}
	lines := strings.Split(text, "\n")
	row, _ := at.Position()
	row = min(max(row, 1), len(lines))
	cause = `this is not TOML; write a [table], or key = value with text in "quotes" and numbers in plain digits`
	switch line := lines[row-1]; {
	case !utf8.ValidString(line), strings.ContainsAny(line, "\x00\r"):
		cause = "this is not plain text; save the file as UTF-8, with Unix or Windows line ends"
	case strings.Contains(at.Error(), "already"):
		cause = Twice
	case strings.ContainsAny(line, "“”„‘’‚«»"):
		cause = `the quotes are curly; type straight ones (") in a plain text editor`
	case strings.ContainsAny(line, "\u00a0\u200b\u202f\ufeff"):
		cause = "there is an invisible character, such as a no-break space; type the line again"
	case strings.Contains(line, `\`):
		cause = `a backslash between double quotes must be doubled; or use 'single quotes'`
	}
	return row, cause
}

// Nearest gives the known word that was most likely meant.
func Nearest(word string, known []string) string {
	const longest = 256
	word = strings.ToLower(word[:min(len(word), longest)])
	return slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
	})
}
