package nostrevent

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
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

// String is the filter in JSON.
func (f Filter) String() string {
	fields := map[string]json.RawMessage{}
	addField(fields, "ids", f.IDs, len(f.IDs) > 0)
	addField(fields, "authors", f.Authors, len(f.Authors) > 0)
	addField(fields, "kinds", f.Kinds, len(f.Kinds) > 0)
	addField(fields, "since", f.Since, f.Since != nil)
	addField(fields, "until", f.Until, f.Until != nil)
	addField(fields, "limit", f.Limit, f.Limit != 0)
	for letter, values := range f.Tags {
		addField(fields, "#"+letter, values, values != nil)
	}
	text, _ := json.Marshal(fields) // they are JSON
	return string(text)
}

func addField[T []string | []int | *int64 | int](fields map[string]json.RawMessage, name string, value T, given bool) {
	if given {
		fields[name], _ = json.Marshal(value) // strings and numbers cannot fail
	}
}

// Matches tells whether a relay may answer f with e.
func (f Filter) Matches(e Event) bool {
	for letter, wanted := range f.Tags {
		if wanted != nil && !slices.ContainsFunc(e.Values(letter), func(value string) bool { return allows(wanted, value) }) {
			return false
		}
	}
	return allows(f.IDs, e.ID) && allows(f.Authors, e.PubKey) && allows(f.Kinds, e.Kind) &&
		(f.Since == nil || e.CreatedAt >= *f.Since) && (f.Until == nil || e.CreatedAt <= *f.Until)
}

func allows[T comparable](wanted []T, value T) bool {
	return wanted == nil || slices.Contains(wanted, value)
}

// Request opens a subscription, whose name must need no escaping.
func Request(subscription string, f Filter) []byte {
	return fmt.Appendf(nil, `["REQ","%s",%s]`, subscription, f)
}

// Close ends a subscription.
func Close(subscription string) []byte { return fmt.Appendf(nil, `["CLOSE","%s"]`, subscription) }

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
	if !json.Valid(text) {
		return Answer{}, false
	}
	words := gjson.GetManyBytes(text, "0", "1", "2", "3")
	if words[1].Type != gjson.String {
		return Answer{}, false
	}
	switch label, first := Label(words[0].Str), words[1].Str; {
	case label == Found && words[2].IsObject():
		return Answer{Label: label, To: first, Event: eventIn(words[2])}, true
	case label == End:
		return Answer{Label: label, To: first}, true
	case label == Closed && words[2].Exists():
		return Answer{Label: label, To: first, Text: words[2].Str}, true
	case label == OK && words[3].Exists():
		return Answer{Label: label, To: first, Accepted: words[2].Type == gjson.True, Text: words[3].Str}, true
	case label == Notice, label == Challenge:
		return Answer{Label: label, Text: first}, true
	}
	return parseInventory(text)
}

// eventIn keeps text that is not UTF-8 as it was signed, which encoding/json would not. What has a wrong type is not Valid.
func eventIn(object gjson.Result) Event {
	e := Event{
		ID: object.Get("id").Str, PubKey: object.Get("pubkey").Str, Sig: object.Get("sig").Str, Content: object.Get("content").Str,
		CreatedAt: object.Get("created_at").Int(), Kind: int(object.Get("kind").Int()), Tags: []Tag{},
	}
	for _, values := range object.Get("tags").ForEach {
		tag := Tag{}
		for _, value := range values.ForEach {
			tag = append(tag, value.Str)
		}
		e.Tags = append(e.Tags, tag)
	}
	return e
}
