package hierarchy

import (
	"slices"
	"strings"

	"golang.org/x/text/language"
)

// The project's root anchor and its own hierarchy (UN-RFC 0018 sections 6.2 and 9).
const (
	RootList = "unseenet.hierarchies@ph5fc5hop5232qsz"
	Network  = "unseenet"
)

// AnnounceName is the name of the group in which nodes announce themselves (UN-RFC 0055 section 5.1).
const AnnounceName = "unseenet.nodes.announce"

// MaxEndorsed is how many groups of Network every node can be made to carry (UN-RFC 0055 section 4.1).
const MaxEndorsed = 64

// Beside gives the group of a name that the publisher of a root list founded.
func Beside(root, name string) string {
	_, fingerprint, _ := strings.Cut(root, "@")
	return name + "@" + fingerprint
}

// FirstRoot stands in until a root list has come.
func FirstRoot(root string) *List {
	return &List{below: []Delegation{{Name: Network, List: Beside(root, "unseenet.checkgroups")}}}
}

// Infrastructure gives the groups of UN-RFC 0055 section 4 that clients pin. Another root's
// groups of the same names come besides the project's, which no node may leave out.
func Infrastructure(root string) []string {
	groups := []string{
		root,
		// The councils that succeed the project key (UN-RFC 0020 section 10, UN-RFC 0054 section 14).
		"unseenet.lists@727td54rrn4glwoh", "unseenet.lists.proposals@oekxy7cbxvezla4f",
		"unseenet.nodes@gjv472lkhc375x4h", "unseenet.names@xvchjwehdhfptpza",
	}
	for _, name := range []string{
		AnnounceName, "unseenet.nodes", "unseenet.entrances", "unseenet.entrances.announce", "unseenet.scribes",
		"unseenet.scribes.announce", "unseenet.gateways", "unseenet.hierarchies", "unseenet.checkgroups",
		"unseenet.names", "unseenet.names.claims", "unseenet.announce", "unseenet.releases", "unseenet.canary",
	} {
		groups = append(groups, Beside(RootList, name), Beside(root, name))
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// reservedUnlisted applies UN-RFC 0018 sections 4.2 and 9 to a top-level name that the root list lacks.
func reservedUnlisted(name string) bool {
	switch name {
	case "comp", "humanities", "misc", "news", "rec", "sci", "soc", "talk", "control", "junk", "local", "inbox", "all", "example", "invalid":
		return true
	}
	if len(name) != 2 {
		return false
	}
	region, err := language.ParseRegion(name)
	return err != nil || !region.IsCountry() || region.IsPrivateUse() || region.Canonicalize() != region
}
