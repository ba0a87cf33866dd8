// Package nostrevent is Nostr's formats: keys, signed events, what a client and a relay say to each
// other (NIP-01), and the Origin-Proof of UN-RFC 0026. It does no I/O.
package nostrevent

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/btcsuite/btcd/btcec/v2/schnorr"
)

// The kinds of event that a gateway reads or writes.
const (
	KindProfile    = 0
	KindDeletion   = 5
	KindChat       = 9
	KindThread     = 11
	KindComment    = 1111
	KindPutUser    = 9000
	KindRemoveUser = 9001
	KindJoin       = 9021
	KindAuth       = 22242
	KindMetadata   = 39000
	KindAdmins     = 39001
	KindMembers    = 39002
)

// Tag is a name and its values.
type Tag []string

// Event is a message, not known to be genuine until Valid says so.
type Event struct {
	ID        string `json:"id"`
	PubKey    string `json:"pubkey"`
	CreatedAt int64  `json:"created_at"`
	Kind      int    `json:"kind"`
	Tags      []Tag  `json:"tags"`
	Content   string `json:"content"`
	Sig       string `json:"sig"`
}

// digest is of NIP-01's serialisation.
func (e Event) digest() [sha256.Size]byte {
	text := fmt.Appendf(nil, `[0,"%s",%d,%d,[`, e.PubKey, e.CreatedAt, e.Kind)
	for _, tag := range e.Tags {
		text = append(text, '[')
		for _, value := range tag {
			text = append(appendQuoted(text, value), ',')
		}
		text = append(bytes.TrimSuffix(text, []byte(",")), "],"...)
	}
	text = append(bytes.TrimSuffix(text, []byte(",")), "],"...)
	return sha256.Sum256(append(appendQuoted(text, e.Content), ']'))
}

// appendQuoted escapes only what JSON must. encoding/json would escape U+2028 and U+2029 as well, and so give another id.
func appendQuoted(text []byte, s string) []byte {
	const plain, escaped = "\"\\\b\t\n\f\r", `"\btnfr`
	text = append(text, '"')
	for _, c := range []byte(s) {
		if c >= ' ' && c != '"' && c != '\\' {
			text = append(text, c)
		} else if i := strings.IndexByte(plain, c); i >= 0 {
			text = append(text, '\\', escaped[i])
		} else {
			text = fmt.Appendf(text, `\u%04x`, c)
		}
	}
	return append(text, '"')
}

// Parse reads what JSON writes.
func Parse(text []byte) (Event, error) {
	var e Event
	if err := json.Unmarshal(text, &e); err != nil {
		return Event{}, fmt.Errorf("not a Nostr event: %w", err)
	}
	if !IsHex(e.ID) {
		return Event{}, errors.New("not a Nostr event: it has no id")
	}
	return e, nil
}

// JSON is the event on one line (UN-RFC 0026 section 4.3).
func (e Event) JSON() []byte {
	if e.Tags == nil {
		e.Tags = []Tag{}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // strings and numbers cannot fail
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// Valid checks the id and the signature.
func (e Event) Valid() bool {
	digest := e.digest()
	if !IsHex(e.PubKey) || e.ID != hex.EncodeToString(digest[:]) {
		return false
	}
	rawKey, _ := hex.DecodeString(e.PubKey)
	rawSig, hexErr := hex.DecodeString(e.Sig)
	key, keyErr := schnorr.ParsePubKey(rawKey)
	sig, sigErr := schnorr.ParseSignature(rawSig)
	return errors.Join(hexErr, keyErr, sigErr) == nil && sig.Verify(digest[:], key)
}

// Time is when its author says that it was written.
func (e Event) Time() time.Time { return time.Unix(e.CreatedAt, 0).UTC() }

// Has tells whether a tag is there, with or without a value.
func (e Event) Has(name string) bool {
	for _, tag := range e.Tags {
		if len(tag) > 0 && tag[0] == name {
			return true
		}
	}
	return false
}

// Values gives the first value of each tag of a name.
func (e Event) Values(name string) (values []string) {
	for _, tag := range e.Tags {
		if len(tag) > 1 && tag[0] == name {
			values = append(values, tag[1])
		}
	}
	return values
}

// Value is the first of Values, or "".
func (e Event) Value(name string) string {
	if values := e.Values(name); values != nil {
		return values[0]
	}
	return ""
}

// IsHex tells whether text has the form of an id or a public key: 64 hex digits in lower case.
func IsHex(text string) bool { return len(text) == 64 && strings.Trim(text, "0123456789abcdef") == "" }
