package manifest

import (
	"strings"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/lazy"
)

const maxName = 128

var groupIDForm = lazy.Regexp(`^[a-z0-9][a-z0-9+_-]*(\.[a-z0-9][a-z0-9+_-]*)*@[a-z2-7]{16}$`)

// GroupID names the group of that name and owner (UN-RFC 0004 section 1).
func GroupID(name string, owner keys.Public) string { return name + "@" + owner.Fingerprint() }

// CouncilGroupID names the group of that name whose genesis has that CouncilHash (UN-RFC 0054 section 3).
func CouncilGroupID(name string, genesis [32]byte) string {
	const fingerprintLength = 16
	return name + "@" + keys.B32(genesis[:])[:fingerprintLength]
}

// SplitID takes a Group ID apart.
func SplitID(group string) (name, fingerprint string, ok bool) {
	name, fingerprint, _ = strings.Cut(group, "@")
	if len(name) > maxName || !groupIDForm().MatchString(group) {
		return "", "", false
	}
	return name, fingerprint, true
}
