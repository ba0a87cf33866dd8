package gate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"unseenet-box/internal/lazy"
	"unseenet-box/internal/machine"
)

// CodeFile is in the board's Boot folder, and holds the claim code alone. Init fills it with the code that it has kept or
// found in the card's settings file. A code that the gate puts there, init keeps and shows in the card's status file.
const CodeFile = "claim-code.txt"

const minCode, maxCode = 8, 256

var drawnCode = lazy.Regexp(`^[0-9A-F]{4}(-[0-9A-F]{4}){2}$`)

// IsDrawnCode tells whether a code has the form of those that the gate makes.
func IsDrawnCode(code string) bool { return drawnCode().MatchString(code) }

// CheckCode judges a code that an owner has chosen. The error is the rest of a sentence, and does not repeat it.
func CheckCode(code string) error {
	if n := utf8.RuneCountInString(plainCode(code)); n < minCode || n > maxCode {
		return fmt.Errorf("must have %d to %d letters and digits", minCode, maxCode)
	}
	return nil
}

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

// readCode gives the code on the card, or fs.ErrNotExist if there is none that is unspent.
func (g *Gate) readCode() (string, error) {
	if !g.onImage() {
		return "", fs.ErrNotExist
	}
	file, err := os.ReadFile(filepath.Join(g.o.Board.Boot, CodeFile))
	code := plainCode(string(file))
	if err == nil && (CheckCode(code) != nil || bytes.Equal(new(digestOf(code))[:], g.password.Load().SpentCode)) {
		return "", fs.ErrNotExist
	}
	return code, err
}

// provideCode makes a code for a card that has none. It stays through restarts, for the card is read in another machine.
func (g *Gate) provideCode() {
	if _, err := g.readCode(); !g.onImage() || !errors.Is(err, fs.ErrNotExist) {
		return
	}
	code, err := g.draw()
	if err == nil {
		code = strings.ToUpper(code[:4] + "-" + code[4:8] + "-" + code[8:12])
		err = machine.ReplaceFile(filepath.Join(g.o.Board.Boot, CodeFile), []byte(code), 0o600)
	}
	if err != nil {
		g.o.Log.Warn("the box cannot make a claim code; to use one, set claim_code in unseenet-box.toml on its card", "error", err)
	}
}

func (g *Gate) codeFits(typed string) (bool, error) {
	code, err := g.readCode()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, refusal("The card has no code that is unused. Set a new claim_code in unseenet-box.toml on it.")
	case err != nil:
		return false, fmt.Errorf("the box cannot read its claim code: %w; start it again", err)
	}
	return digestOf(plainCode(typed)) == digestOf(code), nil
}
