package admission

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
)

// A refusal has no shape in UN-RFC 0038. Ours is a text for people, with headers for a gateway.
const (
	requestHeader, groupHeader = "Gateway-Request", "Gateway-Group"
	joinWord, declinedWord     = "join", "declined"
)

// State is how far a request has come.
type State string

// The states.
const (
	Pending State = "pending"
	// Approved waits for the group key.
	Approved State = "approved"
	Admitted State = "admitted"
	Declined State = "declined"
)

// Request is a gateway's wish to join a group (UN-RFC 0038 section 3.2). Only Gateway is proved.
type Request struct {
	ID      string      `json:"id"`
	Gateway keys.Public `json:"gateway"`
	Name    string      `json:"name"`
	Date    time.Time   `json:"date"`

	Group    string      `json:"group"`
	Network  string      `json:"network"`
	Source   string      `json:"source"`
	Account  string      `json:"account"`
	Operator keys.Public `json:"operator"`
	Contact  string      `json:"contact"`

	// Membership is what the other network says of Account. Nothing shows that the account is the gateway's.
	Membership network.Membership `json:"membership"`
	State      State              `json:"state"`
	Reason     string             `json:"reason,omitempty"`
}

// Finding says Membership in words.
func (r Request) Finding() string {
	if r.Network == "usenet" { // UN-RFC 0024 section 6.1
		return "Usenet has no members and gives no consent, so admission rests on your approval alone."
	}
	return map[network.Membership]string{
		network.Unknown:  "Whether the account is a member there could not be checked.",
		network.Member:   "The account is a member there.",
		network.Stranger: "The account is NOT a member there.",
	}[r.Membership]
}

func requestID(group string, gateway keys.Public) string {
	return shortID(group + " " + gateway.String())
}

func (r Request) message() article.Message {
	body := canon.Object().With("group", canon.String(r.Group)).With("network", canon.String(r.Network)).With("source", canon.String(r.Source)).
		With("account", canon.String(r.Account)).With("operator", canon.String(r.Operator.String())).With("contact", canon.String(r.Contact))
	return post("Join request: "+r.Group, string(body.Canonical())).With("Content-Type", "application/json").With(requestHeader, joinWord)
}

// parseRequest gives the group even with an error, if it can be read.
func parseRequest(inner article.Message, sender keys.Public) (Request, error) {
	body, err := canon.Parse([]byte(inner.Body))
	if err != nil || body.Kind() != canon.Map {
		return Request{}, errors.New("its body is not a JSON object")
	}
	r := Request{Gateway: sender, Name: line(inner.Get("From"), maxName), State: Pending}
	var operator string
	for _, field := range []struct {
		name string
		into *string
	}{{"group", &r.Group}, {"network", &r.Network}, {"source", &r.Source}, {"account", &r.Account}, {"operator", &operator}, {"contact", &r.Contact}} {
		text, _ := body.Get(field.name).Str()
		if text = keys.TrimSpace(text); text == "" || text != line(text, maxField) {
			return r, fmt.Errorf("its %s is not one line of 1 to %d characters", field.name, maxField)
		}
		*field.into = text
	}
	if !gatewayed.IsGroup(r.Group) || !gatewayed.IsGroup(r.Contact) {
		return r, errors.New("its group or its contact is not a Group ID")
	}
	if r.Operator, err = keys.ParsePublic(operator); err != nil {
		return r, errors.New("its operator is not a key")
	}
	r.ID = requestID(r.Group, sender)
	return r, nil
}

func requestKind(inner article.Message) string {
	return strings.ToLower(keys.TrimSpace(inner.Get(requestHeader)))
}

// ownLines are those of a reply that are neither empty, nor quoted, nor the heading of a quote.
func ownLines(body string) (own []string) {
	for l := range strings.Lines(strings.TrimPrefix(body, "\ufeff")) {
		if l = keys.TrimSpace(l); l == "--" {
			break
		} else if l != "" && !strings.HasPrefix(l, ">") && !strings.HasSuffix(l, "wrote:") {
			own = append(own, l)
		}
	}
	return own
}

// parseName reads "approve NAME". Only a word with a dot or an @ within it is taken for a name.
func parseName(body string) (name string, ok bool) {
	if own := ownLines(body); len(own) > 0 {
		words := keys.Fields(own[0])
		if verdict, _ := parseAnswer(words[0]); verdict == Approved && len(words) == 2 {
			name = strings.Trim(words[1], "\"'`*“”.,!")
		}
	}
	if !strings.ContainsAny(name, ".@") {
		return "", false
	}
	return name, true
}

// parseAnswer gives Pending unless the first of the writer's own lines is plainly a yes or a no.
func parseAnswer(body string) (verdict State, reason string) {
	own := ownLines(body)
	if len(own) == 0 {
		return Pending, ""
	}
	words := keys.Fields(own[0])
	switch strings.ToLower(strings.Trim(words[0], "\"'`*“”.,:;!")) {
	case "approve", "approved", "yes":
		if len(words) == 1 { // "approve only if…" is no approval
			return Approved, ""
		}
	case "decline", "declined", "no":
		if len(words) == 1 || !strings.EqualFold(words[0], "no") { // nor is "no idea" a refusal
			return Declined, line(strings.Join(append(words[1:], own[1:]...), " "), maxReason)
		}
	}
	return Pending, ""
}
