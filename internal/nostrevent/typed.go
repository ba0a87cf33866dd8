package nostrevent

import (
	"encoding/hex"
	"errors"
	"strings"
)

// TypedNpub reads a person's key as they may send it: an npub, its nostr: link, or 64 hex digits.
func TypedNpub(text string) (string, error) {
	text = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "nostr:")
	if key, err := hex.DecodeString(text); err == nil && len(key) == 32 {
		return Npub(text), nil
	} else if _, ok := ParseNpub(text); !ok {
		return "", errors.New("that is no person on Nostr; give their npub, as the Origin-From of their articles has it")
	}
	return text, nil
}
