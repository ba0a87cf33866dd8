package names

import (
	"strings"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// RevokedSubject is that of a revocation list in a registrar's group (UN-RFC 0019 section 7.1).
const RevokedSubject = "revoked"

// InSubject gives the name whose certificate an article in a registrar's group says that it has.
func InSubject(subject string) (name string, ok bool) {
	name, ok = strings.CutPrefix(subject, "name ")
	return name, ok && registered(name)
}

// RegistrarKeys are those that may sign for a registrar's group (UN-RFC 0019 section 7.1, UN-RFC 0054 section 7).
func RegistrarKeys(m *manifest.Manifest) (all []keys.Public) {
	if m.Council == nil {
		return append([]keys.Public{m.Owner}, m.Posters...)
	}
	for _, member := range m.Council.Members {
		all = append(all, member.Key)
	}
	return all
}

// Revocation ends every certificate of that name and serial (UN-RFC 0019 section 6.6).
type Revocation struct {
	Name   string
	Serial int64
}

// ParseRevocations gives the entries of a list that are whole.
func ParseRevocations(body string) (list []Revocation) {
	v, _ := canon.ParseCanonical(body)
	for _, item := range v.Get("revoked").Items() {
		if serial, ok := item.Get("serial").Int64(); ok && v.Get("v").Equal(canon.Int(1)) && registered(str(item.Get("name"))) {
			list = append(list, Revocation{str(item.Get("name")), serial})
		}
	}
	return list
}

// MediaType is that of a request, and of a certificate in an answer.
const MediaType = "application/json"

// Renewal is the private post that asks for another year (UN-RFC 0019 section 6.1).
func Renewal(name string) (subject, body string) {
	request := canon.Object().With("v", canon.Int(1)).With("action", canon.String(renew)).With("name", canon.String(name))
	return renew + " " + name, string(request.Canonical()) + "\n"
}

// RefusedIn gives the name that a registrar's private answer refuses. UN-RFC 0019 section 6.1
// leaves the form open, so this and IsLate go by the subjects that the first registrar writes.
func RefusedIn(subject string) (name string, ok bool) {
	subject, refused := strings.CutSuffix(subject, ": refused")
	name, ok = InSubject(subject)
	return name, ok && refused
}

// IsLate tells whether a registrar's private answer asks for a request to be sent again (UN-RFC 0019 section 6.8). It does not say which.
func IsLate(subject string) bool { return subject == "late" }
