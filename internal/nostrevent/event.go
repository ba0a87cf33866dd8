// Package nostrevent is Nostr's formats: keys, signed events, what a client and a relay say to each
// other (NIP-01), and the Origin-Proof of UN-RFC 0026. It does no I/O, and alone imports go-nostr.
package nostrevent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nbd-wtf/go-nostr"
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
type Tag = nostr.Tag

// Event is a message, not known to be genuine until Valid says so.
type Event struct {
	ID        string     `json:"id"`
	PubKey    string     `json:"pubkey"`
	CreatedAt int64      `json:"created_at"`
	Kind      int        `json:"kind"`
	Tags      nostr.Tags `json:"tags"`
	Content   string     `json:"content"`
	Sig       string     `json:"sig"`
}

func (e Event) library() nostr.Event {
	return nostr.Event{
		ID: e.ID, PubKey: e.PubKey, CreatedAt: nostr.Timestamp(e.CreatedAt),
		Kind: e.Kind, Tags: e.Tags, Content: e.Content, Sig: e.Sig,
	}
}

func fromLibrary(e nostr.Event) Event {
	return Event{
		ID: e.ID, PubKey: e.PubKey, CreatedAt: int64(e.CreatedAt),
		Kind: e.Kind, Tags: e.Tags, Content: e.Content, Sig: e.Sig,
	}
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
		e.Tags = nostr.Tags{}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // strings and numbers cannot fail
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// Valid checks the id as well as the signature: the library's check of the signature does not look at it.
func (e Event) Valid() bool {
	event := e.library()
	if !IsHex(e.PubKey) || !event.CheckID() {
		return false
	}
	ok, _ := event.CheckSignature()
	return ok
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
	for tag := range e.Tags.FindAll(name) {
		values = append(values, tag[1])
	}
	return values
}

// Value is the first of Values, or "".
func (e Event) Value(name string) string {
	if tag := e.Tags.Find(name); tag != nil {
		return tag[1]
	}
	return ""
}

// IsHex tells whether text has the form of an id or a public key: 64 hex digits in lower case.
func IsHex(text string) bool { return nostr.IsValid32ByteHex(text) }
