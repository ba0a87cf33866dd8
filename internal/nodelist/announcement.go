package nodelist

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
)

// StaleAfter is how long an announcement counts (UN-RFC 0055 section 5.2).
const StaleAfter = 45 * manifest.Day

const (
	subjectPrefix = "node "
	dateLayout    = "2006-01-02T15:04:05Z"
	// The network's limits, which the text does not state. Lengths are in characters.
	maxName     = 100
	maxAddress  = 200
	maxDateSlip = time.Minute
)

// Announcement is a node's own word of where it is (UN-RFC 0055 section 5.2).
// Its Key is its author's, and its Address is zero if it names no onion address.
type Announcement struct {
	Node
	Carried Carried
	Date    time.Time
}

// Stale tells whether the announcement is to be ignored.
func (a Announcement) Stale(now time.Time) bool { return now.Sub(a.Date) > StaleAfter }

// ParseAnnouncement reads an ordinary article of the group for announcements.
// It fails only for what the network refuses too.
func ParseAnnouncement(a *article.Article) (Announcement, error) {
	if len(a.Control()) > 0 || !strings.HasPrefix(a.Get("Subject"), subjectPrefix) {
		return Announcement{}, errors.New(`an announcement's Subject is "node" and the node's name`)
	}
	body, err := canon.Parse([]byte(a.Body))
	if err != nil || !manifest.EqualsInt(body.Get("v"), 1) {
		return Announcement{}, errors.New("an announcement is a JSON object with v of 1")
	}
	carried, err := checkAnnounced(body)
	if err != nil {
		return Announcement{}, err
	}
	if said, err := time.Parse(dateLayout, text(body.Get("date"))); err != nil || said.Sub(a.Date).Abs() > maxDateSlip {
		return Announcement{}, errors.New("an announcement's date is its article's Date, like 2026-10-17T12:00:00Z")
	}
	return Announcement{Node{text(body.Get("name")), onionOf(body), a.Author}, carried, a.Date}, nil
}

func checkAnnounced(body canon.Value) (Carried, error) {
	if name := text(body.Get("name")); strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > maxName {
		return Carried{}, fmt.Errorf("an announcement has a name of 1 to %d characters", maxName)
	}
	further := body.Get("addresses")
	if further.Exists() && further.Kind() != canon.List || further.Len() > maxFurther {
		return Carried{}, fmt.Errorf("an announcement's addresses are a list of at most %d", maxFurther)
	}
	// One of an unknown scheme is no fault (UN-RFC 0064 section 2).
	for _, item := range slices.Concat(further.Items(), []canon.Value{body.Get("address")}) {
		if address := text(item); address == "" || utf8.RuneCountInString(address) > maxAddress || strings.ContainsFunc(address, unicode.IsSpace) {
			return Carried{}, fmt.Errorf("an announced address is one word of at most %d characters", maxAddress)
		}
	}
	return parseCarried(body.Get("carries"))
}

// Self is what a node announces.
type Self struct {
	Name string
	// Address is its onion address, in any form.
	Address string
	Carries canon.Value
	// Operator and Contact may be "".
	Operator, Contact string
}

// Says is an announcement's body without its date: when that changes, the node announces itself again.
func (s Self) Says() (string, error) {
	address, err := ParseAddress(s.Address)
	if err != nil || !address.IsOnion() {
		return "", errors.New("only a node with an onion address can be announced")
	}
	body := canon.Object().With("v", canon.Int(1)).With("address", canon.String(address.String())).
		With("name", canon.String(cut(s.Name, maxName))).With("carries", s.Carries)
	if s.Operator != "" {
		body = body.With("operator", canon.String(s.Operator))
	}
	if s.Contact != "" {
		body = body.With("contact", canon.String(s.Contact))
	}
	_, err = checkAnnounced(body)
	return string(body.Canonical()), err
}

// Draft makes the article that the node key is to sign, from what Self says.
func Draft(group string, now time.Time, says string) (article.Message, error) {
	body, err := canon.Parse([]byte(says))
	if err != nil {
		return article.Message{}, err
	}
	name := strings.TrimSpace(text(body.Get("name")))
	body = body.With("date", canon.String(article.Rounded(now).UTC().Format(dateLayout)))
	return article.Draft(group, now, string(body.Canonical())).
		With("From", name).With("Subject", subjectPrefix+name).With("Content-Type", "application/json"), nil
}
