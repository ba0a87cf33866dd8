package article

import (
	"errors"
	"fmt"
)

// Reason is the word after "441" (UN-RFC 0005 section 4).
type Reason string

// The reasons. Clients act on these words.
const (
	Size       Reason = "size"
	Syntax     Reason = "syntax"
	Signature  Reason = "signature"
	Date       Reason = "date"
	Duplicate  Reason = "duplicate"
	Group      Reason = "group"
	Postage    Reason = "postage"
	Ripening   Reason = "ripening"
	Permission Reason = "permission"
	Blobs      Reason = "blobs"
	Quota      Reason = "quota"
	TooSoon    Reason = "too soon" // UN-RFC 0044 section 7.1
	Later      Reason = "later"    // not a verdict: the sender should try again
)

// Refusal says why an article is not taken.
type Refusal struct {
	Reason Reason
	Detail string
}

// Refuse makes a Refusal. A stranger's text goes into detail only through Quote.
func Refuse(reason Reason, detail string) error { return &Refusal{reason, detail} }

func (r *Refusal) Error() string {
	if r.Detail == "" {
		return string(r.Reason)
	}
	return string(r.Reason) + ": " + r.Detail
}

// ReasonOf gives the reason if err is a Refusal, and else "".
func ReasonOf(err error) Reason {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Reason
	}
	return ""
}

// Quote shortens and escapes a stranger's text so that it fits one line of an answer.
func Quote(text string) string { return fmt.Sprintf("%+.32q", text) }
