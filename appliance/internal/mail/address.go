package mail

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Resolve gives the inbox that a person means by a key, an inbox's ID, an address, a contact's name or a fingerprint.
func Resolve(typed string, contacts []Contact) (inbox string, err error) {
	fold := func(text string) string { return strings.Join(keys.Fields(norm.NFC.String(text)), " ") }
	bare := strings.Trim(strings.Join(keys.Fields(typed), ""), "<>\"'“”‘’\u200b\ufeff")
	lower := strings.ToLower(bare)
	if key, err := keys.ParsePublic(lower); err == nil {
		return InboxOf(key), nil
	} else if Owner(lower) != "" {
		return lower, nil
	}
	personal := manifest.InboxName + "@"
	named := slices.DeleteFunc(slices.Clone(contacts), func(c Contact) bool { return !strings.EqualFold(fold(c.Name), fold(typed)) })
	address, isAddress := markdown.ParseAddress(bare)
	switch {
	case bare == "":
		return "", errors.New("say who it is for")
	case len(named) == 1:
		return InboxOf(named[0].Key), nil
	case len(named) > 1:
		return "", errors.New("several contacts have that name; give the fingerprint of the one that you mean")
	case isAddress && address.Group != "":
		return address.Group, nil
	case isAddress:
		return personal + address.Fingerprint, nil
	case Owner(personal+strings.TrimPrefix(lower, "@")) != "":
		return personal + strings.TrimPrefix(lower, "@"), nil
	case strings.HasPrefix(lower, "ed25519:"):
		return "", errors.New("that key is not whole; copy all of it again")
	case strings.Contains(bare, "@"):
		return "", errors.New("the box does not look up names with an @, and sends no e-mail; ask the person for their key")
	}
	return "", errors.New(`you have no contact of that name; give their key, which has "ed25519:" at its start`)
}
