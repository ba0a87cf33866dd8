package backup

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"filippo.io/age"
)

// Cost is scrypt's work factor: a run takes 2^Cost KiB of memory.
type Cost int

// The costs.
const (
	// DefaultCost takes 128 MiB, which a board of 512 MB has to spare beside its node.
	DefaultCost Cost = 17
	// FastCost is for tests.
	FastCost Cost = 8
	// maxCost is what the age program itself chooses.
	maxCost Cost = 18
)

func (c Cost) fits(spareKiB uint64) error {
	if need := uint64(1) << c; need > spareKiB {
		return fmt.Errorf("the backup's passphrase takes %d MiB of memory for a moment, and %d are free; restart the box and try again", need>>10, spareKiB>>10)
	}
	return nil
}

// The bounds of a new passphrase. Whoever gets the file can guess at leisure.
const (
	MinPassphrase = 12 // characters
	maxPassphrase = 1024
)

// CheckPassphrase judges a new one.
func CheckPassphrase(passphrase string) error {
	switch {
	case utf8.RuneCountInString(strings.TrimSpace(passphrase)) < MinPassphrase:
		return fmt.Errorf("the passphrase needs at least %d characters; five unrelated words make a good one", MinPassphrase)
	case len(passphrase) > maxPassphrase:
		return fmt.Errorf("the passphrase is too long; it may have %d octets", maxPassphrase)
	case !utf8.ValidString(passphrase) || strings.ContainsFunc(passphrase, unicode.IsControl):
		return errors.New("the passphrase has a line end or another character that cannot be typed again; leave that out")
	}
	return nil
}

func encrypt(w io.Writer, passphrase string, cost Cost, spareKiB uint64) (io.WriteCloser, error) {
	if err := errors.Join(CheckPassphrase(passphrase), cost.fits(spareKiB)); err != nil {
		return nil, err
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, err
	}
	recipient.SetWorkFactor(int(cost))
	defer debug.FreeOSMemory()
	return age.Encrypt(w, recipient)
}

// opener is a passphrase that looks at the cost before it pays it.
type opener struct {
	passphrase string
	spareKiB   uint64
	// refusal is why it gave no key.
	refusal error
}

func (o *opener) Unwrap(stanzas []*age.Stanza) (key []byte, err error) {
	defer func() { o.refusal = err }()
	if len(stanzas) != 1 || stanzas[0].Type != "scrypt" || len(stanzas[0].Args) != 2 {
		return nil, ErrForeign
	}
	cost, err := strconv.ParseUint(stanzas[0].Args[1], 10, 8)
	switch {
	case err != nil:
		return nil, ErrDamaged
	case Cost(cost) > maxCost:
		return nil, fmt.Errorf("this file asks for more than %d MiB of memory to open, as no backup of a box does; choose another", 1<<maxCost>>10)
	}
	if err := Cost(cost).fits(o.spareKiB); err != nil {
		return nil, err
	}
	identity, err := age.NewScryptIdentity(o.passphrase)
	if err != nil {
		return nil, ErrPassphrase // it is empty
	}
	defer debug.FreeOSMemory()
	if key, err = identity.Unwrap(stanzas); errors.Is(err, age.ErrIncorrectIdentity) {
		return nil, ErrPassphrase
	} else if err != nil {
		return nil, ErrDamaged
	}
	return key, nil
}

func decrypt(file io.Reader, passphrase string, spareKiB uint64) (io.Reader, error) {
	const intro = "age-encryption.org/"
	in := bufio.NewReader(file)
	if first, _ := in.Peek(len(intro)); !strings.HasPrefix(intro, string(first)) {
		return nil, ErrForeign
	}
	o := &opener{passphrase: passphrase, spareKiB: spareKiB}
	plain, err := age.Decrypt(in, o)
	switch {
	case o.refusal != nil:
		return nil, o.refusal
	case err != nil:
		return nil, ErrDamaged
	}
	return plain, nil
}
