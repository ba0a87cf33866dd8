// Package names reads and writes what renews a registered name (UN-RFC 0019): certificates,
// revocations, requests and answers, and the record of them in a vault.
//
// It accepts no name under a name. One counts only while its issuer's names@ has not been seen to
// expire (UN-RFC 0029 section 7), which a box that knows of a person for one docking cannot tell.
package names

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

const (
	day = 24 * time.Hour
	// Lifetime is that of a certificate, and Grace the time after it in which only its holder can renew (UN-RFC 0019 sections 6.2 and 6.3).
	Lifetime, Grace = 365 * day, 30 * day
	// Window is the time before the expiry in which clients renew.
	Window = 30 * day
	// AnswerWithin is the time that a registrar is given. It should need an hour (UN-RFC 0019 section 6.8).
	AnswerWithin = 3 * day

	purpose keys.Purpose = "UNSEENET-NAME-CERT-1"
	// maxCertificate is ten times a real one.
	maxCertificate = 4 << 10
)

var (
	errForm      = errors.New("it is not the certificate of a registered name")
	errSignature = errors.New("the registrar's signature does not fit the certificate")
)

// Certificate gives a registered name to a key (UN-RFC 0019 section 5.1).
type Certificate struct {
	Name            string
	Key, Registrar  keys.Public
	Serial          int64
	Issued, Expires time.Time

	claim   string
	claimed time.Time
	fields  canon.Value
}

// ParseCertificate checks the form and the signature. Whether the registrar is trusted is for the caller to say.
func ParseCertificate(text string) (Certificate, error) {
	c, err := unverified(text)
	if err == nil && !c.signed() {
		return Certificate{}, errSignature
	}
	return c, err
}

func unverified(text string) (Certificate, error) {
	if len(text) > maxCertificate {
		return Certificate{}, errForm
	}
	v, err := canon.ParseCanonical(text)
	c := Certificate{
		Name: str(v.Get("name")), Issued: date(v.Get("issued")), Expires: date(v.Get("expires")),
		claim: str(v.Get("claim")), claimed: date(v.Get("claimed")), fields: v,
	}
	c.Serial, _ = v.Get("serial").Int64()
	err = errors.Join(err, c.Key.UnmarshalText([]byte(str(v.Get("key")))), c.Registrar.UnmarshalText([]byte(str(v.Get("registrar")))))
	switch life := c.Expires.Sub(c.Issued); {
	case err != nil, !v.Get("v").Equal(canon.Int(1)), !v.Get("kind").Is("registered"), !registered(c.Name), c.Serial < 1,
		c.Issued.IsZero(), life <= 0, life > Lifetime+day: // a year may be a leap year
		return Certificate{}, errForm
	}
	return c, nil
}

func (c Certificate) signed() bool {
	signature, err := keys.ParseSignature(str(c.fields.Get("sig")))
	return err == nil && c.Registrar.Verify(purpose, c.fields.Without("sig").Canonical(), signature)
}

// String is the canonical JSON.
func (c Certificate) String() string { return string(c.fields.Canonical()) }

// compare is positive if c counts rather than other, and 0 for one decision or a dispute (UN-RFC 0019 section 5.3).
// Serials order only certificates that were valid at one time: a registrar counts from 1 for a name that it has forgotten.
func (c Certificate) compare(other Certificate) int {
	switch {
	case !c.Issued.Before(other.Expires) || !other.Issued.Before(c.Expires):
		return c.Issued.Compare(other.Issued)
	case c.Serial != other.Serial:
		return cmp.Compare(c.Serial, other.Serial)
	case c.Key == other.Key || c.claim == "" || other.claim == "":
		return 0
	}
	return cmp.Or(other.claimed.Compare(c.claimed), strings.Compare(other.claim, c.claim))
}

// registered is the syntax of UN-RFC 0019 section 4.1.
func registered(name string) bool {
	return len(name) >= 3 && len(name) <= 32 && name[0] >= 'a' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" &&
		!strings.HasSuffix(name, "-") && !strings.Contains(name, "--")
}

func str(v canon.Value) string {
	text, _ := v.Str()
	return text
}

// date is zero for anything else.
func date(v canon.Value) time.Time {
	t, _ := time.Parse(time.RFC3339, str(v))
	return t.UTC()
}

func dateValue(t time.Time) canon.Value { return canon.String(t.UTC().Format(time.RFC3339)) }
