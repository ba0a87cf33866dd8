package network

import (
	"net/mail"
	"time"
)

// ParseDate is mail.ParseDate, which comes to the usual form only after dozens of others.
func ParseDate(text string) (time.Time, error) {
	if date, err := time.Parse(time.RFC1123Z, text); err == nil {
		return date, nil
	}
	return mail.ParseDate(text)
}
