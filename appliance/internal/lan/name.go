package lan

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"unseenet-box/internal/lazy"
)

// maxChosenName leaves room in a label of 63 for the ending that settles a conflict.
const maxChosenName = 58

var (
	nameForm = lazy.Regexp(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	ending   = lazy.Regexp(`-[0-9]{4}$`)
)

func validName(name string) bool { return nameForm().MatchString(name) }

// NewName draws one of 24 million names that can be read aloud and say nothing.
func NewName() string {
	const consonants, vowels = "bdfghklmnprstv", "aeiou"
	var name []byte
	for range 4 {
		name = append(name, consonants[rand.N(len(consonants))], vowels[rand.N(len(vowels))])
	}
	return string(name)
}

// firstName is the owner's choice, unless a conflict has made the kept name of it.
func firstName(chosen, kept string) string {
	switch {
	case validName(kept) && (chosen == "" || stem(kept) == chosen):
		return kept
	case chosen != "":
		return chosen
	}
	return NewName()
}

func stem(name string) string { return ending().ReplaceAllString(name, "") }

// otherName draws its ending, since boxes that count up would meet again.
func otherName(chosen, name string) string {
	for {
		if other := fmt.Sprintf("%.*s-%04d", maxChosenName, cmp.Or(chosen, stem(name)), rand.N(10000)); other != name {
			return other
		}
	}
}
