package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"maunium.net/go/mautrix/id"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// isID tells whether a text can be an identifier with that sigil, and stand in a header.
func isID(text string, sigil byte) bool {
	const maxID = 255
	return len(text) > 1 && len(text) <= maxID && text[0] == sigil && utf8.ValidString(text) &&
		!strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || unicode.IsSpace(r) })
}

// split takes a user id or an alias apart.
func split(text string, sigil byte) (local, server string, ok bool) {
	if !isID(text, sigil) {
		return "", "", false
	}
	local, server, _ = strings.Cut(text[1:], ":")
	return local, server, local != "" && id.ValidateServerName(server)
}

func isAlias(room string) bool { return strings.HasPrefix(room, "#") }

// CheckURL says what is wrong with a homeserver's address.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	switch {
	case err == nil && u.User != nil:
		return errors.New("a homeserver's address has no name or password in it; take them out")
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "", strings.ContainsAny(address, "?# "):
		return fmt.Errorf("%s is not a homeserver's address; write it like https://matrix.example.org", article.Quote(address))
	}
	return nil
}

// CheckUser says what is wrong with a user id.
func CheckUser(user string) error {
	if _, _, ok := split(user, '@'); !ok {
		return fmt.Errorf("%s is not a Matrix user id; write it like @name:example.org", article.Quote(user))
	}
	return nil
}

// CheckRoom says what is wrong with a room's alias or id.
func CheckRoom(room string) error {
	if _, _, ok := split(room, '#'); !ok && !isID(room, '!') {
		return fmt.Errorf("%s is not a Matrix room; write its address like #garden:example.org, or its id, which has ! as its first sign", article.Quote(room))
	}
	return nil
}

// GroupName puts the prefix before the name, or before what follows from the alias if there is none (UN-RFC 0037 section 3).
func GroupName(prefix, room, name string) (string, error) {
	if err := CheckRoom(room); err != nil {
		return "", err
	}
	if name == "" {
		local, server, ok := split(room, '#')
		if !ok {
			return "", fmt.Errorf("no group's name follows from the room id %s; give the group a name, or give the room's address", article.Quote(room))
		}
		name = component(server) + "." + component(local)
	}
	name = cmp.Or(prefix, "matrix") + "." + name
	if _, _, ok := manifest.SplitID(manifest.GroupID(name, keys.Public{})); !ok {
		return "", fmt.Errorf("%s cannot be a group's name; give the group a name of small letters, digits and hyphens that begins with a letter or digit", article.Quote(name))
	}
	return name, nil
}

func component(text string) string {
	var name []rune
	inRun := false
	for _, r := range strings.ToLower(text) {
		allowed := r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '+' || r == '_' || r == '-'
		if allowed {
			name = append(name, r)
		} else if !inRun {
			name = append(name, '-')
		}
		inRun = !allowed
	}
	return string(name)
}

// Person also takes the link that a client gives for a user.
func (s *Source) Person(text string) (string, error) {
	text = strings.TrimSpace(text)
	if link, err := id.ParseMatrixURIOrMatrixToURL(text); err == nil {
		text = link.PrimaryIdentifier()
	}
	return strings.ToLower(text), CheckUser(text)
}
