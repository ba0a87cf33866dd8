package article

import (
	"errors"
	"strings"

	"unseenet-box/internal/keys"
)

// ID is a Message-ID: 160 bits of a hash over the signed content (UN-RFC 0002 section 4).
type ID [20]byte

const idSuffix = "@unseenet>"

// ParseID reads "<...@unseenet>". No article has a Message-ID of any other form.
func ParseID(text string) (ID, bool) {
	if !strings.HasPrefix(text, "<") || !strings.HasSuffix(text, idSuffix) {
		return ID{}, false
	}
	raw, err := keys.FromB32(text[1 : len(text)-len(idSuffix)])
	if err != nil || len(raw) != len(ID{}) {
		return ID{}, false
	}
	return ID(raw), true
}

// String is the Message-ID with its angle brackets. Ties are broken by this
// text, which sorts differently from the octets.
func (id ID) String() string { return "<" + keys.B32(id[:]) + idSuffix }

// MarshalText writes the Message-ID.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (id *ID) UnmarshalText(text []byte) error {
	parsed, ok := ParseID(string(text))
	if !ok {
		return errors.New("not a Message-ID")
	}
	*id = parsed
	return nil
}
