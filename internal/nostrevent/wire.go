package nostrevent

import (
	"encoding/json"
	"slices"

	"github.com/nbd-wtf/go-nostr"
)

// Filter selects events. What is left out selects all.
type Filter struct {
	IDs, Authors []string
	Kinds        []int
	// Tags has the values asked for by the tag's letter.
	Tags         map[string][]string
	Since, Until *int64
	Limit        int
}

func (f Filter) library() nostr.Filter {
	return nostr.Filter{
		IDs: f.IDs, Authors: f.Authors, Kinds: f.Kinds, Tags: f.Tags, Limit: f.Limit,
		Since: (*nostr.Timestamp)(f.Since), Until: (*nostr.Timestamp)(f.Until),
	}
}

// Matches tells whether a relay may answer f with e.
func (f Filter) Matches(e Event) bool {
	event := e.library()
	return f.library().Matches(&event)
}

// Request opens a subscription, whose name must need no escaping.
func Request(subscription string, f Filter) []byte {
	text, _ := nostr.ReqEnvelope{SubscriptionID: subscription, Filters: nostr.Filters{f.library()}}.MarshalJSON()
	return text
}

// Close ends a subscription.
func Close(subscription string) []byte {
	text, _ := nostr.CloseEnvelope(subscription).MarshalJSON()
	return text
}

// Publish hands an event to a relay. One of KindAuth is the answer to a challenge (NIP-42).
func Publish(e Event) []byte {
	label := `["EVENT",`
	if e.Kind == KindAuth {
		label = `["AUTH",`
	}
	return slices.Concat([]byte(label), e.JSON(), []byte("]"))
}

// Label is the first word of what a relay says.
type Label string

// The labels.
const (
	Found     Label = "EVENT"
	End       Label = "EOSE"
	Closed    Label = "CLOSED"
	OK        Label = "OK"
	Notice    Label = "NOTICE"
	Challenge Label = "AUTH"
	Listed    Label = "NEG-MSG"
)

// Answer is one thing that a relay says.
type Answer struct {
	Label Label
	// To is the subscription, or with OK the event's id.
	To       string
	Event    Event
	Accepted bool
	// Text is a reason, a notice or a challenge.
	Text string
	// IDs come with Listed. Accepted then says that they are all.
	IDs []string
}

// ParseAnswer gives false for what is malformed or unknown, which a client passes over.
func ParseAnswer(text []byte) (Answer, bool) {
	envelope, err := nostr.NewMessageParser().ParseMessage(string(text))
	if err != nil {
		envelope = nil
	}
	switch said := envelope.(type) {
	case *nostr.EventEnvelope:
		if said.SubscriptionID != nil {
			return Answer{Label: Found, To: *said.SubscriptionID, Event: fromLibrary(said.Event)}, true
		}
	case *nostr.EOSEEnvelope:
		return Answer{Label: End, To: string(*said)}, true
	case *nostr.ClosedEnvelope:
		return Answer{Label: Closed, To: said.SubscriptionID, Text: said.Reason}, true
	case *nostr.OKEnvelope:
		return Answer{Label: OK, To: said.EventID, Accepted: said.OK, Text: said.Reason}, true
	case *nostr.NoticeEnvelope:
		return Answer{Label: Notice, Text: string(*said)}, true
	case *nostr.AuthEnvelope:
		if said.Challenge != nil {
			return Answer{Label: Challenge, Text: *said.Challenge}, true
		}
	case nil:
		if answer, ok := parseExtended(text); ok {
			return answer, true
		}
		return parseInventory(text)
	}
	return Answer{}, false
}

// parseExtended reads an event with more fields, or more words after it. NIP-01 lets later NIPs add those, and the library fails at them.
func parseExtended(text []byte) (answer Answer, ok bool) {
	var words [3]json.RawMessage
	ok = json.Unmarshal(text, &words) == nil && json.Unmarshal(words[0], &answer.Label) == nil && answer.Label == Found &&
		json.Unmarshal(words[1], &answer.To) == nil && json.Unmarshal(words[2], &answer.Event) == nil
	return answer, ok
}
