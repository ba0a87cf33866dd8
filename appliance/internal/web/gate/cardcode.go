package gate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"unseenet-box/internal/machine"
)

const (
	codeFile    = "claim-code.txt"
	maxCodeFile = 4096
	minCode     = 8
	// Windows' line ends read well everywhere.
	codeNote = "# Type the code below on the box's page, to claim the box or to choose a new password.\r\n" +
		"# It works once. You may put a code of your own in its place, of 8 or more letters and digits.\r\n"
)

// plainCode forgives case, spaces, dashes, and letters that look like digits.
func plainCode(typed string) string {
	return strings.Map(func(r rune) rune {
		switch r = unicode.ToUpper(r); {
		case r == 'O':
			return '0'
		case r == 'I' || r == 'L':
			return '1'
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return r
		}
		return -1
	}, norm.NFKC.String(typed))
}

// parseCode gives fs.ErrNotExist for a file without one.
func parseCode(file io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, xunicode.BOMOverride(transform.Nop)), maxCodeFile+1))
	if err != nil {
		return "", err
	}
	var codes []string
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if code := plainCode(line); code != "" && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			codes = append(codes, code)
		}
	}
	switch {
	case len(text) > maxCodeFile || len(codes) > 1 || bytes.HasPrefix(text, []byte(`{\rtf`)):
		return "", errors.New("it must be plain text, with the code alone on one line")
	case len(codes) == 0:
		return "", fs.ErrNotExist
	case len([]rune(codes[0])) < minCode:
		return "", fmt.Errorf("its code has fewer than %d letters and digits", minCode)
	}
	return codes[0], nil
}

// readCode gives the code on the card, or fs.ErrNotExist if there is none that is unspent.
func (g *Gate) readCode() (string, error) {
	if !g.onImage() {
		return "", fs.ErrNotExist
	}
	file, err := os.Open(filepath.Join(g.o.Board.Boot, codeFile))
	if err != nil {
		return "", err
	}
	defer file.Close()
	code, err := parseCode(file)
	if bytes.Equal(new(digestOf(code))[:], g.password.Load().SpentCode) {
		return "", fs.ErrNotExist
	}
	return code, err
}

// provideCode puts a code on a card that has none. It stays through restarts, for the card is read in another machine.
func (g *Gate) provideCode() {
	if _, err := g.readCode(); !g.onImage() || !errors.Is(err, fs.ErrNotExist) {
		return
	}
	code, err := g.draw()
	if err == nil {
		code = strings.ToUpper(code[:4] + "-" + code[4:8] + "-" + code[8:12])
		err = machine.ReplaceFile(filepath.Join(g.o.Board.Boot, codeFile), []byte(codeNote+code+"\r\n"), 0o600)
	}
	if err != nil {
		g.o.Log.Warn("the box cannot write a claim code on its card; to use one, write it into "+codeFile+" yourself", "error", err)
	}
}

func (g *Gate) codeFits(typed string) (bool, error) {
	code, err := g.readCode()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, refusal("The card has no code that is unused. Write one of your own into " + codeFile + " on it.")
	case err != nil:
		return false, fmt.Errorf("the box cannot use the card's %s: %w; mend the file, or delete it and start the box again", codeFile, err)
	}
	return digestOf(plainCode(typed)) == digestOf(code), nil
}
